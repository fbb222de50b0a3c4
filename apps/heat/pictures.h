/* The PNG and the GIF of a plane, which rank 0 draws. */
#ifndef HEAT_PICTURES_H
#define HEAT_PICTURES_H

#include "heat/field.h"
#include "picture/picture.h"

#include <limits.h>

typedef struct heat_pictures {
    const heat_settings *settings;
    int64_t index;
    picture_map map;
    double *frame; /* its time, and then its values */
    size_t frame_bytes;
    char caption[32];

    /* The GIF is drawn afresh from all its frames, so that one scale can hold them all. */
    char gif_path[PATH_MAX];
    FILE *spool;
    int64_t frames, frames_drawn;
    double low, high, next_drawing;
} heat_pictures;

sy_status heat_pictures_begin(heat_pictures *pictures, const heat_settings *settings,
                              const heat_problem *problem, int64_t first_step);
void heat_pictures_end(heat_pictures *pictures);

sy_status heat_pictures_add_frame(heat_pictures *pictures, heat_field *field, double time);

/* Brings the GIF up to its latest frame. */
sy_status heat_pictures_flush(heat_pictures *pictures);

sy_status heat_pictures_write_png(heat_pictures *pictures, heat_field *field, double time);

#endif
