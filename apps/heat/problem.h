/* A problem's physics: settling it from the settings, and the stencil that it makes. */
#ifndef HEAT_PROBLEM_H
#define HEAT_PROBLEM_H

#include "heat/heat.h"

#include <systole/stencil.h>

#define HEAT_MOST_STEPS ((int64_t)1 << 52)

/* problem.c. The first goes as far as it can without the grid, and the second goes on. */
sy_status heat_problem_begin(const heat_settings *settings, heat_problem *problem);
sy_status heat_problem_finish(const heat_settings *settings, heat_problem *problem);

/* The settings' goal, or if they give none, the one that is there. */
sy_status heat_goal_settle(const heat_settings *settings, const heat_problem *problem,
                           heat_goal *goal);

/* With no steps or arrays. */
sy_stencil_desc heat_problem_stencil(const heat_problem *problem);

/* The rate at which the mean temperature must change for ever, given the sum of what the source
 * adds in a step. 0 if a wall ties it to a temperature. */
double heat_problem_drift(const heat_problem *problem, double source_sum);

static inline double heat_cells(const int64_t grid[3]) {
    return (double)grid[0] * (double)grid[1] * (double)grid[2];
}

/* A solver's field holds temperatures, and capacity is 1 if only the diffusivity was given. */
static inline double heat_capacity(const heat_problem *problem) {
    return problem->capacity > 0 ? problem->capacity : 1;
}

#endif
