/* A VTKHDF series. Its file has room for the frames to come, which takes no disk until it is used.
 * A frame is written and synced before one number, the count, takes it in, so the file is whole at
 * every moment. More room, or less, means a new file, which is renamed over the old. */
#include "heat/files.h"

#include "base/common.h"
#include "heat/vtkhdf.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char STEPS[] = "/VTKHDF/Steps", TIMES[] = "/VTKHDF/Steps/Values";

static int64_t frame_bytes(const heat_series *series) {
    return (int64_t)heat_cells(series->problem->grid) * (int64_t)sizeof(double);
}

static sy_status set_count(const heat_series *series) {
    heat_hdf file = heat_hdf_open(series->path, true);
    heat_hdf_put(&file, STEPS, "NSteps", H5T_NATIVE_INT64, 1, &series->frames);
    return heat_hdf_close(&file) ? SY_OK : sy_fail_writing(series->path);
}

static bool copy_bytes(int from, off_t from_offset, int to, off_t to_offset, int64_t bytes) {
    for (ssize_t done = 0; bytes > 0; bytes -= done)
        if ((done = copy_file_range(from, &from_offset, to, &to_offset, (size_t)bytes, 0)) <= 0)
            return false;
    return true;
}

static sy_status move_frames(const heat_series *old, const sy_draft *draft, heat_series *made) {
    heat_hdf file = heat_hdf_create(draft->name);
    heat_dataset times = {1, {made->room}};
    made->fields_offset = heat_hdf_add_image(&file, old->problem, made->room).offset;
    heat_hdf_add_group(&file, STEPS);
    heat_hdf_put(&file, STEPS, "NSteps", H5T_NATIVE_INT64, 1, &old->frames);
    heat_hdf_add_dataset(&file, TIMES, &times);
    made->times_offset = times.offset;

    int from = open(old->path, O_RDONLY | O_CLOEXEC), to = fileno(draft->file);
    bool is_moved = heat_hdf_close(&file) &&
                    copy_bytes(from, old->times_offset, to, made->times_offset,
                               old->frames * (int64_t)sizeof(double)) &&
                    copy_bytes(from, old->fields_offset, to, made->fields_offset,
                               old->frames * frame_bytes(old));
    sy_status status = is_moved ? SY_OK : sy_fail_writing(old->path);
    if (from >= 0)
        close(from);
    return status;
}

static sy_status resize(heat_series *series, int64_t room) {
    heat_series made = *series;
    made.room = room;
    sy_draft draft;
    SY_TRY(heat_draft_begin(series->path, &draft));
    SY_TRY(heat_draft_end(&draft, draft.file ? move_frames(series, &draft, &made) : SY_OK));
    *series = made;
    return SY_OK;
}

static sy_status find_earlier_frames(heat_series *series, double time) {
    heat_hdf file = heat_hdf_open(series->path, false);
    int64_t stored = 0;
    heat_hdf_get(&file, STEPS, "NSteps", H5T_NATIVE_INT64, 1, &stored);
    heat_dataset fields = heat_hdf_find_dataset(&file, HEAT_TEMPERATURE);
    heat_dataset times = heat_hdf_find_dataset(&file, TIMES);
    if (!heat_hdf_close(&file) || stored > times.shape[0] || fields.shape[0] != times.shape[0] ||
        memcmp(fields.shape + 1, series->problem->grid, sizeof series->problem->grid) != 0)
        return sy_fail(SY_FILE_ERROR, "%s exists, but is not a series of this grid", series->path);
    series->room = times.shape[0];
    series->times_offset = times.offset;
    series->fields_offset = fields.offset;

    FILE *values = fopen(series->path, "rbe");
    bool is_read = values && fseeko(values, times.offset, SEEK_SET) == 0;
    for (double at = 0; is_read && series->frames < stored; series->frames++)
        if (!(is_read = fread(&at, sizeof at, 1, values) == 1) || at >= time)
            break;
    if (values)
        fclose(values);
    return is_read ? set_count(series) : sy_fail(SY_FILE_ERROR, "cannot read %s", series->path);
}

sy_status heat_series_begin(heat_series *series, const char *path, const heat_problem *problem,
                            double time, int64_t expected) {
    static const double MOST_BYTES_AHEAD = 1e12; /* a file system bounds even a sparse file */
    *series = (heat_series){path, problem};
    bool goes_on = team_rank() == 0 && time > 0 && access(path, F_OK) == 0;
    SY_TRY(team_agree(goes_on ? find_earlier_frames(series, time) : SY_OK));
    team_share(&series->frames, sizeof series->frames);
    team_share(&series->room, sizeof series->room);
    int64_t room = series->frames +
                   sy_min(expected, 1 + (int64_t)(MOST_BYTES_AHEAD / (double)frame_bytes(series)));
    return room > series->room ? resize(series, room) : SY_OK;
}

static sy_status take_in(const heat_series *series, FILE *file, double time) {
    off_t offset = series->times_offset + (series->frames - 1) * (off_t)sizeof time;
    if (pwrite(fileno(file), &time, sizeof time, offset) != sizeof time || fsync(fileno(file)) != 0)
        return sy_fail_writing(series->path);
    return set_count(series);
}

sy_status heat_series_add(heat_series *series, heat_field *field, double time) {
    if (series->frames == series->room)
        SY_TRY(resize(series, 2 * series->room));
    sy_draft in_place = {team_rank() == 0 ? fopen(series->path, "r+be") : NULL, series->path};
    snprintf(in_place.name, sizeof in_place.name, "%s", series->path);
    SY_TRY(team_agree(team_rank() > 0 || in_place.file ? SY_OK : sy_fail_writing(series->path)));
    sy_status status = heat_draft_fill(
        &in_place, series->fields_offset + series->frames++ * frame_bytes(series), field, HEAT_NOW);
    if (status == SY_OK && in_place.file)
        status = take_in(series, in_place.file, time);
    return heat_draft_end(&in_place, status);
}

sy_status heat_series_trim(heat_series *series) {
    return series->frames < series->room ? resize(series, series->frames) : SY_OK;
}
