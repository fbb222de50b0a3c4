/* The direct convolution's jobs on the CPU. Each makes a box of outputs, for some filters, from a
 * padded copy of the input that they see: the patch. Every term of a sum is then at one distance
 * from its output's place in the patch, whatever the layout, stride and dilation. */
#ifndef SY_OPS_CONV_CPU_BOXES_H
#define SY_OPS_CONV_CPU_BOXES_H

#include "ops/conv/conv.h"

/* A tile of sums has up to so many vectors, for each of up to so many pixels or filters. */
#define SY_TILE_VECTORS(lanes) ((lanes) == SY_WIDEST_LANES ? 4 : 3)
#define SY_TILE_ROWS(lanes) ((lanes) == SY_WIDEST_LANES ? 8 : 4)
#define SY_WIDEST_LANES 16
#define SY_SLAB_DEPTH 256  /* the most terms that are summed in one go */
#define SY_WIDEST_SLIDE 32 /* vectors in a row of a depthwise box by planes */

/* An odd number of cache lines, so that what lies so far apart falls into different sets. */
static inline int64_t sy_odd_pitch(int64_t elements) {
    return (sy_divide_up(elements, SY_WIDEST_LANES) | 1) * SY_WIDEST_LANES;
}

/* A patch's rows or columns come in phases. Each has every stride-th one of the input's, from where
 * one of the first taps lies. Later taps take the phases in turn, each round shift further in. */
typedef struct sy_patch_axis {
    int64_t phases, shift, length;
} sy_patch_axis;

/* An output pixel, or by planes a vector of them: its places in the patch and in the output, and
 * which lanes are kept. */
typedef struct sy_spot {
    const float *from;
    float *to;
    uint8_t lanes[SY_WIDEST_LANES];
    int count;
    bool has_gaps;
} sy_spot;

/* What follows from a box's size. All is in elements. */
typedef struct sy_box_plan {
    int64_t boxes[3]; /* along the images, the rows and the columns */
    sy_patch_axis axes[2];
    bool is_copied;    /* or else the input serves as the patch */
    bool is_by_pixels; /* whether a copy has its channels dense, or its rows */
    bool has_sums; /* in the scratch, to be turned into an output whose channels are not dense */
    int64_t strides[4]; /* from an image, channel, row or column to the next, within a phase */
    int64_t phase;
    int64_t spots, sums, patch, all; /* places in a job's scratch, after the terms' distances */
} sy_box_plan;

/* box_plan.c */
sy_box_plan sy_box_plan_of(const sy_conv_job *job, int lanes);
bool sy_input_serves_as_patch(const sy_conv_job *job);

/* The input's rows or columns that so many outputs span. */
static inline int64_t sy_reach_of(const sy_layer *layer, int axis, int64_t outputs) {
    return (outputs - 1) * layer->stride[axis] +
           (int64_t)(layer->window[axis] - 1) * layer->dilation[axis] + 1;
}

/* box_cost.c: for the threads to get through all jobs. */
double sy_boxes_cost(const sy_conv_job *job, const sy_box_plan *plan, int lanes);

/* boxes.c: chooses the box, the parts of the filters, and which way the vectors run. Returns the
 * bytes of a job's scratch. It may restate the layer: a depthwise one becomes one group, of filters
 * that each have a channel of their own. */
int64_t sy_boxes_arrange(int64_t budget, int lanes, sy_conv_job *job);

/* Whether the depthwise kernels know the window along an axis. */
static inline bool sy_is_known_window(const sy_layer *layer, int axis) {
    return (layer->window[axis] == 3 || layer->window[axis] == 5) && layer->stride[axis] <= 2 &&
           layer->dilation[axis] == 1;
}

/* The filters in a job's part. */
static inline int64_t sy_box_filters(const sy_conv_job *job, int lanes) {
    const sy_conv_scheme *scheme = &job->scheme;
    return sy_round_up(sy_divide_up(job->layer.filters, scheme->split),
                       !scheme->goes_by_planes ? lanes
                       : scheme->is_depthwise  ? 1
                                               : SY_TILE_ROWS(lanes));
}

#endif
