/* Boxes: sets of a storage's bytes that can be intersected and subtracted exactly.
 *
 * A storage's frame reads each byte offset as coordinates, taking the strides of its first array as
 * a mixed radix. Slices, selections and transposes of that array are then boxes. Any other view,
 * such as every second element, is stood for by the box around it. */
#ifndef SY_ARRAY_BOX_H
#define SY_ARRAY_BOX_H

#include "base/walk.h"

#include <systole/array.h>

#define SY_BOX_RANK SY_WALK_RANK

typedef struct sy_frame {
    int rank;
    int64_t pitch[SY_BOX_RANK]; /* bytes; each divides the one before, and the last is 1 */
    int64_t bytes;
} sy_frame;

/* Axes past the frame's rank run from 0 to 1. All zeros is an empty box. */
typedef struct sy_box {
    int64_t low[SY_BOX_RANK], high[SY_BOX_RANK];
} sy_box;

sy_frame sy_frame_of(const sy_view *view, int64_t bytes);

/* Disjoint boxes that together are just the frame's bytes. Returns their number. */
int sy_frame_tiles(const sy_frame *frame, sy_box tiles[SY_BOX_RANK]);
sy_box sy_frame_whole(const sy_frame *frame);

/* The box around a view whose first element is at offset. */
sy_box sy_box_around(const sy_frame *frame, const sy_view *view, int64_t offset);

/* A walk between the same bytes of two copies of a storage. With a NULL from, it stores zeros. */
sy_walk sy_box_walk(const sy_frame *frame, const sy_box *box, char *to, const char *from);

int64_t sy_box_bytes(const sy_box *box);
bool sy_box_overlaps(const sy_box *a, const sy_box *b);
bool sy_box_contains(const sy_box *outer, const sy_box *inner);
sy_box sy_box_intersection(const sy_box *a, const sy_box *b);
sy_box sy_box_hull(const sy_box *a, const sy_box *b);

/* Disjoint boxes that make up outer without inner, which it contains. Returns their number. */
int sy_box_subtract(const sy_box *outer, const sy_box *inner, sy_box rest[2 * SY_BOX_RANK]);

static inline bool sy_box_is_empty(const sy_box *box) {
    return box->low[0] >= box->high[0];
}

/* Makes a box the hull of itself and another, in a frame of the given rank. */
static inline void sy_box_extend(sy_box *box, const sy_box *more, int rank) {
    if (sy_box_is_empty(box))
        *box = *more;
    for (int axis = 0; axis < rank && !sy_box_is_empty(more); axis++) {
        box->low[axis] = more->low[axis] < box->low[axis] ? more->low[axis] : box->low[axis];
        box->high[axis] = more->high[axis] > box->high[axis] ? more->high[axis] : box->high[axis];
    }
}

#endif
