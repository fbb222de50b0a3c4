/* The runtime and its devices, as the layers above see them. */
#ifndef SY_DEVICE_DEVICE_H
#define SY_DEVICE_DEVICE_H

#include "base/cpu.h"
#include "base/process.h"
#include "device/backend.h"
#include "device/pool.h"
#include "sched/sched.h"

#include <systole/array.h>

#define SY_HOST 0 /* the CPU's index, which also names the host's memory */
#define SY_MAX_DEVICES 17

struct sy_device {
    const sy_backend *backend;
    sy_runtime *runtime;
    int index;   /* in the runtime */
    int ordinal; /* in its backend */
    char name[16], model[96];
    const char *tier;
    int units;
    size_t memory;
    sy_speeds speeds;
    bool is_gpu, lacks_f64;
    int most_threads; /* these two are a group's */
    size_t most_shared_bytes;
    size_t pointer_alignment; /* if a function can only be given some addresses */

    pthread_mutex_t starting;
    atomic_bool started, lost;
    void *state; /* the backend's */
    sy_pool pool;
    atomic_size_t moved_bytes;

    sy_lock stream_lock;
    struct sy_stream *streams;
    struct sy_stream *upload, *download, *sweeper;
    struct sy_ring *ring;
    struct sy_module *modules;

    sy_lock timeline_lock;
    struct sy_timeline *timeline;
};

/* A link in a runtime's list of things whose memory can be given up when it is short. */
typedef struct sy_evictable {
    void (*evict)(struct sy_evictable *self, sy_device *device); /* must not wait for a lock */
    struct sy_evictable *next, **link;
} sy_evictable;

/* A backend's devices, which have consecutive indices. All zeros until they have been
 * looked for. */
typedef struct sy_found {
    int first, count;
    sy_failure failure; /* why there are no more */
} sy_found;

struct sy_runtime {
    unsigned forks; /* sy_process_forks at its creation */
    sy_sched *sched;
    sy_trace *trace; /* or NULL */
    char *trace_path;
    int threads;
    bool has_barrier; /* whether sy_barrier_everywhere works */
    sy_cpu cpu;
    size_t pool_bytes, disk_cache_bytes;
    bool checks_bounds, has_launch_cache;
    sy_device *devices[SY_MAX_DEVICES];
    atomic_int device_count; /* only the CPU, until the drivers have been searched */
    sy_found found[SY_BACKENDS];
    _Atomic uint32_t candidates; /* a bit for each device that "auto" may use; 0 until known */
    char default_device[32];

    atomic_size_t references;
    pthread_mutex_t searching;

    /* Starting GPUs in the background, for "auto". */
    sy_lock warm_lock;
    double forgone_seconds;
    pthread_t warmer;
    bool has_warmer;
    atomic_bool warming;
    sy_status (*warm)(sy_device *device);

    pthread_mutex_t evictable_lock;
    sy_evictable *evictables;

    sy_lock wrap_lock;
    void *wraps;      /* a tsearch tree of the array layer's */
    sy_bell releases; /* rung when the array layer releases a claim that others wait for */
};

/* runtime.c */
sy_runtime *sy_runtime_retain(sy_runtime *runtime);
void sy_runtime_release(sy_runtime *runtime);
void sy_evictable_add(sy_runtime *runtime, sy_evictable *evictable);
void sy_evictable_remove(sy_runtime *runtime, sy_evictable *evictable);
void sy_runtime_evict(sy_runtime *runtime, sy_device *device);

/* In the child of a fork, the parent's handles refuse work and are never freed. */
static inline bool sy_runtime_is_inherited(const sy_runtime *runtime) {
    return runtime->forks != sy_process_forks;
}

static inline sy_status sy_runtime_check(const sy_runtime *runtime) {
    if (!runtime)
        return sy_fail_null("the runtime");
    if (sy_runtime_is_inherited(runtime))
        return sy_fail(SY_INVALID, "the runtime was created before a fork; create a new one");
    return SY_OK;
}

/* device.c */
sy_status sy_device_add(sy_runtime *runtime, const sy_backend *backend, int ordinal);
void sy_device_destroy(sy_device *device);

sy_status sy_device_start(sy_device *device);

/* Starts the first GPU on another thread, and calls warm, if given, on it. */
void sy_devices_warm(sy_runtime *runtime, sy_status (*warm)(sy_device *device));

/* search.c. Each loads the drivers that it needs. */
void sy_devices_find_candidates(sy_runtime *runtime);

/* In the order that programs see: the CPU, and then by backend. NULL past the end. */
sy_device *sy_device_listed(sy_runtime *runtime, int position);

/* Finds and starts a device by name. "auto" gives NULL. */
sy_status sy_device_open(sy_runtime *runtime, const char *name, sy_device **device);

static inline sy_status sy_device_check_type(const sy_device *device, sy_type type,
                                             const char *argument) {
    if (type == SY_F64 && device->lacks_f64)
        return sy_fail(SY_UNAVAILABLE, "%s is f64, but %s (%s) has no f64 arithmetic", argument,
                       device->name, device->model);
    return SY_OK;
}

static inline sy_status sy_device_check(const sy_device *device) {
    if (atomic_load_explicit(&device->lost, memory_order_relaxed))
        return sy_fail(SY_DEVICE_FAULT, "%s was lost to an earlier fault", device->name);
    return SY_OK;
}

#endif
