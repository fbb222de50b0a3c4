/* Launching kernels, and what can be asked of one. SY_KERNEL is in kernel.h. */
#ifndef SYSTOLE_LAUNCH_H
#define SYSTOLE_LAUNCH_H

#include <systole/array.h>
#include <systole/queue.h>

#define SY_MAX_PARAMETERS 16
#define SY_MAX_REDUCTIONS 8
#define SY_MAX_VALUE_BYTES 512 /* of all of a kernel's values, each rounded up to 8 */

/* Thread-safe, and tied to no runtime. */
typedef struct sy_kernel sy_kernel;

/* The indices of a launch: on each axis, begin to end - 1. */
typedef struct sy_range {
    int rank;
    /* Threads to a group on a GPU. Default: what the driver advises for the kernel. */
    int group;
    sy_span axis[SY_MAX_RANK]; /* with steps of 1 */
} sy_range;

/* SY_RANGE(m, n) counts from 0. SY_BOX(SY_SPAN(-1, m + 1), SY_SPAN(1, n)) has any bounds. */
#define SY_RANGE(...) sy_range_from_zero(SY_SHAPE(__VA_ARGS__))
#define SY_BOX(...) ((sy_range){SY_COUNT_OF(sy_span, __VA_ARGS__), 0, {__VA_ARGS__}})

static inline sy_range sy_range_from_zero(sy_shape shape) {
    sy_range range;
    range.rank = shape.rank;
    range.group = 0;
    for (int i = 0; i < SY_MAX_RANK; i++) {
        sy_span span = {0, shape.extent[i], 1};
        range.axis[i] = span;
    }
    return range;
}

/* The same indices, in groups of the given number of threads. */
static inline sy_range sy_range_in_groups(sy_range range, int group) {
    range.group = group;
    return range;
}

/* An array's own indices; and those that are at least margin away from its faces. */
SY_API sy_range sy_range_of(const sy_array *array);
SY_API sy_range sy_range_inside(const sy_array *array, int64_t margin);

/* An array, or a value with its size. */
typedef struct sy_argument {
    const sy_array *array;
    const void *value;
    size_t bytes;
} sy_argument;

typedef struct sy_arguments {
    int count;
    const sy_argument *argument;
} sy_arguments;

/* SY_ARGUMENTS(SY_PASS(x), SY_PASS_VALUE(float, 2)) */
#define SY_PASS(array) ((sy_argument){array, NULL, 0})
#define SY_PASS_VALUE(type, ...) ((sy_argument){NULL, SY_LIST_OF(type, __VA_ARGS__), sizeof(type)})
#define SY_ARGUMENTS(...)                                                                          \
    ((sy_arguments){SY_COUNT_OF(sy_argument, __VA_ARGS__), SY_LIST_OF(sy_argument, __VA_ARGS__)})

/* What the function that SY_KERNEL defines calls. */
SY_API sy_status sy_launch(sy_queue *queue, sy_kernel *kernel, const sy_range *range,
                           sy_arguments arguments);

/* Compiles a kernel for a device that need not be present: "cuda", an architecture such as "sm_90",
 * or "opencl". CUDA needs only NVRTC, and OpenCL any one implementation, such as PoCL; without
 * that, the status is SY_UNAVAILABLE. */
SY_API sy_status sy_kernel_check(sy_kernel *kernel, const char *target);

/* What a kernel has cost so far, on all GPUs. */
typedef struct sy_kernel_counters {
    uint64_t compilations;
    uint64_t disk_hits;  /* compilations that the disk cache spared */
    uint64_t queries;    /* of a driver, for a group size */
    uint64_t partitions; /* of a range into groups */
    uint64_t cache_hits; /* launches that found their partition made */
} sy_kernel_counters;

SY_API sy_kernel_counters sy_kernel_count(sy_kernel *kernel);

#endif
