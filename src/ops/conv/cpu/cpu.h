/* The convolution on the CPU: what its schedule and its kernels share. Vectors run along the
 * channels, whatever the arrays' layout, except in planes.inc. */
#ifndef SY_OPS_CONV_CPU_CPU_H
#define SY_OPS_CONV_CPU_CPU_H

#include "ops/conv/conv.h"
#include "ops/matmul/cpu/driver.h"

#define SY_WIDEST_LANES 16
#define SY_FEW_TILES 4

typedef struct sy_stretch {
    int64_t begin, end;
} sy_stretch;

/* A step, with its arrays' first elements. Prepared filters are in panels of the microkernel's
 * width: [group][panel][point][depth][filter], where the direct form has one point. */
typedef struct sy_conv_work {
    const sy_conv_job *job;
    const sy_layer *layer;
    const sy_microkernel *product;
    const struct sy_conv_kernels *kernels;
    float *arrays[SY_CONV_ARRAYS];
    int64_t panels, depth, points;
} sy_conv_work;

/* Some of one group's tiles or pixels, and some of its panels. */
typedef struct sy_conv_share {
    int group;
    sy_stretch places, panels;
} sy_conv_share;

/* Transformed tiles and their products are [tile][point][channel]. Each pitch is an odd number of
 * cache lines, and a tile's last line says whether it is swamped. */
static inline int64_t sy_point_pitch(int64_t channels) {
    return (sy_divide_up(channels, SY_WIDEST_LANES) | 1) * SY_WIDEST_LANES;
}

static inline int64_t sy_tile_pitch(int64_t channels) {
    return SY_POINTS * sy_point_pitch(channels) + SY_WIDEST_LANES;
}

/* The pixels that the windows of some outputs in a row span. */
static inline int64_t sy_span_of_outputs(const sy_layer *layer, int64_t outputs) {
    return (sy_min(outputs, layer->out[1]) - 1) * layer->stride[1] +
           (int64_t)(layer->window[1] - 1) * layer->dilation[1] + 1;
}

/* A direct job's scratch, in elements: its windows, their sums, and a ring of input rows. */
typedef struct sy_direct_scratch {
    int64_t window_pitch, sums, rows, row_pitch, all;
} sy_direct_scratch;

static inline sy_direct_scratch sy_direct_scratch_of(const sy_layer *layer, int64_t pixels,
                                                     int64_t columns) {
    sy_direct_scratch own = {sy_point_pitch(sy_layer_depth(layer) + SY_WIDEST_LANES)};
    own.sums = pixels * own.window_pitch;
    own.rows = own.sums + pixels * columns;
    own.row_pitch =
        sy_point_pitch(sy_min(sy_span_of_outputs(layer, pixels), layer->size[1]) * layer->channels +
                       SY_WIDEST_LANES);
    own.all = own.rows + layer->window[0] * own.row_pitch;
    return own;
}

static inline int64_t sy_direct_elements(const sy_conv_job *job, int64_t pixels, int64_t columns) {
    return job->scheme.goes_by_planes ? sy_layer_depth(&job->layer) * (columns + SY_WIDEST_LANES)
                                      : sy_direct_scratch_of(&job->layer, pixels, columns).all;
}

/* A depthwise job takes rows in pieces of this many outputs. Its scratch has their sums, the
 * filters and a ring of input rows. */
#define SY_DEPTHWISE_PIECE 128
#define SY_DEPTHWISE_ROWS 64 /* at a time, by planes */

static inline int64_t sy_depthwise_row(const sy_layer *layer) {
    return sy_span_of_outputs(layer, SY_DEPTHWISE_PIECE);
}

static inline int64_t sy_depthwise_scratch(const sy_layer *layer) {
    int64_t vectors =
        SY_DEPTHWISE_PIECE + layer->window[0] * (layer->window[1] + sy_depthwise_row(layer) + 1);
    return sy_max(SY_WIDEST_LANES * vectors,
                  (SY_DEPTHWISE_ROWS + 3) * (SY_DEPTHWISE_PIECE + 2 * SY_WIDEST_LANES));
}

/* One tier's kernels. tiles and products point at those of the share's first tile and panel. */
typedef struct sy_conv_kernels {
    int lanes;
    void (*prepare_filters)(const sy_conv_work *work, int group, int64_t panel,
                            sy_stretch channels);
    void (*transform_input)(const sy_conv_work *work, const sy_conv_share *share, float *tiles);
    void (*transform_output)(const sy_conv_work *work, const sy_conv_share *share,
                             const float *tiles, const float *products, int64_t product_channels);
    /* All the products of some vectors of filters, from those of the group's first tile. */
    void (*multiply_few)(const sy_conv_work *work, int group, sy_stretch vectors,
                         const float *tiles, float *products);
    /* These two are by whether the scheme goes by planes. */
    void (*direct[2])(const sy_conv_work *work, const sy_conv_share *share, float *scratch);
    /* Some of one image's rows, for the channels from first. */
    void (*depthwise[2])(const sy_conv_work *work, int64_t image, int first, sy_stretch rows,
                         float *scratch);
} sy_conv_kernels;

extern const sy_conv_kernels sy_conv_baseline_kernels, sy_conv_avx2_kernels, sy_conv_avx512_kernels;

/* product.c: rows of a times one point of a panel of the prepared filters. Pitches are in elements.
 */
void sy_conv_multiply(const sy_conv_work *work, int group, int64_t panel, int64_t point,
                      const float *a, int64_t a_pitch, int64_t rows, float *c, int64_t c_pitch);

/* The reverse: a panel's filters, as rows, times some pixels at each depth. */
void sy_conv_multiply_planes(const sy_conv_work *work, int group, int64_t panel, const float *b,
                             int64_t b_pitch, int64_t pixels, float *c, int64_t c_pitch);

static inline float *sy_panel_at(const sy_conv_work *work, int group, int64_t panel,
                                 int64_t point) {
    return work->arrays[SY_FORM] + ((group * work->panels + panel) * work->points + point) *
                                       work->depth * work->product->columns;
}

#endif
