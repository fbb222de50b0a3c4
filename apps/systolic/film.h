/* A record of every register in every cycle, and the three ways to show one. */
#ifndef SYSTOLIC_FILM_H
#define SYSTOLIC_FILM_H

#include <stdio.h>
#include <systole/status.h>

/* An element's registers. A sorting cell has only the last, for its key. */
enum {
    FROM_SIDE,
    FROM_TOP,
    HELD,
    REGISTERS
};

typedef struct systolic_cell {
    double values[REGISTERS];
    bool is_valid[REGISTERS];
    bool works; /* whether it multiplies, or swaps with its right neighbour */
} systolic_cell;

typedef struct systolic_frame {
    int64_t fold;
    bool top_moves;
    size_t writes; /* how many have been made by its end */
} systolic_frame;

/* An element of the product gets a value, which further folds may add to. */
typedef struct systolic_write {
    int64_t row, column;
    double value;
} systolic_write;

/* Frame 0 is the state at the start, and frame i that after cycle i - 1. */
typedef struct systolic_film {
    size_t most_cells; /* the caller's limit, over all frames */
    bool is_sort;
    int64_t rows, columns, folds, m, n;
    const char *names[REGISTERS]; /* NULL for those that it lacks */
    char title[160];
    size_t frame_count, write_count;
    systolic_frame *frames;
    systolic_cell *cells;
    systolic_write *writes;
} systolic_film;

static inline systolic_cell *systolic_film_cells(const systolic_film *film, size_t frame) {
    return film->cells + frame * (size_t)(film->rows * film->columns);
}

/* film.c. Makes room for some frames, all blank, and some writes; or refuses if that is
 * too much. */
sy_status systolic_film_reserve(systolic_film *film, int64_t frames, int64_t writes);
systolic_cell *systolic_film_add(systolic_film *film, int64_t fold, bool top_moves);
void systolic_film_free(systolic_film *film);

/* What will enter a row from the side, or a column from the top, some cycles after a frame's. */
const double *systolic_film_coming(const systolic_film *film, size_t frame, int which, int64_t line,
                                   size_t cycles);

/* terminal.c, page.c and vcd.c. */
void systolic_film_print(const systolic_film *film, FILE *to);
sy_status systolic_film_write_page(const systolic_film *film, const char *path);
sy_status systolic_film_write_vcd(const systolic_film *film, const char *path);

#endif
