/* A film as a page that needs nothing else: the player, and then its data. */
#include "systolic/film.h"

#include "base/file.h"
#include "text/text.h"

extern const char systolic_player[];

/* Numbers go as strings, since JSON has no infinity. */
static void write_frame(FILE *file, const systolic_film *film, size_t frame) {
    const systolic_frame *own = &film->frames[frame];
    const systolic_cell *cells = systolic_film_cells(film, frame);
    fprintf(file, "%s\n{fold:%" PRId64 ",topMoves:%d,writes:%zu,cells:[", frame ? "," : "",
            own->fold, own->top_moves, own->writes);
    for (int64_t i = 0; i < film->rows * film->columns; i++) {
        fputs(i ? ",[" : "[", file);
        for (int which = 0; which < REGISTERS; which++)
            fprintf(file, "\"%s\",",
                    cells[i].is_valid[which] ? text_of_real(cells[i].values[which]).text : "");
        fprintf(file, "%d]", cells[i].works);
    }
    fputs("]}", file);
}

static sy_status write_page(FILE *file, void *arg) {
    const systolic_film *film = arg;
    fprintf(file,
            "%s<script>\nshow({title:\"%s\",isSort:%d,rows:%" PRId64 ",columns:%" PRId64
            ",folds:%" PRId64 ",m:%" PRId64 ",n:%" PRId64 ",names:[\"%s\",\"%s\"],writes:[",
            systolic_player, film->title, film->is_sort, film->rows, film->columns, film->folds,
            film->m, film->n, film->is_sort ? "" : film->names[FROM_SIDE],
            film->is_sort ? "" : film->names[FROM_TOP]);
    for (size_t i = 0; i < film->write_count; i++) {
        const systolic_write *write = &film->writes[i];
        fprintf(file, "%s[%" PRId64 ",%" PRId64 ",\"%s\"]", i ? "," : "", write->row, write->column,
                text_of_real(write->value).text);
    }
    fputs("],frames:[", file);
    for (size_t frame = 0; frame < film->frame_count; frame++)
        write_frame(file, film, frame);
    fputs("]});\n</script>\n", file);
    return SY_OK;
}

sy_status systolic_film_write_page(const systolic_film *film, const char *path) {
    return sy_file_replace(path, write_page, (void *)film);
}
