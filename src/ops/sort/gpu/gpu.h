/* The sort's GPU kernels, which CUDA and OpenCL each build from the same text. */
#ifndef SY_OPS_SORT_GPU_GPU_H
#define SY_OPS_SORT_GPU_GPU_H

#include "ops/sort/sort.h"

#include "ops/sort/gpu/kernels.h"

typedef enum sy_sort_kernel {
    SY_SORT_NETWORK,
    SY_SORT_MERGE,
    SY_SORT_ODD_EVEN
} sy_sort_kernel;

/* is_wide says whether the words have 64 bits. */
typedef struct sy_sort_launcher {
    sy_status (*load)(sy_device *device, sy_sort_kernel kernel, bool is_wide);
    /* The storages and the state are all the device's, even those that are not touched. */
    sy_status (*launch)(sy_device *device, void *stream, sy_sort_kernel kernel, bool is_wide,
                        int64_t groups, sy_sort_call *call);
} sy_sort_launcher;

extern const sy_sort_launcher sy_sort_cuda, sy_sort_opencl;

#endif
