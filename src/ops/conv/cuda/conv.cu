/* The convolution's kernels in plain f32, as CUDA builds them. */
#include "ops/conv/cuda/dialect.cuh"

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
