/* Kernels: loop bodies that are written once, in C, and run on any device. */
#ifndef SYSTOLE_KERNEL_H
#define SYSTOLE_KERNEL_H

#include <systole/detail/expand.h>
#include <systole/launch.h>

/* At file scope,
 *
 *     SY_KERNEL(scale, (SY_INOUT(float, 2, c), SY_VALUE(float, factor)), (i, j),
 *         SY_AT(c, i, j) *= factor;
 *     )
 *
 * defines the object scale_kernel, and the function
 *
 *     static sy_status scale(sy_queue *queue, sy_range range, sy_array *c, float factor);
 *
 * which submits
 *
 *     for (each i and j of the range) c[i][j] *= factor;
 *
 * The indices are int64_t. They run in any order and at the same time, so none may read or write
 * what another writes, unless with an atomic. return ends the body for one index. */
#define SY_KERNEL(name, parameters, indices, ...)                                                  \
    SY_DEFINE_KERNEL(name, parameters, indices, SY_TEXT_OF(__VA_ARGS__), __VA_ARGS__)

/* Types, constants and static functions for the kernels that follow in the file, and for the host.
 * Nothing else outside a body reaches a device, apart from macros. */
#define SY_SHARED(...) SY_DEFINE_SHARED(__COUNTER__, SY_TEXT_OF(__VA_ARGS__), __VA_ARGS__)

/* Arrays of uint8_t, int32_t, uint32_t, int64_t, uint64_t, float or double, in any layout. The
 * elements that a kernel does not write keep their values. Where an output shares an element with
 * another argument, the two must be the same view. */
#define SY_IN(type, rank, name) (SY_ARRAY_, type, rank, name, const, SY_ROLE_IN)
#define SY_OUT(type, rank, name) (SY_ARRAY_, type, rank, name, , SY_ROLE_OUT)
#define SY_INOUT(type, rank, name) (SY_ARRAY_, type, rank, name, , SY_ROLE_INOUT)

/* A number, or a struct that SY_SHARED defines, copied at the launch. */
#define SY_VALUE(type, name) (SY_VALUE_, type, 0, name, , SY_ROLE_VALUE)

/* Reductions. The argument is an array of rank 0, which is overwritten with the sum, the least or
 * the greatest of all that SY_REDUCE is given. With no terms that is 0, or the type's greatest or
 * least value, which for floats is infinite. A NaN among the terms gives NaN. */
#define SY_SUM(type, name) (SY_REDUCTION_, type, 0, name, , SY_ROLE_SUM)
#define SY_MIN(type, name) (SY_REDUCTION_, type, 0, name, , SY_ROLE_MIN)
#define SY_MAX(type, name) (SY_REDUCTION_, type, 0, name, , SY_ROLE_MAX)

/* The rest is for bodies. */

/* SY_AT(a, i, j) is an element, by the array's own indices. SY_AT(a) is that of rank 0. */
#define SY_AT(...) SY_AT_(SY_RANK_AFTER(__VA_ARGS__), __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* An axis's first index, and its number of indices. */
#define SY_START(array, axis) ((array).axes.start[axis])
#define SY_EXTENT(array, axis) ((array).axes.shape[axis])

#define SY_REDUCE(reduction, ...)                                                                  \
    ((void)((reduction).term = (__VA_ARGS__),                                                      \
            *(reduction).total =                                                                   \
                SY_COMBINE((reduction).role, *(reduction).total, (reduction).term)))

/* Atomic updates of an element of 32 or 64 bits, as in SY_ATOMIC_ADD(SY_AT(counts, bin), 1). Each
 * gives the old value, and orders no other access. */
#define SY_ATOMIC_ADD(element, value) SY_ATOMIC_(SY_ADDS, element, value, 0)
#define SY_ATOMIC_MIN(element, value) SY_ATOMIC_(SY_LOWERS, element, value, 0)
#define SY_ATOMIC_MAX(element, value) SY_ATOMIC_(SY_RAISES, element, value, 0)
#define SY_ATOMIC_AND(element, value) SY_ATOMIC_(SY_ANDS, element, value, 0)
#define SY_ATOMIC_OR(element, value) SY_ATOMIC_(SY_ORS, element, value, 0)
#define SY_ATOMIC_XOR(element, value) SY_ATOMIC_(SY_XORS, element, value, 0)
#define SY_ATOMIC_EXCHANGE(element, value) SY_ATOMIC_(SY_EXCHANGES, element, value, 0)
/* Stores value only if the element equals expected. */
#define SY_ATOMIC_COMPARE_EXCHANGE(element, expected, value)                                       \
    SY_ATOMIC_(SY_REPLACES, element, value, expected)

#endif
