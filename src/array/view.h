/* Arithmetic on layouts, whatever memory they describe. */
#ifndef SY_ARRAY_VIEW_H
#define SY_ARRAY_VIEW_H

#include "base/status.h"
#include "base/walk.h"

#include <systole/array.h>

/* No array has more bytes than this, which keeps sums of offsets far from overflow. */
#define SY_MAX_BYTES ((int64_t)1 << 56)

/* The bytes that a view spans, relative to its first element: from below to above - 1. */
typedef struct sy_reach {
    int64_t below, above;
} sy_reach;

/* Checks a description's type, shape, strides and start indices. */
sy_status sy_view_make(const sy_array_desc *desc, sy_view *view);

int64_t sy_view_count(const sy_view *view);
sy_reach sy_view_reach(const sy_view *view);

/* A simplified walk between views of one shape. A from of rank 0 goes to every element, and a NULL
 * one stores the walk's value. */
sy_walk sy_view_walk(const sy_view *to, const sy_view *from);

/* Whether two views share a byte, given how far b's first element lies after a's. It is exact
 * unless the strides interleave so that deciding would take long; then the answer is yes. */
bool sy_views_meet(const sy_view *a, const sy_view *b, int64_t distance);

/* Whether two indices of a view name the same element, with the same caution. */
bool sy_view_repeats(const sy_view *view);

/* Refuses an argument whose shape is not the wanted one. */
sy_status sy_view_check_shape(const sy_view *view, const char *argument, const sy_view *wanted);

/* A shape for a message, such as "3 x 4". */
typedef struct sy_shape_text {
    char text[SY_MAX_RANK * 24];
} sy_shape_text;

sy_shape_text sy_view_shape_text(const sy_view *view);

#endif
