/* The rows of a sort and the order of its keys, as the host, CUDA and OpenCL all see them. The
 * includer defines SY_PORTABLE. */
#ifndef SY_OPS_SORT_ROWS_H
#define SY_OPS_SORT_ROWS_H

#define SY_OUTER_AXES 5

/* Indices come in only between the passes of a GPU's sort. */
enum {
    SY_KEYS_IN,
    SY_INDICES_IN,
    SY_KEYS_OUT,
    SY_INDICES_OUT,
    SY_SORT_ARRAYS
};

/* Where an array's elements are, in bytes from the start of its storage. */
typedef struct sy_lines {
    int64_t first, step, strides[SY_OUTER_AXES];
} sy_lines;

/* Rows that are neighbours on the first outer axis are sorted side by side. The other outer axes
 * count sheets of such rows; those that are not needed have an extent of 1. */
typedef struct sy_rows {
    int64_t length, extents[SY_OUTER_AXES];
    sy_lines arrays[SY_SORT_ARRAYS];
    int key_bytes, has_indices;
} sy_rows;

/* Where a row begins in each array. */
SY_PORTABLE void sy_find_row(const sy_rows *rows, int64_t sheet, int64_t across,
                             int64_t at[SY_SORT_ARRAYS]) {
    for (int i = 0; i < SY_SORT_ARRAYS; i++)
        at[i] = rows->arrays[i].first + across * rows->arrays[i].strides[0];
    for (int axis = 1; axis < SY_OUTER_AXES && sheet > 0; sheet /= rows->extents[axis++])
        for (int i = 0; i < SY_SORT_ARRAYS; i++)
            at[i] += sheet % rows->extents[axis] * rows->arrays[i].strides[axis];
}

/* Keys of every type are sorted as signed words of 32 or 64 bits, whose top they fill. order.inc
 * uses these constants. Only floats have a fold. No word is above that of NaN. */
typedef struct sy_order {
    int64_t fold, flip, turn;
    int64_t last_number, nan, zero, minus_zero; /* as words */
} sy_order;

#endif
