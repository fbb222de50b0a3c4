/* Keeping a film. */
#include "systolic/film.h"

#include "base/status.h"

#include <stdlib.h>

sy_status systolic_film_reserve(systolic_film *film, int64_t frames, int64_t writes) {
    int64_t elements = film->rows * film->columns;
    if ((double)frames * (double)elements > (double)film->most_cells)
        return sy_fail(SY_INVALID,
                       "%" PRId64 " cycles of %" PRId64 " elements are too many to record; the "
                       "limit is %zu element-cycles",
                       frames - 1, elements, film->most_cells);
    film->frames = calloc((size_t)frames, sizeof *film->frames);
    film->cells = calloc((size_t)(frames * elements), sizeof *film->cells);
    film->writes = calloc((size_t)writes + 1, sizeof *film->writes);
    return film->frames && film->cells && film->writes ? SY_OK : sy_fail_memory();
}

systolic_cell *systolic_film_add(systolic_film *film, int64_t fold, bool top_moves) {
    film->frames[film->frame_count] = (systolic_frame){fold, top_moves, film->write_count};
    return systolic_film_cells(film, film->frame_count++);
}

void systolic_film_free(systolic_film *film) {
    free(film->frames);
    free(film->cells);
    free(film->writes);
}

const double *systolic_film_coming(const systolic_film *film, size_t frame, int which, int64_t line,
                                   size_t cycles) {
    frame += cycles;
    if (frame >= film->frame_count || (which == FROM_TOP && !film->frames[frame].top_moves))
        return NULL;
    const systolic_cell *edge =
        systolic_film_cells(film, frame) + (which == FROM_TOP ? line : line * film->columns);
    return edge->is_valid[which] ? &edge->values[which] : NULL;
}
