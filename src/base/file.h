/* Writing a file so that a failure leaves the old one as it was. */
#ifndef SY_BASE_FILE_H
#define SY_BASE_FILE_H

#include "base/status.h"

#include <stdio.h>
#include <sys/types.h>

/* Calls write on a temporary file, and renames that to path if all went well. write need not check
 * its output calls. A path that is a device or a pipe is written directly. */
sy_status sy_file_replace(const char *path, sy_status (*write)(FILE *file, void *arg), void *arg);

/* Fails now if the folder of a file that will be written later is absent or read-only. */
sy_status sy_file_check(const char *path);

/* Creates the folders that a file's path goes through, as far as it can. */
void sy_file_make_folders(const char *path, mode_t mode);

#endif
