/* Launching the sort's kernels on CUDA. */
#include "device/cuda/kernel.h"
#include "ops/sort/gpu/gpu.h"

extern const unsigned char sy_image_sort[];

#define KERNEL(name, bits)                                                                         \
    { sy_image_sort, "sy_sort_" #name "_" #bits, SY_SORT_THREADS, 0, true }

static const sy_cuda_kernel kernels[][2] = {
    [SY_SORT_NETWORK] = {KERNEL(network, 32), KERNEL(network, 64)},
    [SY_SORT_RANKS] = {KERNEL(ranks, 32), KERNEL(ranks, 64)},
    [SY_SORT_MERGE] = {KERNEL(merge, 32), KERNEL(merge, 64)},
    [SY_SORT_ODD_EVEN] = {KERNEL(odd_even, 32), KERNEL(odd_even, 64)}};

static sy_status load(sy_device *device, sy_sort_kernel kernel, bool is_wide) {
    return sy_cuda_kernel_load(device, &kernels[kernel][is_wide]);
}

static sy_status launch(sy_device *device, void *stream, sy_sort_kernel kernel, bool is_wide,
                        int64_t groups, sy_sort_call *call) {
    return sy_cuda_launch(device, stream, &kernels[kernel][is_wide], sy_line_of(groups), call);
}

const sy_sort_launcher sy_sort_cuda = {load, launch, &sy_sort_cub};
