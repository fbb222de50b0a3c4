/* Writing a file so that a failure leaves the old one as it was. */
#include "base/file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

sy_status sy_fail_writing(const char *path) {
    return sy_fail(SY_FILE_ERROR, "cannot write %s: %s", path, strerror(errno));
}

sy_status sy_draft_begin(const char *path, sy_draft *draft) {
    draft->file = NULL;
    draft->path = path;
    draft->target[0] = '\0';
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        snprintf(draft->name, sizeof draft->name, "%s", path);
        return (draft->file = fopen(path, "we")) ? SY_OK : sy_fail_writing(path);
    }

    /* Through a symbolic link, it is the link's target that is replaced. */
    if (!exists || !realpath(path, draft->target))
        snprintf(draft->target, sizeof draft->target, "%s", path);
    if (exists && access(draft->target, W_OK) != 0)
        return sy_fail_writing(path);
    for (unsigned attempt = 0; !draft->file; attempt++) {
        snprintf(draft->name, sizeof draft->name, "%s.%u.tmp", draft->target, attempt);
        draft->file = fopen(draft->name, "wxe");
        if (!draft->file && errno != EEXIST)
            return sy_fail_writing(path);
    }
    if (exists)
        fchmod(fileno(draft->file), old.st_mode & ACCESSPERMS);
    return SY_OK;
}

sy_status sy_draft_end(sy_draft *draft, sy_status status, bool is_durable) {
    FILE *file = draft->file;
    bool is_temporary = draft->target[0];
    if (!file)
        return status;
    draft->file = NULL;
    if (status == SY_OK && (fflush(file) != 0 || ferror(file) ||
                            (is_temporary && is_durable && fsync(fileno(file)) != 0)))
        status = sy_fail_writing(draft->path);
    if (fclose(file) != 0 && status == SY_OK)
        status = sy_fail_writing(draft->path);
    if (is_temporary && status == SY_OK && rename(draft->name, draft->target) != 0)
        status = sy_fail_writing(draft->path);
    if (is_temporary && status != SY_OK)
        unlink(draft->name);
    return status;
}

sy_status sy_file_replace(const char *path, sy_status (*write)(FILE *file, void *arg), void *arg) {
    sy_draft draft;
    SY_TRY(sy_draft_begin(path, &draft));
    return sy_draft_end(&draft, write(draft.file, arg), true);
}

sy_status sy_file_check(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return access(path, W_OK) == 0 || access(dirname(copy), W_OK) == 0 ? SY_OK
                                                                       : sy_fail_writing(path);
}

void sy_file_make_folders(const char *path, mode_t mode) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    for (char *slash = strchr(copy, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(copy, mode);
        *slash = '/';
    }
}
