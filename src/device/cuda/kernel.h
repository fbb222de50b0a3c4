/* The kernels that are compiled with the library and embedded in it. */
#ifndef SY_DEVICE_CUDA_KERNEL_H
#define SY_DEVICE_CUDA_KERNEL_H

#include "device/cuda/driver.h"

/* Static data, known by its address. The kernel takes one struct, by value. */
typedef struct sy_cuda_kernel {
    const unsigned char *image; /* the build makes sy_image_NAME of each NAME.cu */
    const char *name;
    unsigned threads, shared_bytes;
    bool awaits_others; /* whether its code for Hopper itself waits for earlier kernels */
} sy_cuda_kernel;

typedef struct sy_blocks {
    unsigned x, y, z;
    unsigned cluster; /* on Hopper, how many along x can share their memory; or 0 */
} sy_blocks;

static inline sy_blocks sy_line_of(int64_t blocks) {
    return (sy_blocks){(unsigned)blocks, 1, 1};
}

/* Loads a kernel on first use. That is not allowed during a capture, so plans do it. */
sy_status sy_cuda_kernel_load(sy_device *device, const sy_cuda_kernel *kernel);
sy_status sy_cuda_launch(sy_device *device, void *stream, const sy_cuda_kernel *kernel,
                         sy_blocks grid, void *arguments);

/* Lets a launch begin before the last one has ended. */
extern CUlaunchAttribute sy_cuda_starts_early;

void sy_cuda_kernels_unload(sy_device *device);

#endif
