/* i32 products from products of narrow limbs, which matrix units and vector units do faster.
 *
 * With a = sum of a[i] 2^(8 i), and b likewise, a b modulo 2^32 is the sum of a[i] b[j] 2^(8 (i +
 * j)) over i + j < 4: ten products. The limbs are the value's own bytes. Small values need only the
 * low ones, the highest of which is then read as signed if any value is negative. */
#ifndef SY_OPS_MATMUL_LIMBS_H
#define SY_OPS_MATMUL_LIMBS_H

#include "ops/matmul/product.h"

/* Gathered while an operand is packed, and kept with its planes of limbs. */
typedef struct sy_value_range {
    uint32_t any;       /* the OR of the values */
    uint32_t magnitude; /* the OR of the values, with the negative ones complemented */
} sy_value_range;

typedef struct sy_limbs {
    int count;
    int signed_limb; /* or -1 */
} sy_limbs;

SY_EVERYWHERE sy_limbs sy_byte_limbs(sy_value_range range) {
    uint32_t negative = range.any >> 31, bits = range.magnitude << negative;
    int count = 1 + (bits >> 8 != 0) + (bits >> 16 != 0) + (bits >> 24 != 0);
    sy_limbs limbs = {count, negative ? count - 1 : -1};
    return limbs;
}

/* The greatest i + j that is needed. */
SY_EVERYWHERE int sy_top_shift(sy_limbs a, sy_limbs b) {
    return a.count + b.count - 2 < 3 ? a.count + b.count - 2 : 3;
}

/* For one shift, a's limb runs from the first to the last. */
SY_EVERYWHERE int sy_first_limb(int shift, sy_limbs b) {
    return shift < b.count ? 0 : shift - b.count + 1;
}

SY_EVERYWHERE int sy_last_limb(int shift, sy_limbs a) {
    return shift < a.count ? shift : a.count - 1;
}

#endif
