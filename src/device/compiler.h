/* The part of a backend that compiles source at run time, and launches the result. */
#ifndef SY_DEVICE_COMPILER_H
#define SY_DEVICE_COMPILER_H

#include "base/status.h"

typedef struct sy_device sy_device;

#define SY_MAX_DISPATCHED 20
#define SY_IDENTITY_BYTES 512

/* From malloc. */
typedef struct sy_binary {
    char *data;
    size_t bytes;
} sy_binary;

/* One launch of a function. */
typedef struct sy_dispatch {
    int64_t groups[3], threads[3];
    size_t shared_bytes;
    bool awaits_others; /* whether the function itself waits for earlier kernels, where it can */
    int count;
    void *values[SY_MAX_DISPATCHED]; /* where each argument is */
    size_t bytes[SY_MAX_DISPATCHED]; /* its size; 0 for an address on the device */
} sy_dispatch;

static inline void sy_dispatch_value(sy_dispatch *dispatch, const void *value, size_t bytes) {
    dispatch->values[dispatch->count] = (void *)value;
    dispatch->bytes[dispatch->count++] = bytes;
}

static inline void sy_dispatch_address(sy_dispatch *dispatch, char *const *address) {
    sy_dispatch_value(dispatch, address, 0);
}

/* The failure for source that does not compile. */
sy_status sy_fail_compiling(char *log);

/* Generated source puts this before the program's own names, and messages leave it out. */
#define SY_OWN_NAME "sy_c_"

typedef struct sy_compiler {
    /* All that a binary depends on besides its source: compiler, options and architecture. */
    sy_status (*identify)(sy_device *device, char identity[SY_IDENTITY_BYTES]);
    sy_status (*compile)(sy_device *device, const char *source, sy_binary *binary);
    /* Compiles without a runtime. architecture may be NULL. */
    sy_status (*check)(const char *architecture, const char *source);

    sy_status (*load)(sy_device *device, const sy_binary *binary, const char *name,
                      void **function);
    void (*unload)(sy_device *device, void *function);
    /* Asks the driver for the best group size that is no more than most. */
    sy_status (*advise)(sy_device *device, void *function, int most, int *group);
    sy_status (*launch)(sy_device *device, void *stream, void *function,
                        const sy_dispatch *dispatch);

    /* Optional: loads the compiler ahead of time, and says whether that has been done. */
    sy_status (*warm)(sy_device *device);
    bool (*is_warm)(void);

    /* Whether, within a launch, a group can be sure to see what another has written. */
    bool orders_groups;
} sy_compiler;

#endif
