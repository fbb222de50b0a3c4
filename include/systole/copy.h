/* Copying and filling arrays. */
#ifndef SYSTOLE_COPY_H
#define SYSTOLE_COPY_H

#include <systole/array.h>
#include <systole/queue.h>

/* Equals
 *
 *     for (each index i) to[i] = from[i];
 *
 * The arrays have one type and shape, any strides, and no element in common. A from of rank 0 goes
 * to every element. */
SY_API sy_status sy_copy(sy_queue *queue, const sy_array *from, sy_array *to);

/* Equals
 *
 *     for (each index i) array[i] = value;
 *
 * An integer wraps at the array's width; a fraction is refused for an integer array. */
SY_API sy_status sy_fill(sy_queue *queue, sy_array *array, sy_scalar value);

#endif
