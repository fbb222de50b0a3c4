/* A fold, clock by clock. Operands enter at the edges, each row and column a cycle after the one
 * before, and otherwise move only between neighbours. A zero is a bubble. Rows that hold nothing
 * but bubbles, and columns that the fold does not use, are not clocked. */
#include "systolic/fold.h"

#include "base/common.h"

#include <string.h>

typedef struct fold {
    const systolic_run *run;
    systolic_registers grid;
    systolic_activity *activity;
    int64_t first_row, first_column, rows, columns; /* the part of the product that it has */
    bool holds_sums;
} fold;

/* The lines that have an operand of the stream now, if line 0 has that of time step. */
typedef struct lines {
    int64_t first, end;
} lines;

static lines lines_at(const fold *own, int64_t step, int64_t count) {
    return (lines){sy_max(step - own->run->map.time + 1, 0), sy_min(step + 1, count)};
}

SY_INLINE void count_accesses(const fold *own, int operand, int64_t count) {
    systolic_accesses *sram = &own->activity->sram[operand];
    if (count <= 0)
        return;
    sram->first = sram->count ? sram->first : own->activity->cycles;
    sram->last = own->activity->cycles;
    sram->count += count;
}

SY_INLINE void feed_side(const fold *own, int64_t step) {
    const systolic_matrix from = own->run->side;
    const int64_t *rows = from.rows + own->first_row;
    lines fed = lines_at(own, step, own->rows);
    const int64_t pitch = own->grid.pitch;
    double *latches = own->grid.side - 1;
    if (fed.first > 0 && fed.first <= own->rows)
        latches[(fed.first - 1) * pitch] = 0;
    for (int64_t r = fed.first; r < fed.end; r++)
        latches[r * pitch] = from.data[rows[r] + from.columns[step - r]];
    count_accesses(own, own->run->map.side, fed.end - fed.first);
    own->activity->macs += sy_max(fed.end - fed.first, 0) * own->columns;
}

SY_INLINE void feed_top(const fold *own, int64_t step) {
    const systolic_matrix from = own->run->top;
    const int64_t *columns = from.columns + own->first_column;
    lines fed = lines_at(own, step, own->columns);
    double *latches = own->grid.top - own->grid.pitch;
    if (fed.first > 0 && fed.first <= own->columns)
        latches[fed.first - 1] = 0;
    for (int64_t c = fed.first; c < fed.end; c++)
        latches[c] = from.data[from.rows[step - c] + columns[c]];
    count_accesses(own, own->run->map.top, fed.end - fed.first);
}

/* The stationary operand goes in bottom row first, and each cycle moves all rows down by one. */
SY_INLINE void load_top(const fold *own, int64_t step) {
    const systolic_matrix from = own->run->top;
    int64_t row = own->run->design->rows - 1 - step;
    if (row >= own->rows)
        return;
    memmove(own->grid.top + own->grid.pitch, own->grid.top,
            (size_t)((own->rows - 1 - row) * own->grid.pitch) * sizeof(double));
    for (int64_t c = 0; c < own->columns; c++)
        own->grid.top[c] =
            from.data[from.rows[own->first_row + row] + from.columns[own->first_column + c]];
    count_accesses(own, own->run->map.top, own->columns);
}

/* A held sum leaves in the cycle of its last term, and a moving one when it reaches the bottom.
 * Each column's is a row of the output before its left neighbour's. */
SY_INLINE void collect(const fold *own, int64_t step) {
    const systolic_run *run = own->run;
    const systolic_matrix out = run->out;
    const int64_t bottom = run->design->rows - 1, last = step - run->map.time + 1;
    lines done = own->holds_sums
                     ? (lines){sy_max(last - own->rows + 1, 0), sy_min(last + 1, own->columns)}
                     : lines_at(own, step - bottom, own->columns);
    const int64_t row = own->holds_sums ? own->first_row + last : step - bottom;
    const int64_t first = (own->holds_sums ? last : bottom) * own->grid.pitch;
    const int64_t stride = own->holds_sums ? 1 - own->grid.pitch : 1;
    const int64_t *columns = out.columns + own->first_column;
    const double *sums = own->grid.sum;
    for (int64_t c = done.first; c < done.end; c++)
        out.data[out.rows[row - c] + columns[c]] += sums[first + c * stride];
    count_accesses(own, OFMAP, done.end - done.first);

    for (int64_t c = done.first; run->film && c < done.end; c++) {
        int64_t place[2] = {row - c, own->first_column + c};
        bool is_turned = run->map.side == FILTER;
        run->film->writes[run->film->write_count++] = (systolic_write){
            place[is_turned], place[!is_turned], out.data[out.rows[row - c] + columns[c]]};
    }
}

/* step is negative while the stationary operand is loaded. */
static void record(const fold *own, int64_t step) {
    const systolic_run *run = own->run;
    systolic_cell *cells =
        systolic_film_add(run->film, own->activity->folds, own->holds_sums || step < 0);
    int64_t loaded = own->rows + sy_min(step + 1, 0);
    for (int64_t r = 0; r < (own->holds_sums ? own->rows : run->design->rows); r++)
        for (int64_t c = 0, at = r * own->grid.pitch; c < own->columns; c++, at++) {
            bool is_reached = step - r - c >= 0 && step - r - c < run->map.time;
            bool works = is_reached && r < own->rows;
            cells[r * run->design->columns + c] = (systolic_cell){
                {own->grid.side[at], own->grid.top[at], own->grid.sum[at]},
                {works, own->holds_sums ? works : r < loaded, own->holds_sums || is_reached},
                works};
        }
}

static void end_cycle(const fold *own, int64_t step) {
    if (own->run->film)
        record(own, step);
    own->activity->cycles++;
}

void systolic_run_fold(const systolic_run *run, systolic_registers grid, int64_t row_fold,
                       int64_t column_fold, systolic_activity *activity) {
    const systolic_design *design = run->design;
    fold own = {run, grid, activity, row_fold * design->rows, column_fold * design->columns};
    own.rows = sy_min(design->rows, run->map.rows - own.first_row);
    own.columns = own.grid.columns = sy_min(design->columns, run->map.columns - own.first_column);
    own.holds_sums = design->dataflow == OUTPUT_STATIONARY;
    for (int64_t step = 0; step < run->map.loading; step++) {
        load_top(&own, step);
        end_cycle(&own, step - run->map.loading);
    }

    /* A marker enters with the last operand, and hops with it down the side and along the bottom.
     * The fold ends when it leaves. */
    int64_t clocked = own.holds_sums ? own.rows : design->rows;
    for (int64_t step = 0, down = 0, along = 0; along < design->columns; step++) {
        feed_side(&own, step);
        if (own.holds_sums)
            feed_top(&own, step);
        (own.holds_sums ? run->clock->with_sums_held : run->clock->with_sums_moving)(
            &own.grid, sy_max(step - run->map.time - own.columns + 1, 0),
            sy_min(step + 1, clocked));
        collect(&own, step);
        end_cycle(&own, step);
        if (step + 1 >= run->map.time)
            ++*(down + 1 < design->rows ? &down : &along);
    }
    activity->folds++;
}
