/* The sort's kernels, as CUDA builds them: once for each width of word. */
#include "device/cuda/ptx.cuh"

#define SY_PORTABLE __device__ __forceinline__
#define SY_GLOBAL
#define SY_LOCAL
#define SY_GROUP blockIdx.x
#define SY_THREAD ((int)threadIdx.x)
#define SY_BARRIER __syncthreads()
#define SY_SHUFFLE(value, bits) __shfl_xor_sync(~0U, value, bits)
#define SY_MULTIPLIES_FAST
#define SY_ATOMIC_MAX atomicMax
#define SY_REPEAT(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

#include "ops/sort/rows.h"

#include "ops/sort/gpu/kernels.h"
#include "ops/sort/pairs.h"

#define KERNEL(name, bits, blocks)                                                                 \
    extern "C" __global__ void __launch_bounds__(SY_SORT_THREADS, blocks)                          \
        sy_sort_##name##_##bits(const __grid_constant__ sy_sort_call given) {                      \
        __shared__ __align__(16) shared_tile shared;                                               \
        char *const *first = given.storages;                                                       \
        tile own = {                                                                               \
            &given.job, &shared, {first[0], first[1], first[2], first[3]}, (int *)given.state};    \
        find_tile(&own);                                                                           \
        await_others();                                                                            \
        run_##name(&own);                                                                          \
    }

namespace narrow {
#define WORD_BITS 32
typedef int32_t word;
typedef uint32_t uword;
#include "ops/sort/cuda/width.cuh"
KERNEL(network, 32, 8)
KERNEL(ranks, 32, 5)
KERNEL(merge, 32, 8)
KERNEL(odd_even, 32, 8)
#undef WORD_BITS
} // namespace narrow

namespace wide {
#define WORD_BITS 64
typedef int64_t word;
typedef uint64_t uword;
#include "ops/sort/cuda/width.cuh"
KERNEL(network, 64, 4)
KERNEL(ranks, 64, 4)
KERNEL(merge, 64, 4)
KERNEL(odd_even, 64, 4)
} // namespace wide
