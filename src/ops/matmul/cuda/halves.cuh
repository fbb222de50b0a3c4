/* Splitting floats into halves. Four neighbouring threads hold a line's 32 values of a slab. */
#pragma once

#include "ops/matmul/cuda/kernels.h"
#include "ops/matmul/cuda/ptx.cuh"
#include "ops/matmul/cuda/split.h"

#include <cuda_fp16.h>

constexpr int QUARTER = SY_SPLIT_DEPTH / 4;
constexpr sy_extremes NO_VALUES = {0, ~0U};

INLINE sy_extremes unite(sy_extremes a, sy_extremes b) {
    return {max(a.most, b.most), min(a.least, b.least)};
}

INLINE sy_extremes extremes_of(const float (&values)[QUARTER]) {
    sy_extremes found = NO_VALUES;
    EACH (i, QUARTER) {
        uint32_t bits = __float_as_uint(values[i]) & 0x7FFFFFFF;
        found = unite(found, {bits, bits - 1});
    }
    return found;
}

INLINE sy_extremes extremes_of_line(sy_extremes own) {
    for (int apart = 1; apart < 4; apart *= 2)
        own = unite(
            own, {__shfl_xor_sync(~0U, own.most, apart), __shfl_xor_sync(~0U, own.least, apart)});
    return own;
}

/* Takes the largest magnitude to below 2^15. One under 2^-88 stays lower, so that no unit is small
 * enough for a product of values that are not tiny to be subnormal. */
struct scaling {
    uint32_t most, exponent;

    INLINE explicit scaling(uint32_t bits) : most(bits), exponent(max(bits >> 23, 127U - 88)) {
    }
    INLINE float factor() const {
        return __uint_as_float((2 * 127 + 14 - exponent) << 23);
    }
    INLINE float unit() const {
        return most ? __uint_as_float((exponent - 14) << 23) : 0;
    }
    INLINE bool has_tiny(sy_extremes some) const {
        return some.least < ((exponent - 26) << 23) - 1;
    }
};

INLINE void store_halves(const float (&values)[QUARTER], float factor, const sy_halves &form,
                         int64_t batch, int64_t slab, int64_t line) {
    __half2 high[QUARTER / 2], low[QUARTER / 2];
    EACH (i, QUARTER / 2) {
        float x = values[2 * i] * factor, y = values[2 * i + 1] * factor;
        high[i] = __floats2half2_rn(x, y);
        low[i] = __floats2half2_rn((x - __low2float(high[i])) * 2048,
                                   (y - __high2float(high[i])) * 2048);
    }
    char *to = sy_halves_line(&form, batch, slab, line);
    int at = sy_swizzled(int(line), threadIdx.x % 4 * sizeof high);
    *(uint4 *)(to + at) = *(uint4 *)high;
    *(uint4 *)(to + (at ^ SY_SPLIT_LINE_BYTES / 2)) = *(uint4 *)low;
}

/* The whole warp must call it. Only lines that the form has are stored. */
INLINE void store_row(const float (&values)[QUARTER], const sy_halves &form, int64_t batch,
                      int64_t slab, int64_t line) {
    sy_extremes found = extremes_of_line(extremes_of(values));
    scaling scale(found.most);
    if (line >= form.lines)
        return;
    store_halves(values, scale.factor(), form, batch, slab, line);
    if (threadIdx.x % 4 == 0)
        sy_row_notes(&form, batch, slab)[line] =
            scale.has_tiny(found) ? -scale.unit() : scale.unit();
}
