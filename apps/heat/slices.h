/* The plane in the middle of z, as CSV. Rank 0's workers write it while the steps go on. */
#ifndef HEAT_SLICES_H
#define HEAT_SLICES_H

#include "heat/field.h"

#include <systole/future.h>

#define HEAT_MOST_SLICES 8 /* in flight */

typedef struct heat_slices {
    struct heat_slice {
        char path[64];
        double *values;
        int64_t rows, columns;
        sy_future *writer;
    } ring[HEAT_MOST_SLICES];
    int64_t count;
} heat_slices;

sy_status heat_slices_write(heat_slices *slices, heat_field *field, int64_t step);

/* Waits for the writers, and gives this rank's first failure. */
sy_status heat_slices_end(heat_slices *slices);

#endif
