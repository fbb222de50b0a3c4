/* Splitting floats into halves. Four neighbouring threads hold a line's 32 values of a slab. */
#pragma once

#include "device/cuda/ptx.cuh"
#include "ops/matmul/cuda/kernels.h"
#include "ops/matmul/cuda/split.h"

#include <cuda_fp16.h>

constexpr int QUARTER = SY_SPLIT_DEPTH / 4;
constexpr float LOW_FACTOR = 2048;
constexpr sy_extremes NO_VALUES = {0, ~0U};

INLINE sy_extremes unite(sy_extremes a, sy_extremes b) {
    return {max(a.most, b.most), min(a.least, b.least)};
}

/* A NaN may be passed over, since it reaches the sums anyway. */
INLINE sy_extremes extremes_of(const float (&values)[QUARTER]) {
    float most = 0;
    uint32_t twice_least = ~0U;
    EACH (i, QUARTER) {
        most = fmaxf(most, fabsf(values[i]));
        twice_least = min(twice_least, 2 * __float_as_uint(values[i]) - 1);
    }
    return {__float_as_uint(most), twice_least / 2};
}

INLINE uint32_t most_of_line(uint32_t own) {
    own = max(own, __shfl_xor_sync(~0U, own, 1));
    return max(own, __shfl_xor_sync(~0U, own, 2));
}

INLINE sy_extremes extremes_of_line(sy_extremes own) {
    return {most_of_line(own.most), ~most_of_line(~own.least)};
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

struct halves {
    alignas(16) uint32_t high[QUARTER / 2], low[QUARTER / 2];

    halves() = default;

    INLINE halves(const float (&values)[QUARTER], float factor) {
        EACH (i, QUARTER / 2) {
            float x = values[2 * i] * factor, y = values[2 * i + 1] * factor;
            __half2 rounded = __floats2half2_rn(x, y);
            __half2 rest = __floats2half2_rn((x - __low2float(rounded)) * LOW_FACTOR,
                                             (y - __high2float(rounded)) * LOW_FACTOR);
            high[i] = *(uint32_t *)&rounded, low[i] = *(uint32_t *)&rest;
        }
    }
};

INLINE void load_aligned(const void *from, float (&values)[QUARTER]) {
    EACH (i, QUARTER / 4) {
        float4 four = ((const float4 *)from)[i];
        values[4 * i] = four.x, values[4 * i + 1] = four.y, values[4 * i + 2] = four.z,
                   values[4 * i + 3] = four.w;
    }
}

/* Reads a thread's quarter of each slab of a line, one after another, with zeros past its end. */
struct line_reader {
    const char *next;
    int64_t step, left;

    INLINE line_reader(const sy_matrix &lines, int64_t batch, int64_t line, int64_t slab,
                       int64_t depth)
        : step(lines.column) {
        int64_t first = slab * SY_SPLIT_DEPTH + threadIdx.x % 4 * QUARTER;
        next = lines.data + batch * lines.batch + line * lines.row + first * step;
        left = depth - first;
    }

    INLINE line_reader(const float *first, int64_t bytes_apart, int count)
        : next((const char *)first), step(bytes_apart), left(count) {
    }

    INLINE bool is_aligned() const {
        return left >= QUARTER && step == sizeof(float) && uintptr_t(next) % 16 == 0;
    }

    INLINE void load(float (&values)[QUARTER]) {
        if (is_aligned())
            load_aligned(next, values);
        else
            gather(values);
        next += SY_SPLIT_DEPTH * step;
        left -= SY_SPLIT_DEPTH;
    }

    /* Asks the L2 cache for a later slab. Where lines lie side by side, each asks for one depth. */
    INLINE void prefetch(int slabs_ahead) const {
        int ahead = slabs_ahead * SY_SPLIT_DEPTH + threadIdx.x % 32 / 4;
        if (ahead < left)
            ::prefetch(next + ahead * step);
    }

    INLINE void gather(float (&values)[QUARTER]) const {
        int count = int(max(min(left, int64_t(QUARTER)), int64_t(0)));
        const char *from = next;
        EACH (i, QUARTER) {
            values[i] = i < count ? *(const float *)from : 0;
            from += step;
        }
    }
};

/* Writes a slab of each of a warp's 8 lines, which must all be in the form. */
struct line_writer {
    char *even; /* the line itself, or the one before it */
    float *note;

    INLINE line_writer(const sy_halves &form, int64_t batch, int64_t slab, int64_t line)
        : even(sy_halves_line(&form, batch, slab, line & ~int64_t(1))),
          note(sy_row_notes(&form, batch, slab) + line) {
    }

    INLINE void advance(int64_t lines) {
        even += lines * SY_SPLIT_LINE_BYTES;
        note += lines;
    }

    /* Neighbouring lines trade halves, so that each instruction writes whole lines of the cache. */
    INLINE void store(const halves &own) const {
        bool is_odd = threadIdx.x & 4;
        alignas(16) uint32_t pieces[2][QUARTER / 2];
        EACH (i, QUARTER / 2) {
            uint32_t got = __shfl_xor_sync(~0U, is_odd ? own.high[i] : own.low[i], 4);
            pieces[0][i] = is_odd ? got : own.high[i];
            pieces[1][i] = is_odd ? own.low[i] : got;
        }
        EACH (i, 2)
            *(uint4 *)(even + sy_swizzle((threadIdx.x / 4 & 6) + i, threadIdx.x % 8 * 16) %
                                  (2 * SY_SPLIT_LINE_BYTES)) = *(uint4 *)pieces[i];
    }

    INLINE void store_interleaved(const halves &own) const {
        char *to =
            even + threadIdx.x / 4 % 2 * SY_SPLIT_LINE_BYTES + threadIdx.x % 4 * sizeof(uint32_t);
        EACH (i, QUARTER)
            *(uint32_t *)(to + sy_swizzled(threadIdx.x / 4, 16 * i)) =
                i < QUARTER / 2 ? own.high[i % 4] : own.low[i % 4];
    }

    /* As a row, with a scale of its own. */
    INLINE void store_row(const float (&values)[QUARTER]) const {
        sy_extremes found = extremes_of(values);
        scaling scale(most_of_line(found.most));
        bool has_tiny = __ballot_sync(~0U, scale.has_tiny(found)) >> threadIdx.x % 32 & 15;
        store(halves(values, scale.factor()));
        if (threadIdx.x % 4 == 0)
            *note = has_tiny ? -scale.unit() : scale.unit();
    }
};
