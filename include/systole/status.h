/* How calls report failure. The library never prints, exits or aborts. */
#ifndef SYSTOLE_STATUS_H
#define SYSTOLE_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SY_API extern "C" __attribute__((visibility("default")))
#else
#define SY_API __attribute__((visibility("default")))
#endif

#define SY_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* In place of a time-out. */
#define SY_FOREVER (-1.0)

typedef enum sy_status {
    SY_OK,
    SY_INVALID,      /* an argument, or the order of calls, is wrong */
    SY_NO_MEMORY,    /* the host or a device is out of memory */
    SY_UNAVAILABLE,  /* a device, a library or a thread cannot be had */
    SY_TASK_FAILED,  /* a host task failed, or an array is read that a failed task was to write */
    SY_DEVICE_FAULT, /* a device failed */
    SY_FILE_ERROR,   /* a file cannot be read or written, or is damaged */
    SY_CANCELLED,    /* the run was cancelled */
    SY_PENDING       /* not finished yet */
} sy_status;

/* The message of this thread's latest failure, valid until its next one. A constructor fails by
 * returning NULL; every call accepts that NULL, and fails in turn with the constructor's reason. */
SY_API const char *sy_last_error(void);

/* The status of the latest constructor that failed on this thread. */
SY_API sy_status sy_last_status(void);

#endif
