/* Scatter plots with logarithmic axes, as SVG. */
#ifndef PICTURE_PLOT_H
#define PICTURE_PLOT_H

#include <stdio.h>
#include <systole/status.h>

#define PLOT_SERIES 3

typedef struct plot_point {
    double x, y; /* at least 1 */
    int series;
} plot_point;

/* The points come lowest first. A line joins each series' points that have no lower one to their
 * left, and the very lowest is ringed. */
typedef struct plot {
    const char *title, *x_name, *y_name, *series_names[PLOT_SERIES];
    int64_t count;
    plot_point (*point)(const void *arg, int64_t index);
    const void *arg;
} plot;

/* Takes a plot of one point or more. Failures of the output itself are left on the FILE. */
sy_status plot_write_svg(FILE *file, void *arg);

#endif
