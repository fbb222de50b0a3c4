/* f32 products on the tensor cores: what the host and the kernels agree on.
 *
 * A value is scaled by a power of two and split into two f16 halves, high + low / 2^11, and three
 * products of halves are summed. Each of a's rows has a scale for every slab of 32 depths, so that
 * one pass can split it, and each of b's columns has one for all.
 *
 * The halves carry 23 bits of any value down to 2^-27 of the largest with its scale. A smaller one
 * is tiny, and may be off by 2^-36 in the scaled units. That is within a rounding of any sum that
 * is at least 8 for each tiny term. Sums that are less, or not finite, are in doubt, and are done
 * again. */
#ifndef SY_OPS_MATMUL_CUDA_SPLIT_H
#define SY_OPS_MATMUL_CUDA_SPLIT_H

#include "ops/matmul/product.h"

enum {
    SY_SPLIT_DEPTH = 32,       /* of a slab */
    SY_SPLIT_LINE_BYTES = 128, /* 32 high halves and 32 low ones, with sy_swizzle's order */
    SY_SPLIT_LINE_UNIT = 8,
    SY_SPLIT_SUM_FOR_A_TINY = 8,

    SY_SPLIT_PACK_THREADS = 256,
    SY_SPLIT_PACK_LINES = 64, /* of a block */
    SY_SPLIT_PACK_SLABS = 4,
    SY_SPLIT_MOST_SURVEYS = 64,

    SY_SPLIT_OWN_SURVEY_TURNS = 2, /* up to which a block surveys its columns itself */
    SY_SPLIT_ADDING_THREADS = 128,

    SY_SPLIT_BAND = 8,        /* tiles, down which blocks go before they go across */
    SY_SPLIT_PIECE_ROWS = 16, /* of a warp's piece of a tile */
    SY_SPLIT_TRAY_PITCH = 40, /* floats, for 32 columns on their way to c */
    SY_PACKED_THREADS = 384,
    SY_PACKED_ROWS = 128,
    SY_FUSED_THREADS = 128,
    SY_FUSED_ROWS = 64,
    SY_FUSED_STAGES = 4
};

/* A tier, its tile's width, and its stages in shared memory if both operands are packed. */
#define SY_SPLIT_HOPPER_TILINGS(X) X(hopper, 128, 6) X(hopper, 64, 8)
#define SY_SPLIT_AMPERE_TILINGS(X) X(ampere, 64, 3)

#define SY_PACKED_STAGE_BYTES(width)                                                               \
    (SY_PACKED_ROWS * SY_SPLIT_LINE_BYTES + (width) * (SY_SPLIT_LINE_BYTES + 16))
#define SY_PACKED_SHARED_BYTES(width, stages)                                                      \
    ((stages)*SY_PACKED_STAGE_BYTES(width) + SY_PACKED_ROWS * SY_SPLIT_TRAY_PITCH * 4 + 1024)
#define SY_FUSED_SHARED_BYTES(width) ((width) * (SY_FUSED_STAGES * SY_SPLIT_LINE_BYTES + 8) + 1024)
#define SY_FUSED_BLOCKS(width) ((width) > 64 ? 2 : 3) /* to a multiprocessor */

/* A split operand: lines by [batch][slab][line], and then their notes. A row has a note in each
 * slab, the value of 1 in its units, which is negative if it has a tiny value there. */
typedef struct sy_halves {
    char *data;
    int64_t batch, slabs, lines; /* the lines are padded */
} sy_halves;

/* A column has one note. The unit of one that is all zeros is 0. */
typedef struct sy_column_note {
    float unit, least_sum;
} sy_column_note;

/* The bits of the largest magnitude, and one less than those of the least that is not zero. */
typedef struct sy_extremes {
    uint32_t most, least;
} sy_extremes;

SY_EVERYWHERE char *sy_halves_line(const sy_halves *form, int64_t batch, int64_t slab,
                                   int64_t line) {
    return form->data + ((batch * form->slabs + slab) * form->lines + line) * SY_SPLIT_LINE_BYTES;
}

SY_EVERYWHERE float *sy_row_notes(const sy_halves *form, int64_t batch, int64_t slab) {
    return (float *)sy_halves_line(form, form->batch, 0, 0) +
           (batch * form->slabs + slab) * form->lines;
}

SY_EVERYWHERE sy_column_note *sy_column_notes(const sy_halves *form, int64_t batch) {
    return (sy_column_note *)sy_halves_line(form, form->batch, 0, 0) + batch * form->lines;
}

/* Columns are first surveyed, in parts of their depth. The findings follow their notes. */
SY_EVERYWHERE sy_extremes *sy_column_surveys(const sy_halves *form, int64_t batch, int64_t part) {
    return (sy_extremes *)sy_column_notes(form, form->batch + part * form->batch + batch);
}

typedef struct sy_split_packing {
    sy_matrix from; /* with the lines as its rows */
    int64_t lines, depth;
    sy_halves to;
    /* For columns: whether their pairs of depths are in the order that a fused product's threads
     * hold; and the parts that they are surveyed in, with each one's blocks of slabs. */
    uint64_t is_interleaved;
    unsigned surveys, survey_turns;
} sy_split_packing;

/* The inverse is 2^64 / value, rounded up. */
typedef struct sy_divisor {
    unsigned value;
    uint64_t inverse;
} sy_divisor;

SY_EVERYWHERE sy_divisor sy_divisor_of(int64_t value) {
    sy_divisor made = {(unsigned)value, value > 1 ? UINT64_MAX / (uint64_t)value + 1 : 0};
    return made;
}

/* c = activation(alpha a b + beta c + bias). Where k goes in parts, each has a batch of c to
 * itself. */
typedef struct sy_split_job {
    sy_halves a, b; /* one with a batch of 1 serves all */
    int64_t batch, m, n;
    sy_matrix c;
    sy_divisor rows_a_sheet; /* c's rows may come in sheets, */
    int64_t sheet;           /* this many bytes apart */
    float alpha, beta;
    sy_matrix bias; /* one row, or no data */
    bool relu;
    /* A byte for each piece, which says that it is in doubt and was not stored. Without these, a
     * packed product gives just a b, with NaN for what is in doubt, and c is blocked: a sheet is 8
     * rows, as squares of 8 x 8 that follow each other. */
    uint8_t *doubts;

    unsigned height, width, parts;
    sy_divisor tiles_a_sheet, tiles_a_band, last_band;
} sy_split_job;

SY_EVERYWHERE int64_t sy_split_tiles(const sy_split_job *job) {
    return job->batch * job->parts * job->tiles_a_sheet.value;
}

SY_EVERYWHERE int64_t sy_split_doubt_at(const sy_split_job *job, int64_t batch, int64_t row,
                                        int64_t column) {
    int64_t down = (job->m + SY_SPLIT_PIECE_ROWS - 1) / SY_SPLIT_PIECE_ROWS;
    int shift = job->width == 128 ? 7 : 6;
    return (batch * ((job->n + job->width - 1) >> shift) + (column >> shift)) * down +
           row / SY_SPLIT_PIECE_ROWS;
}

SY_EVERYWHERE int64_t sy_split_slabs_a_part(const sy_split_job *job) {
    return ((unsigned)job->a.slabs + job->parts - 1) / job->parts;
}

/* For the kernels that read the operands as they are. */
typedef struct sy_split_product {
    sy_product product;
    sy_split_job split;
} sy_split_product;

#endif
