/* Readying a walk for a GPU's threads. */
#ifndef SY_DEVICE_SPREAD_H
#define SY_DEVICE_SPREAD_H

#include "base/walk.h"

#define SY_WALK_THREADS 256 /* to a group */

typedef struct sy_spread_walk {
    sy_walk walk;  /* whose items may also have 16 bytes */
    bool in_tiles; /* whether it transposes its last two axes, and goes in squares of 32 */
    int64_t groups;
} sy_spread_walk;

sy_spread_walk sy_walk_spread(const sy_walk *walk, int units);

#endif
