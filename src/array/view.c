/* Arithmetic on layouts. */
#include "array/view.h"

#include "base/common.h"

#include <stdio.h>
#include <string.h>

static sy_status check_axes(const sy_view *view, bool has_strides) {
    double count = (double)sy_type_size(view->type), span = count;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t extent = view->shape[axis], start = view->start[axis];
        if (extent < 0)
            return sy_fail(SY_INVALID, "axis %d has the extent %" PRId64, axis, extent);
        if (start < -SY_MAX_BYTES || start > SY_MAX_BYTES)
            return sy_fail(SY_INVALID, "axis %d starts at %" PRId64 ", past 2^56", axis, start);
        double stride = has_strides ? (double)view->strides[axis] : 0;
        count *= (double)sy_max(extent, 1);
        span +=
            (double)sy_type_size(view->type) * (double)sy_max(extent, 1) * __builtin_fabs(stride);
    }
    if (count > (double)SY_MAX_BYTES || span > (double)SY_MAX_BYTES)
        return sy_fail(SY_INVALID, "the shape %s spans more than 2^56 bytes",
                       sy_view_shape_text(view).text);
    return SY_OK;
}

sy_status sy_view_make(const sy_array_desc *desc, sy_view *view) {
    if (sy_type_size(desc->type) == 0)
        return sy_fail(SY_INVALID, "type is %d, which is not an sy_type", (int)desc->type);
    if (desc->shape.rank < 0 || desc->shape.rank > SY_MAX_RANK)
        return sy_fail(SY_INVALID, "the rank is %d, not 0 to %d", desc->shape.rank, SY_MAX_RANK);
    *view = (sy_view){.type = desc->type, .rank = desc->shape.rank};
    for (int axis = 0; axis < view->rank; axis++) {
        view->shape[axis] = desc->shape.extent[axis];
        view->strides[axis] = desc->strides ? desc->strides[axis] : 0;
        view->start[axis] = desc->start[axis];
    }
    SY_TRY(check_axes(view, desc->strides));
    int64_t stride = 1;
    for (int axis = view->rank - 1; axis >= 0 && !desc->strides; axis--) {
        view->strides[axis] = stride;
        stride *= sy_max(view->shape[axis], 1);
    }
    return SY_OK;
}

int64_t sy_view_count(const sy_view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->shape[axis];
    return count;
}

sy_reach sy_view_reach(const sy_view *view) {
    if (sy_view_count(view) == 0)
        return (sy_reach){0, 0};
    int64_t size = (int64_t)sy_type_size(view->type);
    sy_reach reach = {0, size};
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t length = (view->shape[axis] - 1) * view->strides[axis] * size;
        reach.below += sy_min(length, 0);
        reach.above += sy_max(length, 0);
    }
    return reach;
}

sy_walk sy_view_walk(const sy_view *to, const sy_view *from) {
    int item = (int)sy_type_size(to->type);
    sy_walk walk = {
        .to = to->data, .from = from ? from->data : NULL, .item = item, .rank = to->rank};
    for (int axis = 0; axis < to->rank; axis++)
        walk.axes[axis] = (sy_walk_axis){to->shape[axis], to->strides[axis] * item,
                                         from && from->rank ? from->strides[axis] * item : 0};
    sy_walk_simplify(&walk);
    return walk;
}

sy_shape_text sy_view_shape_text(const sy_view *view) {
    sy_shape_text shape = {"a scalar"};
    size_t used = 0;
    for (int axis = 0; axis < view->rank; axis++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 axis ? " x " : "", view->shape[axis]);
    return shape;
}

sy_status sy_view_check_shape(const sy_view *view, const char *argument, const sy_view *wanted) {
    if (view->rank != wanted->rank ||
        memcmp(view->shape, wanted->shape, (size_t)view->rank * sizeof *view->shape) != 0)
        return sy_fail(SY_INVALID, "%s is %s, but must be %s", argument,
                       sy_view_shape_text(view).text, sy_view_shape_text(wanted).text);
    return SY_OK;
}
