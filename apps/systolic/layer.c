/* A layer as a matrix product, and that product on an array. */
#include "systolic/systolic.h"

#include "base/common.h"
#include "base/status.h"
#include "systolic/checked.h"

#include <strings.h>

const char *const systolic_dataflow_names[DATAFLOWS] = {"os", "ws", "is"};

bool systolic_find_dataflow(const char *name, systolic_dataflow *dataflow) {
    for (systolic_dataflow each = 0; each < DATAFLOWS; each++)
        if (strcasecmp(name, systolic_dataflow_names[each]) == 0) {
            *dataflow = each;
            return true;
        }
    return false;
}

systolic_shape systolic_product_shape(int64_t m, int64_t n, int64_t k) {
    return (systolic_shape){1, {m, k}, {1, k}, {1, 1}, 1, n};
}

sy_status systolic_layer_make(const systolic_shape *shape, systolic_layer *layer) {
    *layer = (systolic_layer){.shape = *shape, .n = shape->filters};
    int64_t used[2];
    for (int axis = 0; axis < 2; axis++) {
        int64_t side = shape->side[axis], window = shape->window[axis],
                stride = shape->stride[axis];
        if (side - window <= -stride)
            return sy_fail(SY_INVALID,
                           "the filter's %s is %" PRId64 ", but the input's only %" PRId64,
                           axis ? "width" : "height", window, side);
        /* A last window that reaches past the input counts too. */
        int64_t steps = parts_of(sy_max(side - window, 0), stride);
        int64_t left = steps ? side - (steps - 1) * stride - stride : side;
        layer->outputs[axis] = steps + 1;
        used[axis] = steps * sy_min(stride, window) + sy_clamp(left, 0, window);
    }
    bool overflows = false;
    int64_t row = times(&overflows, used[1], shape->channels);
    layer->band = times(&overflows, row, sy_min(used[0], shape->window[0]));
    layer->inputs = times(&overflows, times(&overflows, row, used[0]), shape->images);
    layer->m =
        times(&overflows, times(&overflows, layer->outputs[0], layer->outputs[1]), shape->images);
    layer->k =
        times(&overflows, times(&overflows, shape->window[0], shape->window[1]), shape->channels);
    layer->macs = times(&overflows, times(&overflows, layer->m, layer->n), layer->k);
    return overflows ? sy_fail(SY_INVALID, "its multiply-accumulates overflow 64 bits") : SY_OK;
}

systolic_mapping systolic_map(const systolic_design *design, int64_t m, int64_t n, int64_t k) {
    systolic_mapping made =
        design->dataflow == OUTPUT_STATIONARY   ? (systolic_mapping){IFMAP, FILTER, m, n, k}
        : design->dataflow == WEIGHT_STATIONARY ? (systolic_mapping){IFMAP, FILTER, k, n, m}
                                                : (systolic_mapping){FILTER, IFMAP, k, m, n};
    made.row_folds = parts_of(made.rows, design->rows);
    made.column_folds = parts_of(made.columns, design->columns);
    made.loading = design->dataflow == OUTPUT_STATIONARY ? 0 : design->rows;
    return made;
}
