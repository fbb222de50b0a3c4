/* The table of functions that makes a kind of device. Streams, events and graphs are the backend's
 * own handles. A device that runs work on the calling thread fills only the first two parts. */
#ifndef SY_DEVICE_BACKEND_H
#define SY_DEVICE_BACKEND_H

#include "base/walk.h"
#include "device/compiler.h"

/* Indexes each operation's table of implementations. */
typedef enum sy_backend_id {
    SY_BACKEND_CPU,
    SY_BACKEND_CUDA,
    SY_BACKEND_OPENCL,
    SY_BACKENDS
} sy_backend_id;

/* Figures for estimates. Before a device has been described, its backend's stand in for them. */
typedef struct sy_speeds {
    double start_seconds;
    double launch_seconds;              /* from a launch to the end of the wait for it */
    double transfer_seconds;            /* added by each transfer */
    double bus_rate;                    /* bytes a second, pinned */
    double memory_rate;                 /* bytes a second */
    double f32_rate, f64_rate, i8_rate; /* operations a second */
} sy_speeds;

/* Makes a recording the body of a loop. After each pass it takes one from passes_left, and goes on
 * while that is above 0 and the condition, if there is one, is not 0. Both are in the device's
 * memory. */
typedef struct sy_device_loop {
    int64_t *passes_left;
    const int32_t *condition;
    void *graph; /* this and the handle are the backend's */
    uint64_t handle;
} sy_device_loop;

typedef struct sy_backend {
    sy_backend_id id;
    const char *name;
    sy_speeds speeds;
    const sy_compiler *compiler;

    /* Finding and starting devices. count loads the driver, and describe does not start them. */
    sy_status (*count)(int *count);
    sy_status (*describe)(sy_device *device);
    sy_status (*start)(sy_device *device);
    void (*stop)(sy_device *device);

    /* Memory, and walks within it or to and from pinned memory. The host has no stream. */
    sy_status (*allocate)(sy_device *device, size_t bytes, char **data);
    void (*release)(sy_device *device, char *data, size_t bytes);
    sy_status (*walk)(sy_device *device, void *stream, const sy_walk *walk);

    /* Host memory. The ring is pinned, and walks that reach it are dense on its side. */
    sy_status (*ring_allocate)(sy_device *device, size_t bytes, char **data);
    void (*ring_release)(sy_device *device, char *data, size_t bytes);
    /* Optional: makes any memory reachable by any walk. pin says whether unpin is owed. */
    sy_status (*pin)(sy_device *device, char *data, size_t bytes, bool *pinned_here);
    void (*unpin)(sy_device *device, char *data);
    /* Takes pageable memory on one side. */
    sy_status (*transfer)(sy_device *device, void *stream, char *to, const char *from,
                          size_t bytes);
    /* Checks that memory which the caller says is on the device really is. */
    sy_status (*check_pointer)(sy_device *device, const char *data, size_t bytes);

    /* Optional: around the program's own code for the device. leave passes a status on. */
    void (*enter)(const sy_device *device);
    sy_status (*leave)(sy_status status);

    sy_status (*stream_create)(sy_device *device, void **stream);
    void (*stream_destroy)(sy_device *device, void *stream);
    bool (*stream_is_idle)(sy_device *device, void *stream); /* for wraps of device memory */
    sy_status (*stream_follow)(sy_device *device, void *stream, void *event);

    /* record creates the event if it is NULL. */
    sy_status (*event_record)(sy_device *device, void *stream, void **event);
    sy_status (*event_poll)(sy_device *device, void *event, bool *reached);
    sy_status (*event_wait)(sy_device *device, void *event);
    void (*event_destroy)(sy_device *device, void *event);
    /* A timer is a new event that also tells the time. */
    sy_status (*timer_record)(sy_device *device, void *stream, void **event);
    sy_status (*timer_between)(sy_device *device, void *first, void *second, double *seconds);

    /* Optional. Between capture_begin and capture_end, work on the stream is recorded as a device
     * graph. It follows the nodes last given to capture_after, and capture_tail names the node that
     * ends it. capture_end with a NULL graph discards the recording. loop may be NULL. */
    sy_status (*capture_begin)(sy_device *device, void *stream, sy_device_loop *loop);
    sy_status (*capture_after)(sy_device *device, void *stream, void **nodes, size_t count);
    sy_status (*capture_tail)(sy_device *device, void *stream, void **node);
    sy_status (*capture_end)(sy_device *device, void *stream, sy_device_loop *loop, void **graph);
    sy_status (*graph_launch)(sy_device *device, void *stream, void *graph);
    void (*graph_destroy)(sy_device *device, void *graph);
} sy_backend;

extern const sy_backend sy_cpu_backend;

/* A backend that was left out of the build has a count that says so, and nothing else. */
extern const sy_backend sy_cuda_backend, sy_opencl_backend;

extern const sy_backend *const sy_backends[SY_BACKENDS];

#endif
