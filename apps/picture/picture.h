/* Pictures of a plane of numbers, with a colour bar, as PNG and GIF. */
#ifndef PICTURE_PICTURE_H
#define PICTURE_PICTURE_H

#include <stdio.h>
#include <systole/status.h>

/* The palette is a ramp from dark to bright, and then these. */
enum {
    PICTURE_INK = 254,
    PICTURE_PAPER,
    PICTURE_COLOURS
};

void picture_palette(uint8_t colours[PICTURE_COLOURS][3]);

typedef struct picture {
    int width, height;
    uint8_t *pixels; /* from malloc, by rows from the top */
} picture;

typedef struct picture_map {
    const double *values; /* by rows from the bottom */
    int64_t rows, columns;
    double row_spacing, column_spacing;
    double low, high; /* the scale's ends; values past them get their colours */
    const char *caption;
} picture_map;

/* Its size depends only on the plane's. */
sy_status picture_draw(const picture_map *map, picture *made);

/* text.c: digits, and what else numbers and times need. Other characters are blank. */
enum {
    PICTURE_LETTER_WIDTH = 12,
    PICTURE_LETTER_HEIGHT = 14
};

void picture_write_text(picture *on, int left, int top, const char *text);

/* files.c. Failures of the output itself are left on the FILE. */
sy_status picture_write_png(FILE *file, const picture *image);

/* draw makes each frame in turn. The animation repeats for ever. */
sy_status picture_write_gif(FILE *file, int64_t frames,
                            sy_status (*draw)(void *arg, int64_t frame, picture *made), void *arg);

#endif
