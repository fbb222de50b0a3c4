/* Taking steps. One process submits them as they come; ranks replay a graph for each exchange. */
#ifndef HEAT_STEPPER_H
#define HEAT_STEPPER_H

#include "heat/field.h"

#define HEAT_MOST_DEPTH 16

typedef struct heat_stepper {
    heat_field *field;
    sy_stencil_desc stencil;
    bool overlaps;
    const char *algorithm; /* that the steps have used */
    int64_t exchanges;
    sy_graph *graphs[HEAT_MOST_DEPTH + 1][2]; /* by steps, and by which array is read */
} heat_stepper;

sy_status heat_stepper_begin(heat_field *field, const heat_problem *problem,
                             const heat_settings *settings, heat_stepper *stepper);
void heat_stepper_end(heat_stepper *stepper);

/* After one step, the field's other copy holds the step before. */
sy_status heat_stepper_advance(heat_stepper *stepper, int64_t steps);

/* Draws this rank's graph for one sweep. */
sy_status heat_stepper_draw(heat_stepper *stepper, const char *path);

#endif
