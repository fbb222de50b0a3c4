/* Laying out a box's patch and the rest of its scratch. */
#include "ops/conv/cpu/boxes.h"

enum {
    LARGEST_PLANE = 400, /* that vectors along the filters read where it lies */
    FEW_FILTERS = 128
};

/* Taps that are far apart beside the outputs each get a phase. */
static sy_patch_axis axis_of(const sy_layer *layer, int axis, int64_t outputs) {
    int window = layer->window[axis], stride = layer->stride[axis], apart = layer->dilation[axis];
    int period = 1;
    while (period < window && period * apart % stride != 0)
        period++;
    int shift = period * apart / stride;
    if (period == window || shift >= outputs)
        return (sy_patch_axis){window, 0, outputs};
    return (sy_patch_axis){period, shift, outputs + (int64_t)((window - 1) / period) * shift};
}

/* Planes that lie a power of two apart would crowd into a few of the caches' sets. By planes, a
 * copy is aligned, which repays it for many filters. */
bool sy_input_serves_as_patch(const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    int64_t plane = sy_abs(job->tensors[SY_INPUT].strides[1]);
    if (job->scheme.goes_by_planes)
        return sy_layer_is_pointwise(layer) && layer->out[0] == 1 &&
               layer->out[1] >= SY_WIDEST_LANES && layer->filters <= FEW_FILTERS &&
               plane % 512 != 0;
    return layer->padding[0] == 0 && layer->padding[1] == 0 &&
           (plane == 1 || (plane <= LARGEST_PLANE && plane % 64 != 0));
}

static void lay_out_patch(const sy_conv_job *job, sy_box_plan *plan) {
    int64_t channels = job->layer.channels, images = job->scheme.box[0];
    int64_t *strides = plan->strides;
    strides[3] = !plan->is_by_pixels ? 1 : channels % 64 ? channels : sy_odd_pitch(channels);
    strides[2] = plan->axes[1].length * strides[3];
    strides[0] = sy_round_up(plan->axes[0].length * strides[2],
                             job->scheme.goes_by_planes ? SY_WIDEST_LANES : 1);
    strides[1] = plan->is_by_pixels ? 1 : sy_odd_pitch(images * strides[0]);
    plan->phase = plan->is_by_pixels ? sy_odd_pitch(images * strides[0]) : channels * strides[1];
}

static int64_t elements_for(int64_t count, int64_t size) {
    return sy_round_up(count * size, SY_CACHE_LINE) / (int64_t)sizeof(float);
}

/* Any patch is of one image, and of one vector of channels. The biases come first. */
static sy_box_plan plan_depthwise(const sy_conv_job *job, int lanes, sy_box_plan plan) {
    const int *box = job->scheme.box;
    for (int axis = 0; axis < 2; axis++)
        plan.axes[axis].length = sy_reach_of(&job->layer, axis, box[1 + axis]);
    plan.is_copied = !job->scheme.goes_by_planes && job->tensors[SY_INPUT].strides[1] != 1;
    plan.phase = plan.is_copied ? plan.axes[0].length * plan.axes[1].length * lanes : 0;
    plan.sums = sy_round_up(sy_box_filters(job, lanes), SY_WIDEST_LANES);
    plan.patch = plan.sums + (plan.has_sums ? (int64_t)box[1] * box[2] * SY_WIDEST_LANES : 0);
    plan.all = plan.patch + sy_round_up(plan.phase, SY_WIDEST_LANES);
    return plan;
}

sy_box_plan sy_box_plan_of(const sy_conv_job *job, int lanes) {
    const sy_layer *layer = &job->layer;
    const int *box = job->scheme.box;
    const int64_t *input = job->tensors[SY_INPUT].strides;
    sy_box_plan plan = {
        {sy_divide_up(layer->images, box[0]),
         sy_divide_up((int64_t)layer->out[0] * box[2], job->scheme.block),
         sy_divide_up(layer->out[1], box[2])},
        .is_copied = !sy_input_serves_as_patch(job),
        input[1] == 1 && input[3] != 1,
        !job->scheme.goes_by_planes && job->tensors[SY_OUTPUT].strides[1] != 1,
        {input[0], input[1], input[2] * layer->stride[0], input[3] * layer->stride[1]},
        .spots = elements_for(sy_layer_depth(layer), sizeof(int64_t))};
    if (job->scheme.is_depthwise)
        return plan_depthwise(job, lanes, plan);
    for (int axis = 0; axis < 2; axis++)
        plan.axes[axis] = axis_of(layer, axis, box[1 + axis]);
    if (plan.is_copied)
        lay_out_patch(job, &plan);
    bool by_planes = job->scheme.goes_by_planes;
    int64_t spots = (int64_t)box[0] * box[1] * sy_divide_up(box[2], by_planes ? lanes : 1);
    plan.sums = plan.spots + elements_for(spots, sizeof(sy_spot));
    plan.patch = plan.sums + (plan.has_sums ? spots * SY_TILE_VECTORS(lanes) * SY_WIDEST_LANES : 0);
    plan.all =
        plan.patch + plan.axes[0].phases * plan.axes[1].phases * plan.phase + 2 * SY_WIDEST_LANES;
    return plan;
}
