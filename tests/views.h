/* Random views, and plain loops over their elements. */
#ifndef TESTS_VIEWS_H
#define TESTS_VIEWS_H

#include "support.h"

int64_t count_elements(const sy_view *view);

/* Where the element that is the index-th in row-major order lies, in elements from the first. */
int64_t offset_of(const sy_view *view, int64_t index);

/* A view of an array, and the same elements of a model of it, worked out without the library. */
typedef struct twin {
    sy_array *array;
    sy_view model;
} twin;

/* A random slice with the given shape, or any if that is NULL. With steps it may not be a box. */
twin random_slice(twin whole, const int64_t *shape, bool with_steps);
twin random_permutation(twin whole);

#endif
