/* Arithmetic on counts that remembers whether it has overflowed. */
#ifndef SYSTOLIC_CHECKED_H
#define SYSTOLIC_CHECKED_H

#include <stdbool.h>
#include <stdint.h>

/* After an overflow these give 1, which is safe to go on with. */
static inline int64_t times(bool *overflows, int64_t a, int64_t b) {
    int64_t product = 0;
    *overflows |= __builtin_mul_overflow(a, b, &product);
    return *overflows ? 1 : product;
}

static inline int64_t plus(bool *overflows, int64_t a, int64_t b) {
    int64_t sum = 0;
    *overflows |= __builtin_add_overflow(a, b, &sum);
    return *overflows ? 1 : sum;
}

static inline int64_t parts_of(int64_t count, int64_t unit) {
    return count / unit + (count % unit > 0);
}

#endif
