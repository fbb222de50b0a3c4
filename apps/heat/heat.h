/* The heat solver, as the command line sees it. Axes are in the order z, y, x, and units are SI.
 * A failure is the same on every rank; SY_INVALID means that the settings are at fault. */
#ifndef HEAT_HEAT_H
#define HEAT_HEAT_H

#include <systole/runtime.h>

typedef enum heat_wall_kind {
    HEAT_NO_WALL_GIVEN,
    HEAT_PERIODIC,
    HEAT_INSULATED,
    HEAT_FIXED,     /* its value is the temperature */
    HEAT_FLUX,      /* the flux inwards */
    HEAT_CONVECTIVE /* the transfer coefficient, and the ambient temperature */
} heat_wall_kind;

/* All that decides the field at each step. Every member has 8 bytes, and 0 stands for not given. */
typedef struct heat_problem {
    int64_t grid[3];
    double spacing[3];
    double diffusivity, conductivity, capacity; /* the last is for a cubic metre */
    double dt, asked_dt;                        /* the first may be less, to end on a time */
    int64_t wall_kinds[3][2];
    double wall_values[3][2][2];
    int64_t is_reference, has_source;
    uint64_t start_checksum, source_checksum;
} heat_problem;

/* Where a run ends: at a step, or once no cell changes by more than some kelvin a second. */
typedef struct heat_goal {
    int64_t step;
    double steady;
} heat_goal;

/* A file of a value for each cell, or one value for all. */
typedef struct heat_input {
    bool is_given;
    const char *path;
    double value;
} heat_input;

typedef struct heat_settings {
    heat_problem problem;
    int64_t block[3]; /* each rank's cells, in place of the grid */
    int parts[3];
    heat_input start, source;
    int64_t steps; /* this and slice_every are -1 if not given */
    double time, steady;

    int64_t slice_every, frame_every, checkpoint_every;
    const char *output, *png, *gif, *series, *checkpoint, *resume, *dot;
    int picture_axis;
    int64_t picture_index; /* -1 for the middle */
    double scale[2];       /* both 0 for the range of the values */

    const char *device, *algorithm;
    int overlap; /* of halo exchange and the interior: 1, 0, or -1 to choose */
    void (*show_progress)(int64_t step, int64_t last);
} heat_settings;

typedef enum heat_timer {
    HEAT_TOTAL,
    HEAT_LOOP,
    HEAT_STEPS,
    HEAT_PACK,
    HEAT_UNPACK,
    HEAT_MESSAGES,
    HEAT_FILES,
    HEAT_TIMERS
} heat_timer;

typedef struct heat_result {
    heat_problem problem;
    int parts[3];
    int64_t block[3]; /* the largest */
    char device[16];
    const char *algorithm;
    int64_t first_step, step;
    bool is_steady, was_stopped;
    double l2_norm, minimum, maximum, mean, energy;
    double seconds[HEAT_TIMERS]; /* the slowest rank's */
    double step_seconds;         /* with halo exchange, which HEAT_STEPS leaves out if it can */
    int64_t calls[HEAT_TIMERS];
    double halo_bytes, halo_messages; /* the most that a rank sent */
} heat_result;

sy_status heat_solve(sy_runtime *runtime, const heat_settings *settings, heat_result *result);

#endif
