/* A film as text, frame after frame. */
#include "systolic/film.h"

#include "base/common.h"
#include "text/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    WAITING = 2, /* operands that are shown before they enter */
    ROOM = 64
};

typedef struct screen {
    const systolic_film *film;
    FILE *to;
    int number_width, cell_width;
    int spaces; /* that are owed, if anything follows on the line */
} screen;

typedef struct label {
    char text[ROOM];
} label;

static label number(const double *value) {
    label made = {""};
    if (value)
        snprintf(made.text, ROOM, text_is_whole(*value) ? "%.0f" : "%.5g", *value);
    return made;
}

static label register_of(const systolic_cell *cell, int which) {
    return number(cell->is_valid[which] ? &cell->values[which] : NULL);
}

/* Centres a text in a width. */
static void put(screen *own, const char *text, int width) {
    int spare = (int)sy_max(width - (int64_t)strlen(text), 0);
    if (*text) {
        fprintf(own->to, "%*s%s", own->spaces + (spare + 1) / 2, "", text);
        own->spaces = spare / 2;
    } else {
        own->spaces += spare;
    }
}

static void end_line(screen *own) {
    own->spaces = 0;
    fputc('\n', own->to);
}

static int margin_of(const screen *own) {
    return WAITING * (own->number_width + 1) + 3;
}

static void print_waiting_above(screen *own, size_t frame) {
    bool any = false;
    for (size_t cycles = WAITING; cycles > 0; cycles--) {
        for (int64_t c = 0; c < own->film->columns; c++)
            any |= systolic_film_coming(own->film, frame, FROM_TOP, c, cycles) != NULL;
        if (!any)
            continue;
        put(own, "", margin_of(own));
        for (int64_t c = 0; c < own->film->columns; c++) {
            put(own, "", 1);
            put(own, number(systolic_film_coming(own->film, frame, FROM_TOP, c, cycles)).text,
                own->cell_width);
        }
        end_line(own);
    }
}

static void print_rule(screen *own, bool is_top) {
    put(own, "", margin_of(own));
    for (int64_t c = 0; c < own->film->columns; c++) {
        put(own, "+", 1);
        for (int i = 0; i < own->cell_width; i++)
            put(own, is_top && i == own->cell_width / 2 ? "v" : "-", 1);
    }
    put(own, "+", 1);
    end_line(own);
}

/* The operands are on the first line, and the sum on the second. */
static void print_row(screen *own, size_t frame, int64_t row) {
    const systolic_cell *cells = systolic_film_cells(own->film, frame) + row * own->film->columns;
    for (size_t cycles = WAITING; cycles > 0; cycles--)
        put(own, number(systolic_film_coming(own->film, frame, FROM_SIDE, row, cycles)).text,
            own->number_width + 1);
    put(own, ">", 3);
    for (int64_t c = 0; c < own->film->columns; c++) {
        put(own, "| ", 2);
        put(own, register_of(&cells[c], FROM_SIDE).text, own->number_width);
        put(own, cells[c].works ? "x" : "", 3);
        put(own, register_of(&cells[c], FROM_TOP).text, own->number_width);
        put(own, "", 1);
    }
    put(own, "|", 1);
    end_line(own);
    put(own, "", margin_of(own));
    for (int64_t c = 0; c < own->film->columns; c++) {
        put(own, "|", 1);
        put(own, register_of(&cells[c], HELD).text, own->cell_width);
    }
    put(own, "|", 1);
    end_line(own);
}

static void print_grid(screen *own, size_t frame) {
    const systolic_film *film = own->film;
    const systolic_frame *now = &film->frames[frame];
    if (frame == 0)
        fputs("\nAt the start", own->to);
    else
        fprintf(own->to, "\nCycle %zu", frame - 1);
    if (frame > 0 && film->folds > 1)
        fprintf(own->to, ", fold %" PRId64 " of %" PRId64, now->fold + 1, film->folds);
    end_line(own);
    print_waiting_above(own, frame);
    for (int64_t row = 0; row <= film->rows; row++) {
        print_rule(own, row == 0);
        if (row < film->rows)
            print_row(own, frame, row);
    }
    for (size_t i = frame ? now[-1].writes : 0; i < now->writes; i++) {
        const systolic_write *write = &film->writes[i];
        fprintf(own->to, "%sc[%" PRId64 "][%" PRId64 "] = %s%s", i == now[-1].writes ? "Out: " : "",
                write->row, write->column, number(&write->value).text,
                i + 1 < now->writes ? ", " : "\n");
    }
}

static void print_line(screen *own, size_t frame) {
    const systolic_cell *cells = systolic_film_cells(own->film, frame);
    if (frame == 0)
        fputs("Start     ", own->to);
    else
        fprintf(own->to, "Cycle %-4zu", frame - 1);
    for (int64_t i = 0; i < own->film->columns; i++) {
        bool compares = frame > 0 && (size_t)i % 2 != frame % 2 && i + 1 < own->film->columns;
        put(own, register_of(&cells[i], HELD).text, own->number_width);
        put(own, cells[i].works ? "<->" : compares ? "." : "", 5);
    }
    end_line(own);
}

void systolic_film_print(const systolic_film *film, FILE *to) {
    int widest[REGISTERS] = {1, 1, 1};
    for (const systolic_cell *cell = film->cells;
         cell < systolic_film_cells(film, film->frame_count); cell++)
        for (int which = 0; which < REGISTERS; which++)
            widest[which] =
                (int)sy_max(widest[which], (int64_t)strlen(register_of(cell, which).text));
    int width = (int)sy_max(sy_max(widest[FROM_SIDE], widest[FROM_TOP]),
                            film->is_sort ? widest[HELD] : (widest[HELD] - 2) / 2);
    screen own = {film, to, width, 2 * width + 5};
    if (film->is_sort)
        fprintf(to, "%s\nEach line is the state after a cycle: <-> swapped, . compared.\n\n",
                film->title);
    else
        fprintf(to,
                "%s\n%s enters from the left, and %s from the top. Each element shows its "
                "operands above its sum.\n",
                film->title, film->names[FROM_SIDE], film->names[FROM_TOP]);
    for (size_t frame = 0; frame < film->frame_count; frame++)
        (film->is_sort ? print_line : print_grid)(&own, frame);
    fputc('\n', to);
}
