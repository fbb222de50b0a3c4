/* Packing i32 operands into planes of limbs, with the including file's vectors. It goes through
 * blocks that fit the first-level cache, turning a block first if it lies the other way. */
#ifndef SY_OPS_MATMUL_CPU_PACK_LIMBS_H
#define SY_OPS_MATMUL_CPU_PACK_LIMBS_H

#include "base/vector.h"
#include "base/walk.h"
#include "ops/matmul/cpu/microkernel.h"

enum {
    WORDS = VECTOR_BYTES / 4,
    BLOCK = 64
};

typedef struct ranges {
    u32s any, magnitude;
} ranges;

/* A 16-bit low limb is signed, so the high one takes its borrow. */
SY_INLINE u32s load_value(const char *from, int limb_bytes, ranges *seen) {
    u32s value = *(const u32s *)from;
    __builtin_prefetch(from + (ptrdiff_t)BLOCK * 4, 0, 2);
    seen->any |= value;
    seen->magnitude |= value ^ (u32s)((i32s)value >> 31);
    return limb_bytes == 2 ? value + ((value & 0x8000) << 1) : value;
}

/* For a packing whose group is one word: vectors run along the lines. */
SY_INLINE void pack_across(char *to, const char *from, int64_t from_row, int64_t lines,
                           int64_t depth, const sy_pack_job *job, int limb_bytes, int64_t width,
                           ranges *seen) {
    const int64_t limbs = 4 / limb_bytes, bits = 8 * (int64_t)limb_bytes;
    for (int64_t k = 0; k < depth; k += limbs)
        for (int64_t line = 0; line < lines; line += WORDS) {
            u32s words[4] = {{0}};
            UNROLLED
            for (int64_t i = 0; i < limbs; i++) {
                u32s value = load_value(from + (k + i) * from_row + line * 4, limb_bytes, seen);
                UNROLLED
                for (int64_t limb = 0; limb < limbs; limb++)
                    words[limb] |= (value >> limb * bits & ((1U << bits) - 1)) << i * bits;
            }
            char *at = to + (line & -width) * job->line_bytes + k * limb_bytes * width +
                       (line & (width - 1)) * 4;
            UNROLLED
            for (int64_t limb = 0; limb < limbs; limb++)
                *(u32s *)(at + limb * job->plane) = words[limb];
        }
}

/* For a packing whose group is a block's whole depth: vectors run along that. */
SY_INLINE void pack_along(char *to, const char *from, int64_t from_row, int64_t lines,
                          int64_t depth, const sy_pack_job *job, int limb_bytes, int64_t width,
                          ranges *seen) {
    typedef uint8_t bytes __attribute__((vector_size(WORDS), aligned(1)));
    typedef uint16_t halves __attribute__((vector_size(2 * WORDS), aligned(1)));
    const int64_t limbs = 4 / limb_bytes;
    for (int64_t line = 0; line < lines; line++)
        for (int64_t k = 0; k < depth; k += WORDS) {
            u32s value = load_value(from + line * from_row + k * 4, limb_bytes, seen);
            char *at = to + (line & -width) * job->line_bytes +
                       ((line & (width - 1)) * BLOCK + k) * limb_bytes;
            UNROLLED
            for (int64_t limb = 0; limb < limbs; limb++, at += job->plane)
                if (limb_bytes == 1)
                    *(bytes *)at = __builtin_convertvector(value >> 8 * limb, bytes);
                else
                    *(halves *)at = __builtin_convertvector(value >> 16 * limb, halves);
        }
}

SY_INLINE void pack_block(const sy_pack_job *job, const sy_packing *packing, int limb_bytes,
                          int64_t line, int64_t k, ranges *seen) {
    bool across = packing->group * limb_bytes == 4;
    int64_t lines = sy_min(BLOCK, job->padded_lines - line),
            depth = sy_min(BLOCK, job->padded_depth - k);
    sy_walk_axis of_lines = {sy_clamp(job->lines - line, 0, BLOCK), 4, job->line_stride};
    sy_walk_axis of_depth = {sy_clamp(job->depth - k, 0, BLOCK), 4, job->depth_stride};
    sy_walk_axis outer = across ? of_depth : of_lines, inner = across ? of_lines : of_depth;
    const char *from = job->from + line * job->line_stride + k * job->depth_stride;

    uint32_t block[BLOCK][BLOCK] __attribute__((aligned(SY_CACHE_LINE)));
    bool padded = of_lines.count < lines || of_depth.count < depth;
    if (padded || inner.from != 4) {
        outer.to = sizeof block[0];
        if (padded)
            memset(block, 0, (size_t)(across ? depth : lines) * sizeof block[0]);
        sy_copy_plane((char *)block, from, 4, outer, inner);
        from = (const char *)block;
        outer.from = outer.to;
    }
    char *to = job->to + line * job->line_bytes + k * limb_bytes * packing->width;
    if (across)
        pack_across(to, from, outer.from, lines, depth, job, limb_bytes, packing->width, seen);
    else
        pack_along(to, from, outer.from, lines, depth, job, limb_bytes, packing->width, seen);
}

SY_INLINE void pack_limbs(const sy_pack_job *job, const sy_packing *packing, int limb_bytes,
                          sy_value_range *range) {
    ranges seen = {{0}, {0}};
    for (int64_t line = 0; line < job->padded_lines; line += BLOCK)
        for (int64_t k = 0; k < job->padded_depth; k += BLOCK)
            pack_block(job, packing, limb_bytes, line, k, &seen);
    for (int i = 0; i < WORDS; i++) {
        range->any |= seen.any[i];
        range->magnitude |= seen.magnitude[i];
    }
}

#endif
