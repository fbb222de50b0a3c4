/* Random views, and plain loops over their elements. */
#include "views.h"

int64_t count_elements(const sy_view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->shape[axis];
    return count;
}

int64_t offset_of(const sy_view *view, int64_t index) {
    int64_t offset = 0;
    for (int axis = view->rank - 1; axis >= 0; index /= view->shape[axis--])
        offset += index % view->shape[axis] * view->strides[axis];
    return offset;
}

twin random_slice(twin whole, const int64_t *shape, bool with_steps) {
    sy_view *view = &whole.model;
    sy_spans spans = {view->rank, {{0}}};
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t extent = view->shape[axis], count = shape       ? shape[axis]
                                                    : one_in(3) ? extent
                                                                : random_in(1, extent);
        int64_t step = with_steps && count > 1 ? random_in(1, (extent - 1) / (count - 1)) : 1;
        int64_t length = (count - 1) * step + 1, first = random_in(0, extent - length);
        bool backwards = one_in(5);
        spans.span[axis] = (sy_span){first, first + length, backwards ? -step : step};
        view->data = (char *)view->data + (backwards ? first + length - 1 : first) *
                                              view->strides[axis] *
                                              (int64_t)sy_type_size(view->type);
        view->shape[axis] = count;
        view->strides[axis] *= spans.span[axis].step;
    }
    return (twin){keep(sy_array_slice(whole.array, spans)), *view};
}

twin random_permutation(twin whole) {
    int axes[SY_MAX_RANK] = {0};
    for (int i = 0; i < whole.model.rank; i++) {
        int other = (int)random_in(0, i);
        axes[i] = axes[other];
        axes[other] = i;
    }
    twin turned = {keep(sy_array_permute(whole.array, axes)), whole.model};
    for (int i = 0; i < whole.model.rank; i++) {
        turned.model.shape[i] = whole.model.shape[axes[i]];
        turned.model.strides[i] = whole.model.strides[axes[i]];
    }
    return turned;
}
