/* The stencil's kernels: a blocked one for each shape of tile, and the portable one. */
#include "ops/stencil/cuda/sweep.cuh"

#define BLOCKED(type, warps, rows, stages, has_source, nanoseconds)                                \
    extern "C" __global__ void __launch_bounds__(32 * warps, 1)                                    \
        sy_sweep_##type##_##warps##x##rows##_##has_source(                                         \
            const __grid_constant__ sy_sweep_arguments job) {                                      \
        extern __shared__ __align__(16) char shared[];                                             \
        march<type, warps, rows, stages, has_source>(job, (pair<type> *)shared).run();             \
    }

SY_TILE_SHAPES(BLOCKED)

#define SY_GENERIC template <typename T> INLINE
#define SY_GLOBAL
#define SY_VALUE_OF value_of<T>
#include "ops/stencil/single.inc"

#define SINGLE(type)                                                                               \
    extern "C" __global__ void sy_sweep_##type(const __grid_constant__ sy_sweep_arguments job) {   \
        sy_step_column(&job.sweep, (const type *)job.storages[SY_FROM],                            \
                       (const type *)job.storages[SY_SOURCE], (type *)job.storages[SY_TO],         \
                       blockIdx.x, threadIdx.x);                                                   \
    }

SINGLE(float)
SINGLE(double)
