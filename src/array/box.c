/* Frames and boxes. */
#include "array/box.h"

#include "array/view.h"
#include "base/common.h"

sy_frame sy_frame_of(const sy_view *view, int64_t bytes) {
    int64_t size = (int64_t)sy_type_size(view->type), rising[SY_BOX_RANK] = {1};
    int rank = 1;
    for (int64_t least = size;;) {
        int64_t next = INT64_MAX;
        for (int axis = 0; axis < view->rank && bytes > 0; axis++) {
            int64_t pitch = view->shape[axis] > 1 ? sy_abs(view->strides[axis]) * size : 0;
            if (pitch > least && pitch % rising[rank - 1] == 0)
                next = sy_min(next, pitch);
        }
        if (next == INT64_MAX)
            break;
        rising[rank++] = least = next;
    }
    sy_frame frame = {.rank = rank, .bytes = bytes};
    for (int axis = 0; axis < rank; axis++)
        frame.pitch[axis] = rising[rank - 1 - axis];
    return frame;
}

static int64_t radix(const sy_frame *frame, int axis) {
    return sy_divide_up(axis ? frame->pitch[axis - 1] : frame->bytes, frame->pitch[axis]);
}

static int64_t digit(const sy_frame *frame, int axis, int64_t offset) {
    return (axis ? offset % frame->pitch[axis - 1] : offset) / frame->pitch[axis];
}

sy_box sy_frame_whole(const sy_frame *frame) {
    sy_box box = {0};
    for (int axis = 0; axis < SY_BOX_RANK; axis++)
        box.high[axis] = axis < frame->rank ? radix(frame, axis) : 1;
    return box;
}

int sy_frame_tiles(const sy_frame *frame, sy_box tiles[SY_BOX_RANK]) {
    sy_box box = sy_frame_whole(frame);
    int count = 0;
    for (int axis = 0; axis < frame->rank; axis++) {
        int64_t end = box.high[axis] = digit(frame, axis, frame->bytes);
        if (end > 0)
            tiles[count++] = box;
        box.low[axis] = end;
        box.high[axis] = end + 1;
    }
    return count;
}

static sy_box box_of_interval(const sy_frame *frame, int64_t first, int64_t last) {
    sy_box box = sy_frame_whole(frame);
    for (int axis = 0; axis < frame->rank; axis++) {
        box.low[axis] = digit(frame, axis, first);
        box.high[axis] = digit(frame, axis, last) + 1;
        if (box.high[axis] - box.low[axis] > 1)
            break;
    }
    return box;
}

sy_box sy_box_around(const sy_frame *frame, const sy_view *view, int64_t offset) {
    if (sy_view_count(view) == 0)
        return (sy_box){0};
    int64_t size = (int64_t)sy_type_size(view->type);
    sy_reach reach = sy_view_reach(view);
    int64_t first = offset + reach.below;

    /* Each step along one of the view's axes adds that stride's digits, unless one carries. */
    sy_box box = sy_frame_whole(frame);
    for (int axis = 0; axis < frame->rank; axis++) {
        int64_t low = digit(frame, axis, first), high = low + digit(frame, axis, size - 1) + 1;
        for (int i = 0; i < view->rank; i++)
            if (view->shape[i] > 1)
                high += (view->shape[i] - 1) * digit(frame, axis, sy_abs(view->strides[i]) * size);
        if (high > box.high[axis])
            return box_of_interval(frame, first, offset + reach.above - 1);
        box.low[axis] = low;
        box.high[axis] = high;
    }
    return box;
}

sy_walk sy_box_walk(const sy_frame *frame, const sy_box *box, char *to, const char *from) {
    sy_walk walk = {.rank = frame->rank};
    int64_t offset = 0, alignment = 8;
    for (int axis = 0; axis < frame->rank; axis++) {
        int64_t pitch = frame->pitch[axis], count = box->high[axis] - box->low[axis];
        walk.axes[axis] = (sy_walk_axis){count, pitch, from ? pitch : 0};
        offset += box->low[axis] * pitch;
        alignment |= pitch > 1 ? pitch : count;
    }
    walk.to = to + offset;
    walk.from = from ? from + offset : NULL;
    alignment |= (int64_t)((uintptr_t)walk.to | (uintptr_t)walk.from);
    walk.item = alignment % 8 == 0 ? 8 : alignment % 4 == 0 ? 4 : 1;
    sy_walk_axis *last = &walk.axes[walk.rank - 1];
    *last = (sy_walk_axis){last->count / walk.item, walk.item, last->from * walk.item};
    sy_walk_simplify(&walk);
    return walk;
}

int64_t sy_box_bytes(const sy_box *box) {
    int64_t bytes = 1;
    for (int axis = 0; axis < SY_BOX_RANK; axis++)
        bytes *= box->high[axis] - box->low[axis];
    return bytes;
}

bool sy_box_overlaps(const sy_box *a, const sy_box *b) {
    for (int axis = 0; axis < SY_BOX_RANK; axis++)
        if (sy_max(a->low[axis], b->low[axis]) >= sy_min(a->high[axis], b->high[axis]))
            return false;
    return true;
}

bool sy_box_contains(const sy_box *outer, const sy_box *inner) {
    for (int axis = 0; axis < SY_BOX_RANK; axis++)
        if (inner->low[axis] < outer->low[axis] || inner->high[axis] > outer->high[axis])
            return false;
    return true;
}

sy_box sy_box_intersection(const sy_box *a, const sy_box *b) {
    sy_box both;
    for (int axis = 0; axis < SY_BOX_RANK; axis++) {
        both.low[axis] = sy_max(a->low[axis], b->low[axis]);
        both.high[axis] = sy_min(a->high[axis], b->high[axis]);
        if (both.low[axis] >= both.high[axis])
            return (sy_box){0};
    }
    return both;
}

sy_box sy_box_hull(const sy_box *a, const sy_box *b) {
    sy_box hull = *a;
    sy_box_extend(&hull, b, SY_BOX_RANK);
    return hull;
}

int sy_box_subtract(const sy_box *outer, const sy_box *inner, sy_box rest[2 * SY_BOX_RANK]) {
    sy_box left = *outer;
    int count = 0;
    for (int axis = 0; axis < SY_BOX_RANK; axis++) {
        if (left.low[axis] < inner->low[axis]) {
            rest[count] = left;
            rest[count++].high[axis] = left.low[axis] = inner->low[axis];
        }
        if (left.high[axis] > inner->high[axis]) {
            rest[count] = left;
            rest[count++].low[axis] = left.high[axis] = inner->high[axis];
        }
    }
    return count;
}
