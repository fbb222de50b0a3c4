/* The linear array that sorts. In even cycles the cells 0 and 1, 2 and 3, and so on compare their
 * keys, and in odd ones the cells 1 and 2, 3 and 4. Two quiet cycles in a row end it. */
#include "systolic/simulate.h"

#include "base/status.h"

#include <math.h>

enum {
    MOST_KEYS = 1 << 15
};

static systolic_cell *record(systolic_film *film, const double *keys) {
    systolic_cell *cells = systolic_film_add(film, 0, false);
    for (int64_t i = 0; i < film->columns; i++) {
        cells[i].values[HELD] = keys[i];
        cells[i].is_valid[HELD] = true;
    }
    return cells;
}

static bool is_out_of_order(double left, double right) {
    return left > right || (isnan(left) && !isnan(right));
}

static int64_t run_phase(double *keys, int64_t count, int64_t first, systolic_cell *cells) {
    int64_t swaps = 0;
    for (int64_t i = first; i + 1 < count; i += 2) {
        double left = keys[i], right = keys[i + 1];
        bool swaps_here = is_out_of_order(left, right);
        keys[i] = swaps_here ? right : left;
        keys[i + 1] = swaps_here ? left : right;
        swaps += swaps_here;
        if (cells) {
            cells[i].values[HELD] = keys[i];
            cells[i + 1].values[HELD] = keys[i + 1];
            cells[i].works = swaps_here;
        }
    }
    return swaps;
}

sy_status systolic_sort(double *keys, int64_t count, systolic_film *film,
                        systolic_sorting *counts) {
    if (count < 1 || count > MOST_KEYS)
        return sy_fail(SY_INVALID, "the linear array takes 1 to %d keys, not %" PRId64, MOST_KEYS,
                       count);
    if (film) {
        *film = (systolic_film){film->most_cells, true, 1, count, 1, .names[HELD] = "key"};
        snprintf(film->title, sizeof film->title,
                 "Odd-even transposition sort on a linear array of %" PRId64, count);
        SY_TRY(systolic_film_reserve(film, count + 1, 0));
        record(film, keys);
    }
    /* As many cycles as keys are always enough. */
    for (*counts = (systolic_sorting){0};
         counts->cycles < count && counts->cycles < counts->phases + 2; counts->cycles++) {
        int64_t swaps =
            run_phase(keys, count, counts->cycles % 2, film ? record(film, keys) : NULL);
        counts->phases = swaps ? counts->cycles + 1 : counts->phases;
        counts->swaps += swaps;
    }
    return SY_OK;
}
