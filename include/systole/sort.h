/* Sorting along one axis of an array. */
#ifndef SYSTOLE_SORT_H
#define SYSTOLE_SORT_H

#include <systole/array.h>
#include <systole/queue.h>

typedef struct sy_sort_options {
    bool descending;
    /* i64, with the keys' shape: gets each key's former place in its row, counted from 0. */
    sy_array *indices;
    /* "auto" (the default), or "odd-even": the transposition sort, which takes as many phases as
     * the keys have places to go, and so up to length² / 2 comparisons a row. */
    const char *algorithm;
    /* i64, of rank 0: gets the odd-even phases up to the last one that swapped, in any row. */
    sy_array *phases;
    /* A long odd-even sort calls this now and then, perhaps from several threads at
     * once. If it returns false, the sort fails with SY_CANCELLED. It must not call Systole. */
    bool (*keep_going)(void *arg, int64_t phases);
    void *arg;
} sy_sort_options;

/* For each row along the axis, equals
 *
 *     for (i = 0; i < length; i++) {
 *         key = from[i];
 *         for (j = i; j > 0 && comes_before(key, to[j - 1]); j--)
 *             to[j] = to[j - 1], indices[j] = indices[j - 1];
 *         to[j] = key, indices[j] = i;
 *     }
 *
 * so equal keys keep their order and their bits. -0.0 equals 0.0. NaNs equal each other, and come
 * last in either direction. An axis of -1 is the last. to is from itself, or shares no element with
 * it. options may be NULL. */
SY_API sy_status sy_sort(sy_queue *queue, const sy_array *from, sy_array *to, int axis,
                         const sy_sort_options *options);

#endif
