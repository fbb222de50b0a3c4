/* Searching for the direct convolution's cheapest boxes. */
#include "ops/conv/cpu/boxes.h"

#include <math.h>

enum {
    MOST_BYTES = 768 << 10, /* of a job's scratch */
    BYTES_A_TERM = 100,     /* or so many, which leaves the deepest layers a few tiles to a box */
    MOST_DEPTHWISE_BYTES = 256 << 10,
    MOST_DEPTHWISE_SPAN = 32,
    MOST_PIXELS = 384,
    MOST_PIXELS_BY_PLANES = 4096
};

static const double UNFIT = 1e30; /* the cost of each byte, where there are too many */

/* The box that cuts the output into about so many parts: between images if it can, or else between
 * rows, unless the parts would then be uneven. */
static void cut_into(int64_t parts, int lanes, sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    int64_t an_image = sy_divide_up(parts, layer->images);
    int64_t columns = sy_divide_up(layer->out[1], sy_divide_up(an_image, layer->out[0]));
    int64_t unit = job->scheme.goes_by_planes ? lanes : columns < 4 ? 1 : 4;
    int64_t rows = sy_divide_up(layer->out[0], an_image), width = layer->out[1];
    columns = sy_min(sy_round_up(columns, unit), width);
    if (job->scheme.is_depthwise && job->scheme.goes_by_planes && columns > SY_WIDEST_SLIDE * unit)
        columns = SY_WIDEST_SLIDE * unit;
    job->scheme.block = rows * columns;
    if (!job->scheme.is_depthwise && rows > 1 &&
        16 * rows * an_image > 17 * (int64_t)layer->out[0]) {
        job->scheme.block = sy_divide_up(layer->out[0] * width, an_image);
        rows = sy_min(sy_divide_up(job->scheme.block + width - 1, width), layer->out[0]);
    }
    job->scheme.box[0] = (int)sy_divide_up(layer->images, parts);
    job->scheme.box[1] = (int)rows;
    job->scheme.box[2] = (int)columns;
}

/* An input that serves as the patch must stay in the cache as a copy would. */
static int64_t most_pixels(const sy_conv_job *job) {
    if (job->scheme.goes_by_planes && sy_input_serves_as_patch(job))
        return sy_clamp(MOST_BYTES / 8 / (job->layer.channels + 1), SY_WIDEST_LANES,
                        MOST_PIXELS_BY_PLANES);
    return job->scheme.goes_by_planes || job->scheme.is_depthwise ? MOST_PIXELS_BY_PLANES
                                                                  : MOST_PIXELS;
}

/* Finds the largest box that fits, and that gives the threads whole rounds of jobs, and so many
 * more. */
static sy_box_plan fit_box(int64_t room, int more_rounds, int lanes, sy_conv_job *job) {
    int64_t pixels = sy_layer_pixels(&job->layer);
    int64_t sharers =
        sy_max(job->scheme.threads / ((int64_t)job->layer.groups * job->scheme.split), 1);
    int64_t parts = sy_divide_up(pixels, most_pixels(job)) + more_rounds * sharers;
    for (;;) {
        parts = sy_round_up(parts, sharers);
        cut_into(parts, lanes, job);
        sy_box_plan plan = sy_box_plan_of(job, lanes);
        int64_t excess = plan.all * (int64_t)sizeof(float) / sy_max(room, 1);
        if (excess == 0 || parts >= pixels)
            return plan;
        parts = sy_min(parts * sy_min(excess, pixels) + parts / 4 + 1, pixels);
    }
}

/* A 1 x 1 layer sees its images as one row each, if their rows follow each other. */
static void join_rows(sy_conv_job *job) {
    sy_layer *layer = &job->layer;
    const int64_t *input = job->tensors[SY_INPUT].strides,
                  *output = job->tensors[SY_OUTPUT].strides;
    int64_t width = layer->out[1], pixels = layer->out[0] * width;
    if (sy_layer_is_pointwise(layer) && pixels <= INT32_MAX && input[2] == width * input[3] &&
        output[2] == width * output[3]) {
        layer->size[0] = layer->out[0] = 1;
        layer->size[1] = layer->out[1] = (int)pixels;
    }
}

/* Unless its images are empty, or its window spans more pixels than a patch should have. */
static void restate_depthwise(sy_conv_job *job) {
    sy_layer *layer = &job->layer;
    job->scheme.is_depthwise =
        layer->channels == 1 && layer->filters == 1 && layer->size[0] > 0 && layer->size[1] > 0 &&
        sy_max(sy_reach_of(layer, 0, 2), sy_reach_of(layer, 1, 2)) <= MOST_DEPTHWISE_SPAN;
    if (job->scheme.is_depthwise) {
        layer->filters = layer->groups;
        layer->groups = 1;
    }
}

static bool can_slide(const sy_layer *layer) {
    return sy_is_known_window(layer, 0) && sy_is_known_window(layer, 1) &&
           layer->window[0] == layer->window[1] && layer->stride[0] == layer->stride[1];
}

typedef struct search {
    int64_t room, bytes;
    double cost;
    sy_conv_scheme chosen;
} search;

/* Smaller boxes may share the images more evenly. */
static void try_boxes(int lanes, sy_conv_job *job, search *best) {
    for (int more_rounds = 0; more_rounds < (job->scheme.threads > 1 ? 3 : 1); more_rounds++) {
        sy_box_plan plan = fit_box(best->room, more_rounds, lanes, job);
        int64_t bytes = plan.all * (int64_t)sizeof(float);
        double cost =
            bytes <= best->room ? sy_boxes_cost(job, &plan, lanes) : UNFIT * (double)bytes;
        if (cost < best->cost)
            *best = (search){best->room, bytes, cost, job->scheme};
    }
}

int64_t sy_boxes_arrange(int64_t budget, int lanes, sy_conv_job *job) {
    join_rows(job);
    restate_depthwise(job);
    sy_conv_scheme *scheme = &job->scheme;
    int64_t wanted = scheme->is_depthwise
                         ? MOST_DEPTHWISE_BYTES
                         : sy_max(MOST_BYTES, BYTES_A_TERM * sy_layer_depth(&job->layer));
    search best = {sy_min(wanted, budget / scheme->threads), .cost = INFINITY};
    bool has_planes = job->tensors[SY_INPUT].strides[3] == 1 &&
                      job->tensors[SY_OUTPUT].strides[3] == 1 &&
                      (!scheme->is_depthwise || can_slide(&job->layer));
    for (int way = 0; way <= has_planes; way++) {
        scheme->goes_by_planes = way;
        int most =
            (int)sy_min(scheme->threads,
                        sy_divide_up(job->layer.filters, scheme->is_depthwise && way ? 1 : lanes));
        for (scheme->split = 1; scheme->split < most; scheme->split *= 2)
            try_boxes(lanes, job, &best);
        scheme->split = most;
        try_boxes(lanes, job, &best);
    }
    *scheme = best.chosen;
    return best.bytes;
}
