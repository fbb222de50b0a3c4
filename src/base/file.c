/* Writing a file so that a failure leaves the old one as it was. */
#include "base/file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static sy_status fail_writing(const char *path) {
    return sy_fail(SY_FILE_ERROR, "cannot write %s: %s", path, strerror(errno));
}

static sy_status close_file(FILE *file, const char *path, sy_status status) {
    if (status == SY_OK && (fflush(file) != 0 || ferror(file)))
        status = fail_writing(path);
    if (fclose(file) != 0 && status == SY_OK)
        status = fail_writing(path);
    return status;
}

sy_status sy_file_replace(const char *path, sy_status (*write)(FILE *file, void *arg), void *arg) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        FILE *file = fopen(path, "we");
        return file ? close_file(file, path, write(file, arg)) : fail_writing(path);
    }

    /* Through a symbolic link, it is the link's target that is replaced. */
    char resolved[PATH_MAX];
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    if (exists && access(target, W_OK) != 0)
        return fail_writing(path);

    char temporary[PATH_MAX + 32];
    FILE *file = NULL;
    for (unsigned attempt = 0; !file; attempt++) {
        snprintf(temporary, sizeof temporary, "%s.%u.tmp", target, attempt);
        file = fopen(temporary, "wxe");
        if (!file && errno != EEXIST)
            return fail_writing(path);
    }
    if (exists)
        fchmod(fileno(file), old.st_mode & ACCESSPERMS);

    sy_status status = write(file, arg);
    if (status == SY_OK && (fflush(file) != 0 || fsync(fileno(file)) != 0))
        status = fail_writing(path);
    status = close_file(file, path, status);
    if (status == SY_OK && rename(temporary, target) != 0)
        status = fail_writing(path);
    if (status != SY_OK)
        unlink(temporary);
    return status;
}

sy_status sy_file_check(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return access(path, W_OK) == 0 || access(dirname(copy), W_OK) == 0 ? SY_OK : fail_writing(path);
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
