/* The convolution's GPU kernels, which CUDA and OpenCL each build from the same text. */
#ifndef SY_OPS_CONV_GPU_GPU_H
#define SY_OPS_CONV_GPU_GPU_H

#include "ops/conv/conv.h"
#include "ops/conv/gpu/kernels.h"

#define SY_TILING_ENUMERATOR(name, filters, pixels, depth, blocks, speed) SY_IMPLICIT_##name,

typedef enum sy_conv_kernel {
    SY_IMPLICIT_TILINGS(SY_TILING_ENUMERATOR) SY_CONV_TILINGS,
    SY_KERNEL_PLAIN = SY_CONV_TILINGS,
    SY_KERNEL_PACK,
    SY_KERNEL_FILTERS,
    SY_KERNEL_INPUT,
    SY_KERNEL_OUTPUT,
    SY_CONV_KERNELS
} sy_conv_kernel;

typedef struct sy_conv_launcher {
    sy_status (*load)(sy_device *device, sy_conv_kernel kernel);
    /* The storages are all the device's, even those that the kernel does not touch. */
    sy_status (*launch)(sy_device *device, void *stream, sy_conv_kernel kernel, int64_t groups,
                        char *const storages[SY_CONV_ARRAYS], const sy_conv_launch *job);
    double (*compiling_seconds)(const sy_device *device); /* optional */
} sy_conv_launcher;

extern const sy_conv_launcher sy_conv_cuda, sy_conv_opencl;

#endif
