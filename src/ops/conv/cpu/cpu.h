/* The convolution on the CPU: what its schedule and its kernels share. */
#ifndef SY_OPS_CONV_CPU_CPU_H
#define SY_OPS_CONV_CPU_CPU_H

#include "ops/conv/cpu/boxes.h"
#include "ops/matmul/cpu/driver.h"

#define SY_FEW_TILES 4

typedef struct sy_stretch {
    int64_t begin, end;
} sy_stretch;

/* A block's transformed tiles, or their products, are [point][tile][channel]. Each pitch is an odd
 * number of cache lines. After the tiles' points comes one more, whose first float says whether the
 * tile is swamped. */
typedef struct sy_pitches {
    int64_t tile, point, block;
} sy_pitches;

/* A step, with its arrays' first elements. Transformed filters are in panels of the microkernel's
 * width: [group][panel][point][channel][filter]. Plain ones are
 * [group][vector][channel][tap][filter]. */
typedef struct sy_conv_work {
    const sy_conv_job *job;
    const sy_layer *layer;
    const sy_microkernel *product;
    const struct sy_conv_kernels *kernels;
    float *arrays[SY_CONV_ARRAYS];
    int64_t panels, depth;
    sy_pitches tiles, products; /* of Winograd */
    sy_box_plan plan;           /* of a direct layer */
} sy_conv_work;

/* Some of one group's tiles, and some of its panels. */
typedef struct sy_conv_share {
    int group;
    sy_stretch places, panels;
} sy_conv_share;

/* A job: one of a group's boxes, for some filters. */
typedef void sy_box_kernel(const sy_conv_work *work, int group, int64_t box, sy_stretch filters,
                           float *scratch);

/* One tier's kernels. tiles and products point at those of the share's first tile and panel. */
typedef struct sy_conv_kernels {
    int lanes;
    void (*prepare_filters)(const sy_conv_work *work, int group, int64_t panel,
                            sy_stretch channels);
    void (*transform_input)(const sy_conv_work *work, const sy_conv_share *share, float *tiles);
    void (*transform_output)(const sy_conv_work *work, const sy_conv_share *share,
                             const float *tiles, const float *products);
    /* All the products of some vectors of filters, from those of the group's first tile. */
    void (*multiply_few)(const sy_conv_work *work, int group, sy_stretch vectors,
                         const float *tiles, float *products);
    sy_box_kernel *direct, *depthwise[2]; /* by whether the scheme goes by planes */
} sy_conv_kernels;

extern const sy_conv_kernels sy_conv_baseline_kernels, sy_conv_avx2_kernels, sy_conv_avx512_kernels;

/* product.c: one point of some tiles, times that of a panel of the prepared filters. */
void sy_conv_multiply(const sy_conv_work *work, int group, int64_t panel, int64_t point,
                      int64_t rows, const float *tiles, float *products);

static inline float *sy_panel_at(const sy_conv_work *work, int group, int64_t panel,
                                 int64_t point) {
    return work->arrays[SY_FORM] + ((group * work->panels + panel) * SY_POINTS + point) *
                                       work->depth * work->product->columns;
}

#endif
