/* A rank's block of the field, on its device, and what is measured of it. */
#ifndef HEAT_FIELD_H
#define HEAT_FIELD_H

#include "heat/problem.h"
#include "heat/team.h"

enum {
    HEAT_NOW,
    HEAT_OTHER,
    HEAT_SOURCE, /* what each step adds */
    HEAT_ARRAYS
};

typedef struct heat_field {
    sy_runtime *runtime;
    sy_queue *queue;
    sy_device_info device;
    int ranks_on_device;
    bool is_on_host; /* on every rank */
    team_block block;
    int depth; /* of the halo, and the most steps to a sweep */
    /* Each with its halo, and indexed from the block's first cell; and the same without. */
    sy_array *arrays[HEAT_ARRAYS], *cells[HEAT_ARRAYS];
    bool is_swapped; /* whether the first two have changed places */
} heat_field;

/* field.c: all ranks make these calls together. steps is how many are expected. */
sy_status heat_field_create(const heat_problem *problem, const char *device, int64_t steps,
                            heat_field *field);
void heat_field_destroy(heat_field *field);
void heat_field_swap(heat_field *field);

/* Maps an array's own cells. sy_array_unmap(field->cells[which]) ends it. */
sy_status heat_field_map(heat_field *field, int which, sy_map_mode mode, sy_view *view);

/* Brings the plane with an index on an axis into rank 0's memory. */
sy_status heat_field_plane(heat_field *field, int axis, int64_t index, double *plane);

/* The same for any ranks, and for the same values in any division. */
sy_status heat_field_checksum(heat_field *field, int which, uint64_t *checksum);

/* measures.c: these too. */
sy_status heat_field_set_reference(heat_field *field, const heat_problem *problem);
sy_status heat_field_scale(heat_field *field, int which, double factor);

typedef struct heat_measures {
    double sum, minimum, maximum; /* all NaN if a cell is not finite */
} heat_measures;

sy_status heat_field_measure(heat_field *field, int which, heat_measures *measures);

/* The L2 norm of its difference from the reference problem's solution. */
sy_status heat_field_error(heat_field *field, const heat_problem *problem, double time,
                           double *norm);

/* The largest difference between the two copies, without what is only rounding. */
sy_status heat_field_change(heat_field *field, double *change);

#endif
