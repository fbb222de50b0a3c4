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
#define SY_ENTRY extern "C" __global__
#define SY_SLOTS_PARAMETER
extern __shared__ int64_t sy_slots[];

#define SY_THREAD ((int)threadIdx.x)
#define SY_THREADS ((int)blockDim.x)
#define SY_GROUP blockIdx.x

/* From Hopper on, a kernel may start before those that it follows have ended, which hides its
 * launch. Loads of read-only data could be moved ahead of the wait, so their addresses are made to
 * depend on what this returns. That is zero, but comes from the clock, whose reading stays in its
 * place. */
SY_PORTABLE uint32_t sy_await_earlier_kernels(uint32_t zero) {
    uint32_t time = 0;
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n"
                 "griddepcontrol.launch_dependents;\n"
                 "mov.u32 %0, %%clock;"
                 : "=r"(time)
                 :
                 : "memory");
#endif
    return time & zero;
}

/* Leaves the group's total with its first thread. */
/* clang-format off */
#define SY_FOLD_GROUP(type, role, total)                                                           \
    {                                                                                              \
        int in_warp = min(SY_THREADS - SY_THREAD / 32 * 32, 32), warps = (SY_THREADS + 31) / 32;   \
        type *slots = (type *)sy_slots;                                                            \
        SY_UNROLL() for (int step = 1; step < 32; step *= 2) {                                     \
            type other = __shfl_down_sync(~0U >> (32 - in_warp), total, step);                     \
            if (SY_THREAD % 32 + step < in_warp)                                                   \
                total = SY_COMBINE(role, total, other);                                            \
        }                                                                                          \
        if (SY_THREAD % 32 == 0)                                                                   \
            slots[SY_THREAD / 32] = total;                                                         \
        __syncthreads();                                                                           \
        SY_UNROLL() for (int i = 1; i < 8; i++)                                                    \
            if (SY_THREAD == 0 && i < warps)                                                       \
                total = SY_COMBINE(role, total, slots[i]);                                         \
        SY_UNROLL(1) for (int i = 8; SY_THREAD == 0 && i < warps; i++)                             \
            total = SY_COMBINE(role, total, slots[i]);                                             \
        __syncthreads();                                                                           \
    }
/* clang-format on */

/* Whether this group is the last to get here. It then sees what the others' first threads wrote. */
SY_PORTABLE bool sy_is_last_group(uint32_t *finished, uint32_t groups) {
    uint32_t before = 0;
    if (threadIdx.x == 0)
        asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                     : "=r"(before)
                     : "l"(finished), "r"(groups - 1)
                     : "memory");
    return __syncthreads_or(before == groups - 1);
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
