/* A film as a value change dump (IEEE 1364, section 18), for waveform viewers. A cycle takes 10 ns,
 * and cycle 0 begins with the first rising edge. Each element is a scope. Its registers are 64-bit
 * integers, undefined when they hold a bubble; or if any value is no such integer, reals, which
 * then read 0. */
#include "systolic/film.h"

#include "base/file.h"
#include "text/text.h"

enum {
    WORKS = REGISTERS,
    SIGNALS
};

typedef struct dump {
    const systolic_film *film;
    FILE *file;
    bool has_reals;
} dump;

/* Identifiers are numbers in the printable characters. The clock's is "!". */
static void write_code(FILE *file, int64_t cell, int signal) {
    for (int64_t code = 1 + cell * SIGNALS + signal; code > 0; code /= '~' - ' ')
        fputc('!' + (int)(code % ('~' - ' ')), file);
}

static void declare(const dump *own, int64_t cell) {
    const systolic_film *film = own->film;
    if (film->is_sort)
        fprintf(own->file, "$scope module cell_%" PRId64 " $end\n", cell);
    else
        fprintf(own->file, "$scope module pe_%" PRId64 "_%" PRId64 " $end\n", cell / film->columns,
                cell % film->columns);
    for (int signal = 0; signal < SIGNALS; signal++) {
        const char *name = signal < REGISTERS ? film->names[signal]
                           : film->is_sort    ? "swaps"
                                              : "works";
        if (!name)
            continue;
        fprintf(own->file, "$var %s ",
                signal == WORKS  ? "wire 1"
                : own->has_reals ? "real 64"
                                 : "integer 64");
        write_code(own->file, cell, signal);
        fprintf(own->file, " %s $end\n", name);
    }
    fputs("$upscope $end\n", own->file);
}

static void write_value(const dump *own, const systolic_cell *cell, int signal) {
    if (signal == WORKS) {
        fputc('0' + cell->works, own->file);
    } else if (own->has_reals) {
        fprintf(own->file, "r%s ",
                text_of_real(cell->is_valid[signal] ? cell->values[signal] : 0).text);
    } else if (cell->is_valid[signal]) {
        uint64_t bits = (uint64_t)(int64_t)cell->values[signal];
        fputc('b', own->file);
        for (int bit = 63 - __builtin_clzll(bits | 1); bit >= 0; bit--)
            fputc('0' + (int)(bits >> bit & 1), own->file);
        fputc(' ', own->file);
    } else {
        fputs("bx ", own->file);
    }
}

static bool differs(const systolic_cell *a, const systolic_cell *b, int signal) {
    if (signal == WORKS)
        return a->works != b->works;
    return a->is_valid[signal] != b->is_valid[signal] ||
           (a->is_valid[signal] && a->values[signal] != b->values[signal]);
}

static void write_changes(const dump *own, size_t frame) {
    const systolic_film *film = own->film;
    const systolic_cell *cells = systolic_film_cells(film, frame);
    for (int64_t i = 0, count = film->rows * film->columns; i < count; i++)
        for (int signal = 0; signal < SIGNALS; signal++)
            if ((signal == WORKS || film->names[signal]) &&
                (frame == 0 || differs(&cells[i], &cells[i - count], signal))) {
                write_value(own, &cells[i], signal);
                write_code(own->file, i, signal);
                fputc('\n', own->file);
            }
}

static sy_status write_dump(FILE *file, void *arg) {
    const systolic_film *film = arg;
    dump own = {film, file};
    for (const systolic_cell *cell = film->cells;
         cell < systolic_film_cells(film, film->frame_count); cell++)
        for (int i = 0; i < REGISTERS; i++)
            own.has_reals |= cell->is_valid[i] && !text_is_whole(cell->values[i]);
    fprintf(file,
            "$comment %s $end\n$timescale 1 ns $end\n$scope module array $end\n"
            "$var wire 1 ! clock $end\n",
            film->title);
    for (int64_t cell = 0; cell < film->rows * film->columns; cell++)
        declare(&own, cell);
    fputs("$upscope $end\n$enddefinitions $end\n", file);
    for (size_t frame = 0; frame < film->frame_count; frame++) {
        fprintf(file, frame ? "#%zu\n1!\n" : "#%zu\n$dumpvars\n0!\n", 10 * frame);
        write_changes(&own, frame);
        if (frame == 0)
            fputs("$end\n", file);
        else
            fprintf(file, "#%zu\n0!\n", 10 * frame + 5);
    }
    fprintf(file, "#%zu\n", 10 * film->frame_count);
    return SY_OK;
}

sy_status systolic_film_write_vcd(const systolic_film *film, const char *path) {
    return sy_file_replace(path, write_dump, (void *)film);
}
