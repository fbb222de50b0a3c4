/* Views of arrays: slices, selections and permutations. */
#include "array/array.h"

/* A view in the making. */
typedef struct draft {
    sy_view view;
    int64_t offset;
} draft;

static sy_status begin(const sy_array *array, draft *made) {
    if (!array)
        return sy_fail_null("the array");
    *made = (draft){array->view, array->offset};
    return sy_runtime_check(array->storage->runtime);
}

static sy_array *finish(const char *call, sy_status status, const sy_array *array,
                        const draft *made) {
    sy_array *view = NULL;
    if (status == SY_OK)
        status = sy_array_on(array->storage, &made->view, made->offset, &view);
    if (status == SY_OK)
        atomic_fetch_add(&array->storage->handles, 1);
    return sy_constructed(call, status, view);
}

/* first and end are counted from 0. */
static void narrow(draft *made, int axis, int64_t first, int64_t end, int64_t step) {
    sy_view *view = &made->view;
    int64_t count = sy_divide_up(end - first, sy_abs(step));
    if (count > 0)
        made->offset +=
            (step > 0 ? first : end - 1) * view->strides[axis] * (int64_t)sy_type_size(view->type);
    view->shape[axis] = count;
    view->strides[axis] *= count > 1 ? step : 1;
    view->start[axis] = 0;
}

sy_status sy_array_part(const sy_array *whole, int axis, int64_t first, int64_t end,
                        sy_array **array) {
    draft made = {whole->view, whole->offset};
    narrow(&made, axis, first, end, 1);
    return sy_array_on(whole->storage, &made.view, made.offset, array);
}

static sy_status slice(const sy_array *array, const sy_spans *spans, draft *made) {
    SY_TRY(begin(array, made));
    if (spans->count < 0 || spans->count > array->view.rank)
        return sy_fail(SY_INVALID, "there are %d spans for an array of rank %d", spans->count,
                       array->view.rank);
    for (int axis = 0; axis < spans->count; axis++) {
        sy_span span = spans->span[axis];
        int64_t low = array->view.start[axis], high = low + array->view.shape[axis];
        int64_t first = span.begin == SY_FIRST ? low : span.begin;
        int64_t end = span.end == SY_END ? high : span.end;
        if (first < low || first > end || end > high)
            return sy_fail(SY_INVALID,
                           "[%" PRId64 ", %" PRId64 ") is not a span of axis %d, which is [%" PRId64
                           ", %" PRId64 ")",
                           first, end, axis, low, high);
        int64_t step = span.step ? sy_clamp(span.step, -SY_MAX_BYTES, SY_MAX_BYTES) : 1;
        narrow(made, axis, first - low, end - low, step);
    }
    return SY_OK;
}

sy_array *sy_array_slice(const sy_array *array, sy_spans spans) {
    draft made;
    return finish("array_slice", slice(array, &spans, &made), array, &made);
}

/* Axis i becomes the array's axis axes[i]. */
static void rearrange(draft *made, const int *axes, int rank) {
    sy_view old = made->view;
    made->view = (sy_view){.type = old.type, .rank = rank};
    for (int i = 0; i < rank; i++) {
        made->view.shape[i] = old.shape[axes[i]];
        made->view.strides[i] = old.strides[axes[i]];
        made->view.start[i] = old.start[axes[i]];
    }
}

static sy_status select_index(const sy_array *array, int axis, int64_t index, draft *made) {
    SY_TRY(begin(array, made));
    const sy_view *view = &array->view;
    if (axis < 0 || axis >= view->rank)
        return sy_fail(SY_INVALID, "axis is %d, in an array of rank %d", axis, view->rank);
    int64_t low = view->start[axis], high = low + view->shape[axis];
    if (index < low || index >= high)
        return sy_fail(SY_INVALID,
                       "index is %" PRId64 ", but axis %d is [%" PRId64 ", %" PRId64 ")", index,
                       axis, low, high);
    narrow(made, axis, index - low, index - low + 1, 1);
    int others[SY_MAX_RANK] = {0};
    for (int i = 0; i < view->rank - 1; i++)
        others[i] = i + (i >= axis);
    rearrange(made, others, view->rank - 1);
    return SY_OK;
}

sy_array *sy_array_select(const sy_array *array, int axis, int64_t index) {
    draft made;
    return finish("array_select", select_index(array, axis, index, &made), array, &made);
}

static sy_status permute(const sy_array *array, const int *axes, draft *made) {
    SY_TRY(begin(array, made));
    if (!axes)
        return sy_fail(SY_INVALID, "axes is NULL");
    int rank = array->view.rank;
    unsigned seen = 0;
    for (int i = 0; i < rank; i++) {
        if (axes[i] < 0 || axes[i] >= rank || seen >> axes[i] & 1)
            return sy_fail(SY_INVALID, "axes[%d] is %d, but each of 0 to %d must appear once", i,
                           axes[i], rank - 1);
        seen |= 1U << axes[i];
    }
    rearrange(made, axes, rank);
    return SY_OK;
}

sy_array *sy_array_permute(const sy_array *array, const int *axes) {
    draft made;
    return finish("array_permute", permute(array, axes, &made), array, &made);
}

static sy_status transpose(const sy_array *array, draft *made) {
    SY_TRY(begin(array, made));
    int rank = array->view.rank, axes[SY_MAX_RANK] = {0, 1, 2, 3, 4, 5};
    if (rank < 2)
        return sy_fail(SY_INVALID, "the array has rank %d, and needs two axes", rank);
    axes[rank - 2] = rank - 1;
    axes[rank - 1] = rank - 2;
    rearrange(made, axes, rank);
    return SY_OK;
}

sy_array *sy_array_transpose(const sy_array *array) {
    draft made;
    return finish("array_transpose", transpose(array, &made), array, &made);
}
