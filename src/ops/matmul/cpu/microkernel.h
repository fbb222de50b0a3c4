/* Microkernels: each multiplies one tile of c in registers. One driver serves them all. */
#ifndef SY_OPS_MATMUL_CPU_MICROKERNEL_H
#define SY_OPS_MATMUL_CPU_MICROKERNEL_H

#include "base/common.h"
#include "base/cpu.h"
#include "ops/matmul/limbs.h"

typedef struct sy_planes {
    int64_t apart; /* bytes from one limb's plane to the next */
    sy_value_range range;
} sy_planes;

/* c = alpha a b, or c += alpha a b. Strides are in bytes. */
typedef struct sy_tile {
    const char *a, *b;
    char *c;
    int64_t a_row, a_depth, b_depth, b_column, c_row, c_column;
    int64_t depth;
    sy_number alpha;
    bool accumulates;
    /* Memory to fetch meanwhile, or NULL: at each depth a line, or as many as a narrow tile is
     * wide. */
    const char *ahead;
    int64_t ahead_depth;
    const sy_planes *limbs; /* a's and b's, if they are packed limbs */
} sy_tile;

/* The layout of an operand's limbs. Its lines (a's rows, b's columns) are taken width at a time,
 * and such a panel holds, for each group of depths in turn, that group of each of its lines. */
typedef struct sy_packing {
    int limb_bytes, width, group;
} sy_packing;

/* Packs the given lines and depths of an i32 operand, from a whole panel's start, and pads them
 * with zeros. It adds to range. */
typedef struct sy_pack_job {
    const char *from;
    int64_t line_stride, depth_stride, lines, depth;
    char *to;
    int64_t padded_lines, padded_depth;
    int64_t line_bytes, plane; /* a line's share of a panel; the distance between limbs */
} sy_pack_job;

enum {
    SY_STACKED_ROWS = 8
};

typedef struct sy_microkernel {
    void (*run)(const sy_tile *tile, int rows, int columns);
    int columns;      /* the most in a tile */
    int lanes;        /* columns to a vector */
    int rows[4];      /* the most in a tile that is 1 to 4 vectors wide */
    int depth;        /* the most between two visits to c */
    bool along_depth; /* whether its vectors run along k, in both a and b */

    /* Tiles of SY_STACKED_ROWS and one vector, each below the last. It may be NULL. */
    void (*run_stack)(const sy_tile *first, int64_t tiles, int columns);

    /* Copies rows of b into panels of the given width. */
    void (*pack_rows)(char *to, const char *from, int64_t from_row, int64_t rows, int64_t row_bytes,
                      int64_t panel_bytes);
    /* Copies dense lines into columns, whose rows it fills up to whole vectors. */
    void (*turn)(char *to, int64_t to_row, const char *from, int64_t from_line, int64_t lines,
                 int64_t length);

    /* For limbs: a's packing and b's, and what a thread does before and after its tiles. */
    sy_packing packings[2];
    int depth_unit;
    void (*pack_limbs)(const sy_pack_job *job, const sy_packing *packing, sy_value_range *range);
    void (*enter)(void), (*leave)(void);
} sy_microkernel;

/* Stands in for the i32 outer product, with the same tiles, on blocks whose values pass
 * its test. */
typedef struct sy_narrow_kernel {
    void (*run)(const sy_tile *tile, int rows, int columns);
    bool (*accepts)(const char *first, int64_t row_stride, int64_t rows, int64_t dense_columns);
} sy_narrow_kernel;

/* One tier's kernels; those for elements are indexed by type. */
typedef struct sy_microkernels {
    const sy_microkernel *outer[SY_F64 + 1], *dot[SY_F64 + 1];
    const sy_microkernel *turning[SY_F64 + 1]; /* the outer product, for a c with dense columns */
    const sy_microkernel *limbs;
} sy_microkernels;

extern const sy_microkernels sy_baseline_kernels, sy_avx2_kernels, sy_avx512_kernels;
extern const sy_microkernel sy_vnni_halves, sy_amx_bytes;
extern const sy_narrow_kernel sy_vnni_narrow;

#endif
