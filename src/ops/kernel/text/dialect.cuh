/* The start of a kernel's source for CUDA: what C has and CUDA lacks, and what the frame needs. */
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;

#define restrict __restrict__
#define register
#define _Bool bool
#define _Static_assert static_assert
#define _Alignas alignas
#define _Alignof alignof
#define __builtin_inff() (1.0F / 0.0F)
#define __builtin_huge_valf() (1.0F / 0.0F)
#define __builtin_huge_val() (1.0 / 0.0)
#define __builtin_nanf(payload) (0.0F / 0.0F)

#define SY_PORTABLE static __device__ __forceinline__
#define SY_OVERLOADED SY_PORTABLE
#define SY_CONSTANT static __device__
#define SY_GLOBAL
#define SY_LOCAL
#define SY_ENTRY extern "C" __global__
#define SY_SLOTS_PARAMETER
extern __shared__ int64_t sy_slots[];

#define SY_THREAD ((int)threadIdx.x)
#define SY_THREADS ((int)blockDim.x)
#define SY_GROUP(axis) ((int64_t)((axis) == 0 ? blockIdx.x : (axis) == 1 ? blockIdx.y : blockIdx.z))
#define SY_GROUPS(axis) ((int64_t)((axis) == 0 ? gridDim.x : (axis) == 1 ? gridDim.y : gridDim.z))
#define SY_BARRIER() __syncthreads()

/* Whether this group is the last to get here. It then sees what the others' first threads wrote. */
SY_PORTABLE bool sy_is_last_group(uint32_t *finished, int64_t groups) {
    bool is_last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicInc(finished, groups - 1) == groups - 1;
        __threadfence();
    }
    return __syncthreads_or(is_last);
}

/* The atomics are in the order of sy_update. Only the least and the greatest need the sign. */
#define SY_DEFINE_ATOMIC(type, ordered, bits)                                                      \
    SY_OVERLOADED type sy_atomic(int update, type *element, type value, type expected) {           \
        return update == 0   ? atomicAdd((bits *)element, value)                                   \
               : update == 1 ? atomicMin((ordered *)element, (ordered)value)                       \
               : update == 2 ? atomicMax((ordered *)element, (ordered)value)                       \
               : update == 3 ? atomicAnd((bits *)element, value)                                   \
               : update == 4 ? atomicOr((bits *)element, value)                                    \
               : update == 5 ? atomicXor((bits *)element, value)                                   \
               : update == 6 ? atomicExch((bits *)element, value)                                  \
                             : atomicCAS((bits *)element, expected, value);                        \
    }
SY_DEFINE_ATOMIC(int32_t, int, unsigned)
SY_DEFINE_ATOMIC(uint32_t, unsigned, unsigned)
SY_DEFINE_ATOMIC(int64_t, long long, unsigned long long)
SY_DEFINE_ATOMIC(uint64_t, unsigned long long, unsigned long long)
