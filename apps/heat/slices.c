/* The CSV slices. */
#include "heat/slices.h"

#include "base/common.h"
#include "base/file.h"
#include "heat/decimal.h"

#include <stdlib.h>
#include <sys/stat.h>

typedef struct heat_slice slice;

static sy_status write_text(sy_context *context, void *arg) {
    (void)context;
    const slice *own = arg;
    char text[64 * SY_KIB], *end = text;
    sy_draft draft;
    SY_TRY(sy_draft_begin(own->path, &draft));
    const double *value = own->values;
    for (int64_t row = 0; row < own->rows; row++)
        for (int64_t left = own->columns - 1; left >= 0; left--) {
            end = heat_write_decimal(end, *value++);
            end[0] = left ? ',' : '\n';
            end[1] = ' ';
            end += left ? 2 : 1;
            if (end + HEAT_DECIMAL_ROOM > text + sizeof text) {
                fwrite(text, 1, (size_t)(end - text), draft.file);
                end = text;
            }
        }
    fwrite(text, 1, (size_t)(end - text), draft.file);
    return sy_draft_end(&draft, SY_OK, false);
}

static sy_status await(slice *own) {
    sy_status status = own->writer ? sy_future_wait(own->writer, SY_FOREVER) : SY_OK;
    sy_future_destroy(own->writer);
    own->writer = NULL;
    return status;
}

static sy_status get_ready(slice *own, const int64_t grid[3], int64_t step) {
    SY_TRY(await(own));
    snprintf(own->path, sizeof own->path, "data/heat3d%s/u_xy_it%06" PRId64 ".csv",
             team_uses_mpi ? "_mpi" : "", step);
    own->rows = grid[1];
    own->columns = grid[2];
    if (!own->values) {
        sy_file_make_folders(own->path, ACCESSPERMS);
        own->values = malloc((size_t)(own->rows * own->columns) * sizeof *own->values);
    }
    return own->values ? SY_OK : sy_fail_memory();
}

sy_status heat_slices_write(heat_slices *slices, heat_field *field, int64_t step) {
    const int64_t *grid = field->block.grid;
    int64_t in_flight = sy_clamp(sy_runtime_threads(field->runtime), 2, HEAT_MOST_SLICES);
    slice *own = &slices->ring[slices->count++ % in_flight];
    SY_TRY(team_agree(team_rank() == 0 ? get_ready(own, grid, step) : SY_OK));
    SY_TRY(heat_field_plane(field, 0, grid[0] / 2, own->values));
    if (team_rank() == 0)
        own->writer = sy_async(field->runtime, &(sy_task_desc){"slice", write_text, own}, SY_NOW);
    return team_agree(team_rank() > 0 || own->writer ? SY_OK : sy_last_status());
}

sy_status heat_slices_end(heat_slices *slices) {
    sy_failure failure = {SY_OK};
    for (slice *own = slices->ring; own < slices->ring + HEAT_MOST_SLICES; own++) {
        sy_status status = await(own);
        if (status != SY_OK && failure.status == SY_OK)
            sy_failure_keep(&failure, status);
        free(own->values);
        own->values = NULL;
    }
    return sy_failure_raise(&failure);
}
