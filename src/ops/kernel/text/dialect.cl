/* The start of a kernel's source for OpenCL: what C has and OpenCL lacks, and what the frame needs. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef char int8_t;
typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define register

#define SY_PORTABLE static inline __attribute__((always_inline))
#define SY_OVERLOADED SY_PORTABLE __attribute__((overloadable))
#define SY_CONSTANT static __constant
#define SY_GLOBAL __global
#define SY_ENTRY __kernel
#define SY_SLOTS_PARAMETER , __local int64_t *sy_slots

#define SY_THREAD ((int)get_local_id(0))
#define SY_THREADS ((int)get_local_size(0))
#define SY_GROUP ((uint32_t)get_group_id(0))

#define sy_await_earlier_kernels(zero) 0

/* Leaves the group's total with its first thread. The first 16 take every 16th, and it takes theirs. */
#define SY_FOLD_GROUP(type, role, total)                                                           \
    for (int step = 16; step > 0; step /= 16) {                                                    \
        __local type *slots = (__local type *)sy_slots;                                            \
        int count = step == 1 ? min(SY_THREADS, 16) : SY_THREADS;                                  \
        if (SY_THREAD < count)                                                                     \
            slots[SY_THREAD] = total;                                                              \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        for (int i = SY_THREAD + step; SY_THREAD < step && i < count; i += step)                   \
            total = SY_COMBINE(role, total, slots[i]);                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    }

/* No group is sure to see another's writes, so a second launch combines their results. */
#define sy_is_last_group(finished, groups) 0

/* The atomics are in the order of sy_update. */
#define SY_DEFINE_ATOMIC(type, prefix)                                                             \
    SY_OVERLOADED type sy_atomic(int update, __global type *element, type value, type expected) {  \
        return update == 0   ? prefix##add(element, value)                                         \
               : update == 1 ? prefix##min(element, value)                                         \
               : update == 2 ? prefix##max(element, value)                                         \
               : update == 3 ? prefix##and(element, value)                                         \
               : update == 4 ? prefix##or(element, value)                                          \
               : update == 5 ? prefix##xor(element, value)                                         \
               : update == 6 ? prefix##xchg(element, value)                                        \
                             : prefix##cmpxchg(element, expected, value);                          \
    }
SY_DEFINE_ATOMIC(int32_t, atomic_)
SY_DEFINE_ATOMIC(uint32_t, atomic_)
#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
SY_DEFINE_ATOMIC(int64_t, atom_)
SY_DEFINE_ATOMIC(uint64_t, atom_)
#endif
