/* A rough count of what a choice of boxes costs, in multiply-adds of a vector. */
#include "ops/conv/cpu/boxes.h"

enum {
    CACHED_WEIGHTS = 1 << 18 /* that stay in the second-level cache from job to job */
};

static double depthwise_cost(const sy_conv_job *job, const sy_box_plan *plan, int64_t filters,
                             int lanes) {
    const int *box = job->scheme.box;
    double patch = (double)plan->phase / lanes, outputs = (double)box[1] * box[2];
    double each = (double)sy_layer_depth(&job->layer) + 3;
    if (job->scheme.goes_by_planes) {
        int64_t rows = sy_divide_up(plan->axes[0].length, job->layer.stride[0]);
        each += job->layer.stride[0] == 2 ? 4 * job->layer.window[0] : 0;
        return (double)(box[0] * filters * sy_divide_up(box[2], lanes)) *
               (30 + each * (double)rows);
    }
    double turning = 11 * (patch + (plan->has_sums ? outputs : 0));
    return (double)(box[0] * sy_divide_up(filters, lanes)) *
           (150 + turning + each * box[1] * (box[2] + 3));
}

static double direct_cost(const sy_conv_job *job, const sy_box_plan *plan, int64_t filters,
                          int lanes) {
    const sy_layer *layer = &job->layer;
    const int *box = job->scheme.box;
    int64_t pixels = box[0] * job->scheme.block, vectors = sy_divide_up(filters, lanes);
    double depth = (double)sy_layer_depth(layer), sums = (double)(pixels * vectors);
    double each = depth * (vectors == 1 ? 1.3 : 1) + (plan->has_sums ? 12 : 3);
    if (job->scheme.goes_by_planes) {
        int64_t in_line =
            sy_divide_up(job->scheme.block + (box[1] - 1) * (plan->strides[2] - box[2]), lanes);
        sums = (double)(filters * box[0] * sy_min(in_line, box[1] * sy_divide_up(box[2], lanes)));
        each = depth * (sums <= (double)filters ? 1.3 : 1) + 5;
    }
    double rows =
        plan->is_copied && !plan->is_by_pixels
            ? (double)(plan->axes[0].phases * plan->axes[1].phases * plan->axes[0].length) *
                  box[0] * layer->channels
            : 0;
    double copying = 8 * (double)(plan->all - plan->patch) / lanes + 10 * rows;
    double fetching = (depth * (double)filters > CACHED_WEIGHTS ? 16 : 4) * depth * (double)vectors;
    return sums * each + copying + fetching;
}

/* The output's cache lines that a job shares with another thread's. Prefetchers run on past the
 * end of a job's part of a plane, and past its last image, and so take some more. */
static int64_t shared_lines(const sy_conv_job *job, const sy_box_plan *plan, int64_t filters) {
    const sy_conv_scheme *scheme = &job->scheme;
    const int64_t *strides = job->tensors[SY_OUTPUT].strides;
    if (strides[1] == 1)
        return filters < job->layer.filters && strides[3] % SY_WIDEST_LANES
                   ? scheme->box[0] * scheme->block
                   : 0;
    bool shares_planes = plan->boxes[1] * plan->boxes[2] > 1;
    bool runs_into_images =
        scheme->goes_by_planes && !scheme->is_depthwise && plan->boxes[0] > 1 && scheme->box[0] > 2;
    return (shares_planes || runs_into_images) && scheme->threads > 1 ? 3 * filters : 0;
}

double sy_boxes_cost(const sy_conv_job *job, const sy_box_plan *plan, int lanes) {
    int64_t all = job->layer.filters, filters = sy_min(sy_box_filters(job, lanes), all);
    int64_t jobs = job->layer.groups * plan->boxes[0] * plan->boxes[1] * plan->boxes[2] *
                   sy_divide_up(all, filters);
    int64_t visits = plan->has_sums ? 1 : sy_divide_up(sy_layer_depth(&job->layer), SY_SLAB_DEPTH);
    return (double)sy_divide_up(jobs, job->scheme.threads) *
           (500 + 60 * (double)(visits * shared_lines(job, plan, filters)) +
            (job->scheme.is_depthwise ? depthwise_cost : direct_cost)(job, plan, filters, lanes));
}
