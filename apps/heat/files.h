/* Files that hold the whole field: the result, checkpoints and series. All ranks call together. */
#ifndef HEAT_FILES_H
#define HEAT_FILES_H

#include "base/file.h"
#include "heat/field.h"

/* files.c: a draft that is rank 0's, and whose name all ranks have. */
sy_status heat_draft_begin(const char *path, sy_draft *draft);
sy_status heat_draft_end(sy_draft *draft, sy_status status);

/* Writes one of the field's arrays into a draft, at rank 0's offset. */
sy_status heat_draft_fill(const sy_draft *draft, int64_t offset, heat_field *field, int which);

/* As VTKHDF if the name ends so, and otherwise as .npy. */
sy_status heat_write_result(const char *path, const heat_problem *problem, heat_field *field);

/* checkpoint.c */
typedef struct heat_state {
    heat_problem problem;
    heat_goal goal;
    int64_t step;
    uint64_t checksum; /* of the field at the step of the latest checkpoint */
} heat_state;

sy_status heat_checkpoint_write(const char *path, heat_state *state, heat_field *field);
sy_status heat_checkpoint_read_state(const char *path, heat_state *state);
sy_status heat_checkpoint_read_array(const char *path, const heat_state *state, heat_field *field,
                                     int which);

/* Refuses settings that contradict the stored problem. */
sy_status heat_checkpoint_compare(const char *path, const heat_problem *stored,
                                  const heat_problem *given);

/* For one rank alone. */
bool heat_is_checkpoint(const char *path);

/* series.c */
typedef struct heat_series {
    const char *path;
    const heat_problem *problem;
    int64_t frames, room;
    int64_t times_offset, fields_offset; /* rank 0's */
} heat_series;

/* A run that resumes at a time keeps the frames before it. expected counts the frames to come. */
sy_status heat_series_begin(heat_series *series, const char *path, const heat_problem *problem,
                            double time, int64_t expected);
sy_status heat_series_add(heat_series *series, heat_field *field, double time);

/* Gives back the room that was not used. */
sy_status heat_series_trim(heat_series *series);

#endif
