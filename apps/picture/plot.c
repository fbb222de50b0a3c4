/* Drawing a scatter plot. Points that would fall on the same dot are drawn once, so the file's size
 * is bounded whatever their number. */
#include "picture/plot.h"

#include "base/status.h"
#include "text/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEFT = 70,
    TOP = 70,
    WIDTH = 660,
    HEIGHT = 420,
    DOT = 3
};

/* Okabe and Ito's, which colour-blind readers can tell apart. */
static const char *const colours[PLOT_SERIES] = {"#0072b2", "#d55e00", "#009e73"};

/* The powers of ten at the ends of each axis. */
typedef struct frame {
    const plot *given;
    FILE *file;
    double low[2], high[2];
} frame;

static double x_of(const frame *own, double x) {
    return WIDTH * (log10(x) - own->low[0]) / (own->high[0] - own->low[0]);
}

static double y_of(const frame *own, double y) {
    return HEIGHT * (own->high[1] - log10(y)) / (own->high[1] - own->low[1]);
}

static void fit(frame *own) {
    double least[2] = {INFINITY, INFINITY}, most[2] = {1, 1};
    for (int64_t i = 0; i < own->given->count; i++) {
        plot_point point = own->given->point(own->given->arg, i);
        for (int axis = 0; axis < 2; axis++) {
            least[axis] = fmin(least[axis], axis ? point.y : point.x);
            most[axis] = fmax(most[axis], axis ? point.y : point.x);
        }
    }
    for (int axis = 0; axis < 2; axis++) {
        own->low[axis] = floor(log10(least[axis]));
        own->high[axis] = fmax(log10(most[axis]) + 0.1, own->low[axis] + 1);
    }
}

static void write_text(const frame *own, const char *attributes, const char *text) {
    fprintf(own->file, "<text %s>", attributes);
    text_write_markup(own->file, text);
    fputs("</text>\n", own->file);
}

static void write_axes(const frame *own) {
    for (int axis = 0; axis < 2; axis++)
        for (int power = (int)own->low[axis]; power <= own->high[axis]; power++) {
            double x = axis ? 0 : x_of(own, pow(10, power));
            double y = axis ? y_of(own, pow(10, power)) : HEIGHT;
            fprintf(
                own->file,
                "<path d=\"M%.1f %.1f%c%d\" stroke=\"#ddd\"/>\n<text x=\"%.1f\" y=\"%.1f\" "
                "text-anchor=\"middle\">10<tspan dy=\"-6\" font-size=\"10\">%d</tspan></text>\n",
                x, y, axis ? 'h' : 'v', axis ? WIDTH : -HEIGHT, x - 22 * axis, y + (axis ? 5 : 22),
                power);
        }
    fprintf(own->file, "<rect width=\"%d\" height=\"%d\" fill=\"none\" stroke=\"#888\"/>\n", WIDTH,
            HEIGHT);
    char place[96];
    snprintf(place, sizeof place, "x=\"%d\" y=\"%d\" text-anchor=\"middle\"", WIDTH / 2,
             HEIGHT + 45);
    write_text(own, place, own->given->x_name);
    snprintf(place, sizeof place,
             "transform=\"rotate(-90)\" x=\"%d\" y=\"-50\" text-anchor=\"middle\"", -HEIGHT / 2);
    write_text(own, place, own->given->y_name);
    write_text(own, "y=\"-42\" font-size=\"16\" font-weight=\"bold\"", own->given->title);
}

/* Returns whether the series has any points. */
static bool write_dots(const frame *own, int series) {
    bool is_drawn[HEIGHT / DOT + 1][WIDTH / DOT + 1] = {0}, any = false;
    fprintf(own->file,
            "<path stroke=\"%s\" stroke-width=\"%d\" stroke-linecap=\"round\" opacity=\"0.3\" d=\"",
            colours[series], DOT);
    for (int64_t i = 0; i < own->given->count; i++) {
        plot_point point = own->given->point(own->given->arg, i);
        if (point.series != series)
            continue;
        double x = x_of(own, point.x), y = y_of(own, point.y);
        bool *dot = &is_drawn[(int)y / DOT][(int)x / DOT];
        if (!*dot)
            fprintf(own->file, "M%.0f %.0fh0", x, y);
        *dot = any = true;
    }
    fputs("\"/>\n", own->file);
    return any;
}

static void write_frontier(const frame *own, int series) {
    fprintf(own->file, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" points=\"",
            colours[series]);
    double leftmost = INFINITY;
    for (int64_t i = 0; i < own->given->count; i++) {
        plot_point point = own->given->point(own->given->arg, i);
        if (point.series == series && point.x < leftmost)
            fprintf(own->file, "%.1f,%.1f ", x_of(own, leftmost = point.x), y_of(own, point.y));
    }
    fputs("\"/>\n", own->file);
}

sy_status plot_write_svg(FILE *file, void *arg) {
    frame own = {arg, file};
    fit(&own);
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "font-family=\"sans-serif\" font-size=\"13\">\n<rect width=\"100%%\" height=\"100%%\" "
            "fill=\"white\"/>\n<g transform=\"translate(%d %d)\">\n",
            LEFT + WIDTH + 30, TOP + HEIGHT + 60, LEFT, TOP);
    write_axes(&own);
    for (int series = 0, shown = 0; series < PLOT_SERIES; series++) {
        char place[96];
        snprintf(place, sizeof place, "x=\"%d\" y=\"-14\" fill=\"%s\"", 150 * shown,
                 colours[series]);
        if (write_dots(&own, series) && ++shown)
            write_text(&own, place, own.given->series_names[series]);
    }
    for (int series = 0; series < PLOT_SERIES; series++)
        write_frontier(&own, series);
    plot_point best = own.given->point(own.given->arg, 0);
    fprintf(
        file,
        "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"6\" fill=\"none\" stroke=\"black\"/>\n</g>\n</svg>\n",
        x_of(&own, best.x), y_of(&own, best.y));
    return SY_OK;
}
