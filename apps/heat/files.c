/* Writing the field into one file from all ranks. */
#include "heat/files.h"

#include "heat/vtkhdf.h"

#include <string.h>
#include <strings.h>
#include <systole/npy.h>

sy_status heat_draft_begin(const char *path, sy_draft *draft) {
    *draft = (sy_draft){.path = path};
    SY_TRY(team_agree(team_rank() == 0 ? sy_draft_begin(path, draft) : SY_OK));
    team_share(draft->name, sizeof draft->name);
    return SY_OK;
}

sy_status heat_draft_end(sy_draft *draft, sy_status status) {
    return team_agree(sy_draft_end(draft, status, true));
}

sy_status heat_draft_fill(const sy_draft *draft, int64_t offset, heat_field *field, int which) {
    team_share(&offset, sizeof offset);
    sy_view view;
    SY_TRY(heat_field_map(field, which, SY_READ, &view));
    sy_status status = team_write(draft->file, draft->name, offset, &view);
    sy_array_unmap(field->cells[which]);
    return status == SY_OK ? SY_OK
                           : sy_fail(status, "cannot write %s: %s", draft->path, sy_last_error());
}

static sy_status lay_out_result(const sy_draft *draft, const heat_problem *problem,
                                int64_t *offset) {
    const char *extension = strrchr(draft->path, '.');
    if (extension && strcasecmp(extension, ".vtkhdf") == 0) {
        heat_hdf file = heat_hdf_create(draft->name);
        *offset = heat_hdf_add_image(&file, problem, 0).offset;
        return heat_hdf_close(&file) ? SY_OK : sy_fail_writing(draft->path);
    }
    const int64_t *grid = problem->grid;
    sy_npy_write_header(draft->file, SY_F64, SY_SHAPE(grid[0], grid[1], grid[2]));
    *offset = ftello(draft->file);
    return fflush(draft->file) == 0 ? SY_OK : sy_fail_writing(draft->path);
}

sy_status heat_write_result(const char *path, const heat_problem *problem, heat_field *field) {
    sy_draft draft;
    int64_t offset = 0;
    SY_TRY(heat_draft_begin(path, &draft));
    sy_status status = team_agree(draft.file ? lay_out_result(&draft, problem, &offset) : SY_OK);
    if (status == SY_OK)
        status = heat_draft_fill(&draft, offset, field, HEAT_NOW);
    return heat_draft_end(&draft, status);
}
