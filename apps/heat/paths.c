/* Checking the outputs' paths before the run, so that no work and no file is lost to a slip. */
#include "heat/setup.h"

#include "base/common.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool are_same_node(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);
}

/* Neither need exist, as long as their folders do. */
static bool are_same_file(const char *first, const char *second) {
    if (!first || !second)
        return false;
    if (access(first, F_OK) == 0)
        return are_same_node(first, second);
    char copies[4][PATH_MAX];
    for (int i = 0; i < 4; i++)
        snprintf(copies[i], PATH_MAX, "%s", i % 2 ? second : first);
    return strcmp(basename(copies[0]), basename(copies[1])) == 0 &&
           are_same_node(dirname(copies[2]), dirname(copies[3]));
}

static sy_status check_output(const heat_settings *settings, const char *const *paths,
                              size_t index) {
    const char *path = paths[index];
    struct stat facts;
    sy_file_make_folders(path, ACCESSPERMS);
    SY_TRY(sy_file_check(path));
    bool exists = stat(path, &facts) == 0;
    if (exists && S_ISDIR(facts.st_mode))
        return sy_fail(SY_FILE_ERROR, "cannot write %s: it is a folder", path);
    for (size_t other = 0; other < index; other++)
        if (are_same_file(path, paths[other]))
            return sy_fail(SY_INVALID, "%s is given for two outputs", path);

    if (index > 0 && heat_is_checkpoint(path))
        return sy_fail(SY_FILE_ERROR, "%s is a checkpoint, and is not overwritten", path);
    if (index == 0 && exists && S_ISREG(facts.st_mode) && facts.st_size > 0 &&
        !are_same_file(path, settings->resume))
        return sy_fail(
            SY_FILE_ERROR,
            "%s exists, and is not overwritten; go on from it with --resume, or remove it", path);
    return SY_OK;
}

static sy_status check_outputs(const heat_settings *settings) {
    const char *const paths[] = {settings->checkpoint, settings->output, settings->series,
                                 settings->png,        settings->gif,    settings->dot};
    for (size_t i = 0; i < SY_LENGTH(paths); i++)
        if (paths[i])
            SY_TRY(check_output(settings, paths, i));
    return SY_OK;
}

sy_status heat_check_outputs(const heat_settings *settings) {
    return team_agree(team_rank() == 0 ? check_outputs(settings) : SY_OK);
}
