/* The convolution's kernels, as CUDA builds them. */
#include <stdint.h>

#include "ops/conv/cuda/arguments.h"

#define SY_PORTABLE __device__ __forceinline__
#define SY_TILED template <int FILTERS, int PIXELS, int DEPTH, int BLOCKS> SY_PORTABLE
#define TILING <FILTERS, PIXELS, DEPTH, BLOCKS>
#define SY_GLOBAL
#define SY_LOCAL
#define SY_GROUP blockIdx.x
#define SY_THREAD threadIdx.x
#define SY_BARRIER __syncthreads()

#include "ops/conv/gpu/common.inc"
#include "ops/conv/winograd.h"

#include "ops/conv/gpu/implicit.inc"
#include "ops/conv/gpu/plain.inc"
#include "ops/conv/gpu/transforms.inc"

SY_PORTABLE sy_conv_arrays begin(const sy_conv_cuda_arguments &given) {
#if __CUDA_ARCH__ >= 900
    /* The launch may have come before the last kernel's end. */
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    float *const *first = (float *const *)given.storages;
    const sy_tensor *tensors = given.job.tensors;
    return {first[SY_INPUT] + tensors[SY_INPUT].first,
            first[SY_FILTERS] + tensors[SY_FILTERS].first,
            first[SY_BIAS] + tensors[SY_BIAS].first,
            first[SY_OUTPUT] + tensors[SY_OUTPUT].first,
            first[SY_FORM],
            first[SY_TILES],
            first[SY_PRODUCTS]};
}

#define KERNEL(name, threads, groups_a_unit, floats, ...)                                          \
    extern "C" __global__ void __launch_bounds__(threads, groups_a_unit)                           \
        name(const __grid_constant__ sy_conv_cuda_arguments given) {                               \
        __shared__ __align__(16) float shared[floats];                                             \
        sy_conv_arrays at = begin(given);                                                          \
        __VA_ARGS__(&given.job, &at, shared);                                                      \
    }

#define IMPLICIT(name, filters, pixels, depth, blocks, speed)                                      \
    KERNEL(sy_implicit_##name, SY_IMPLICIT_THREADS(filters, pixels, blocks),                       \
           512 / SY_IMPLICIT_THREADS(filters, pixels, blocks),                                     \
           SY_IMPLICIT_FLOATS(filters, pixels, depth),                                             \
           sy_conv_implicit<filters, pixels, depth, blocks>)

SY_IMPLICIT_TILINGS(IMPLICIT)
KERNEL(sy_plain, SY_CONV_THREADS, 4, 1, sy_conv_plain)
KERNEL(sy_pack_filters, SY_CONV_THREADS, 1, 1, sy_conv_pack_filters)
KERNEL(sy_transform_filters, SY_CONV_THREADS, 1, 1, sy_conv_transform_filters)
KERNEL(sy_transform_inputs, SY_CONV_THREADS, 3, SY_PEAK_FLOATS, sy_conv_transform_input)
KERNEL(sy_transform_outputs, SY_CONV_THREADS, 3, SY_PEAK_FLOATS, sy_conv_transform_output)
