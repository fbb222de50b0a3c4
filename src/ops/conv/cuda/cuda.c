/* Launching the convolution's kernels on CUDA. */
#include "device/cuda/kernel.h"
#include "ops/conv/gpu/gpu.h"

#include "ops/conv/cuda/arguments.h"

#include <string.h>

extern const unsigned char sy_image_conv[];

#define KERNEL(name, threads) {sy_image_conv, name, threads, 0, true},
#define IMPLICIT(name, filters, pixels, depth, blocks, speed)                                      \
    KERNEL("sy_implicit_" #name, SY_IMPLICIT_THREADS(filters, pixels, blocks))

/* clang-format off */
static const sy_cuda_kernel kernels[SY_CONV_KERNELS] = {
    SY_IMPLICIT_TILINGS(IMPLICIT)
    KERNEL("sy_plain", SY_CONV_THREADS)
    KERNEL("sy_pack_filters", SY_CONV_THREADS)
    KERNEL("sy_transform_filters", SY_CONV_THREADS)
    KERNEL("sy_transform_inputs", SY_CONV_THREADS)
    KERNEL("sy_transform_outputs", SY_CONV_THREADS)};
/* clang-format on */

static sy_status load(sy_device *device, sy_conv_kernel kernel) {
    return sy_cuda_kernel_load(device, &kernels[kernel]);
}

static sy_status launch(sy_device *device, void *stream, sy_conv_kernel kernel, int64_t groups,
                        char *const storages[SY_CONV_ARRAYS], const sy_conv_launch *job) {
    sy_conv_cuda_arguments arguments = {*job};
    memcpy((void *)arguments.storages, (const void *)storages, sizeof arguments.storages);
    return sy_cuda_launch(device, stream, &kernels[kernel], sy_line_of(groups), &arguments);
}

const sy_conv_launcher sy_conv_cuda = {load, launch, .tensor_cores = &sy_conv_split};
