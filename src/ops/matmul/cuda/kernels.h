/* What the CUDA product kernels and their host code agree on. */
#ifndef SY_OPS_MATMUL_CUDA_KERNELS_H
#define SY_OPS_MATMUL_CUDA_KERNELS_H

#include "ops/matmul/limbs.h"

enum {
    SY_DIRECT_SIDE = 64, /* of a block's tile of c */
    SY_DIRECT_DEPTH = 16,
    SY_DIRECT_THREADS = 256,
    SY_PARTS_ELEMENTS = 32, /* of c, to a block */
    SY_PARTS_THREADS = 256,
    SY_WIDE_SIDE = 32,
    SY_WIDE_THREADS = 128,
    SY_WIDE_BLOCKS = 3 /* on a multiprocessor */
};

/* With several parts, each adds its share of k to a c that has been scaled already. */
typedef struct sy_direct_arguments {
    sy_product product;
    int64_t parts, part_depth;
} sy_direct_arguments;

/* Each part's sums are dense and column-major. The last terms of k may be in no part. */
typedef struct sy_parts_arguments {
    sy_product product;
    int64_t parts, part_depth;
    char *sums;
} sy_parts_arguments;

/* Packed limbs lie in slabs of 128 lines (a's rows, b's columns) by 128 depths, each line's 16-byte
 * chunks swizzled as the tensor cores read them. So a slab goes to shared memory in one plain copy.
 * A strip's slabs follow each other along k; then come the other strips, batches and limbs. */
enum {
    SY_SLAB_SIDE = 128,
    SY_SLAB_BYTES = SY_SLAB_SIDE * SY_SLAB_SIDE,
    SY_PACK_LINES = 32, /* of one block */
    SY_PACK_THREADS = 256,
    SY_PACK_BLOCKS = 1024, /* at most. Each leaves a range of its own, so none needs clearing. */

    SY_UNIT_SIDE = 256,   /* of the squares of c that are dealt out; lines are padded to it */
    SY_HOPPER_BLOCKS = 2, /* to a square */
    SY_HOPPER_THREADS = 384,
    SY_HOPPER_STAGES = 4,
    SY_HOPPER_SHARED_BYTES = SY_HOPPER_STAGES * 3 * SY_SLAB_BYTES + 1024,
    SY_AMPERE_BLOCKS = 4,
    SY_AMPERE_THREADS = 256,
    SY_AMPERE_STAGES = 3,
    SY_AMPERE_SHARED_BYTES = SY_AMPERE_STAGES * 2 * SY_SLAB_BYTES
};

typedef struct sy_slabs {
    int64_t batch, strips, depth; /* the last two in slabs */
    char *form;                   /* the slabs, and then an sy_value_range for each packing block */
} sy_slabs;

typedef struct sy_pack_arguments {
    sy_matrix from; /* with the lines as its rows */
    int64_t lines, depth;
    sy_slabs to;
} sy_pack_arguments;

/* The first squares are each done whole. The rest would leave the last wave of blocks mostly empty,
 * so each is cut along k into parts, which add to c atomically. That is exact for integers. */
typedef struct sy_limb_arguments {
    sy_product product;
    sy_slabs a, b;
    int64_t whole_squares, parts;
} sy_limb_arguments;

SY_EVERYWHERE int64_t sy_slabs_plane(const sy_slabs *slabs) {
    return slabs->batch * slabs->strips * slabs->depth * SY_SLAB_BYTES;
}

SY_EVERYWHERE int64_t sy_slabs_tiles(const sy_slabs *slabs) {
    return sy_slabs_plane(slabs) / ((int64_t)SY_PACK_LINES * SY_SLAB_SIDE);
}

SY_EVERYWHERE int sy_slabs_range_count(const sy_slabs *slabs) {
    return sy_slabs_tiles(slabs) < SY_PACK_BLOCKS ? (int)sy_slabs_tiles(slabs) : SY_PACK_BLOCKS;
}

SY_EVERYWHERE sy_value_range *sy_slabs_ranges(const sy_slabs *slabs) {
    return (sy_value_range *)(slabs->form + 4 * sy_slabs_plane(slabs));
}

/* Where a byte of a line lies in that line, and in its slab. */
SY_EVERYWHERE int sy_swizzled(int line, int depth) {
    return depth ^ (line & 7) * 16;
}

SY_EVERYWHERE int sy_swizzle(int line, int depth) {
    return line * SY_SLAB_SIDE + sy_swizzled(line, depth);
}

SY_EVERYWHERE char *sy_slab(const sy_slabs *slabs, int limb, int64_t batch, int64_t strip,
                            int64_t depth) {
    return slabs->form + limb * sy_slabs_plane(slabs) +
           (((slabs->batch > 1 ? batch : 0) * slabs->strips + strip) * slabs->depth + depth) *
               SY_SLAB_BYTES;
}

typedef struct sy_share {
    int64_t batch, down, across; /* the square */
    int64_t first, end;          /* slabs along k */
    bool is_part;
} sy_share;

/* Squares go down bands of 8, so that those in flight share their operands in the L2 cache. */
SY_EVERYWHERE sy_share sy_share_of(const sy_limb_arguments *job, int64_t index) {
    int64_t past = index - job->whole_squares, parts = past < 0 ? 1 : job->parts;
    int64_t square = past < 0 ? index : job->whole_squares + past / parts,
            part = past < 0 ? 0 : past % parts;
    int64_t down = job->a.strips / 2, across = job->b.strips / 2, within = square % (down * across);
    int64_t band = within / (8 * across) * 8, height = down - band < 8 ? down - band : 8;
    within -= band * across;
    sy_share share = {square / (down * across),
                      band + within % height,
                      within / height,
                      job->a.depth * part / parts,
                      job->a.depth * (part + 1) / parts,
                      past >= 0};
    return share;
}

#endif
