/* The sort's GPU kernels, which CUDA and OpenCL each build from the same text. */
#ifndef SY_OPS_SORT_GPU_GPU_H
#define SY_OPS_SORT_GPU_GPU_H

#include "ops/sort/sort.h"

#include "ops/sort/gpu/kernels.h"

typedef enum sy_sort_kernel {
    SY_SORT_NETWORK,
    SY_SORT_RANKS,
    SY_SORT_MERGE,
    SY_SORT_ODD_EVEN
} sy_sort_kernel;

/* A vendor's sort for long rows. */
typedef struct sy_sort_radix {
    bool (*wins)(const sy_sort_job *job);
    sy_status (*measure)(sy_device *device, const sy_sort_job *job, int64_t *scratch_bytes);
    sy_status (*run)(sy_device *device, void *stream, const sy_sort_job *job);
} sy_sort_radix;

/* is_wide says whether the words have 64 bits. */
typedef struct sy_sort_launcher {
    sy_status (*load)(sy_device *device, sy_sort_kernel kernel, bool is_wide);
    /* The storages and the state are all the device's, even those that are not touched. */
    sy_status (*launch)(sy_device *device, void *stream, sy_sort_kernel kernel, bool is_wide,
                        int64_t groups, sy_sort_call *call);
    const sy_sort_radix *radix; /* or NULL */
} sy_sort_launcher;

extern const sy_sort_launcher sy_sort_cuda, sy_sort_opencl;
extern const sy_sort_radix sy_sort_cub;

#endif
