/* Writing a file so that a failure leaves the old one as it was. */
#ifndef SY_BASE_FILE_H
#define SY_BASE_FILE_H

#include "base/status.h"

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

/* A temporary file that is to replace another. A path that is a device or a pipe is written
 * directly. Output calls need no checks of their own. */
typedef struct sy_draft {
    FILE *file;
    const char *path;
    char name[PATH_MAX + 32], target[PATH_MAX]; /* target is empty if there is nothing to rename */
} sy_draft;

sy_status sy_draft_begin(const char *path, sy_draft *draft);

/* Renames the draft if status is SY_OK, and removes it if not. One that is durable is on the disk
 * first, so that even a loss of power leaves one of the two whole. */
sy_status sy_draft_end(sy_draft *draft, sy_status status, bool is_durable);

/* Calls write on a durable draft. */
sy_status sy_file_replace(const char *path, sy_status (*write)(FILE *file, void *arg), void *arg);

/* The failure for an output call that has set errno. */
sy_status sy_fail_writing(const char *path);

/* Fails now if the folder of a file that will be written later is absent or read-only. */
sy_status sy_file_check(const char *path);

/* Creates the folders that a file's path goes through, as far as it can. */
void sy_file_make_folders(const char *path, mode_t mode);

#endif
