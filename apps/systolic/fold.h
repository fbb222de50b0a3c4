/* One fold of a product: as much of it as the array holds at once. */
#ifndef SYSTOLIC_FOLD_H
#define SYSTOLIC_FOLD_H

#include "systolic/clock.h"
#include "systolic/simulate.h"

/* What all of a product's folds share. The matrices are turned as the array sees them: the side
 * one is row by time, and the others have the array's columns. */
typedef struct systolic_run {
    const systolic_design *design;
    const systolic_clock *clock;
    systolic_mapping map;
    systolic_matrix side, top, out;
    systolic_film *film;
} systolic_run;

/* Adds to an activity, whose cycles are the time. */
void systolic_run_fold(const systolic_run *run, systolic_registers grid, int64_t row_fold,
                       int64_t column_fold, systolic_activity *activity);

#endif
