/* The PNG and the GIF. */
#include "heat/pictures.h"

#include "base/common.h"
#include "base/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A resumed run leaves the earlier frames' file alone. */
static void name_gif(heat_pictures *pictures, const char *path, int64_t first_step) {
    const char *dot = strrchr(path, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? dot - path : (ptrdiff_t)strlen(path));
    if (first_step > 0 && access(path, F_OK) == 0)
        snprintf(pictures->gif_path, PATH_MAX, "%.*s_it%06" PRId64 "%s", stem, path, first_step,
                 path + stem);
    else
        snprintf(pictures->gif_path, PATH_MAX, "%s", path);
}

static sy_status allocate(heat_pictures *pictures, int64_t first_step) {
    const char *gif = pictures->settings->gif;
    pictures->frame_bytes =
        (size_t)(1 + pictures->map.rows * pictures->map.columns) * sizeof(double);
    if (!(pictures->frame = malloc(pictures->frame_bytes)))
        return sy_fail_memory();
    pictures->map.values = pictures->frame + 1;
    if (!gif)
        return SY_OK;
    name_gif(pictures, gif, first_step);
    return (pictures->spool = tmpfile()) ? SY_OK : sy_fail_writing("a temporary file");
}

sy_status heat_pictures_begin(heat_pictures *pictures, const heat_settings *settings,
                              const heat_problem *problem, int64_t first_step) {
    int axis = settings->picture_axis, down = axis == 0, along = axis == 2 ? 1 : 2;
    int64_t planes = problem->grid[axis];
    *pictures =
        (heat_pictures){settings,
                        settings->picture_index < 0 ? planes / 2 : settings->picture_index,
                        {NULL, problem->grid[down], problem->grid[along], problem->spacing[down],
                         problem->spacing[along], .caption = pictures->caption},
                        .low = INFINITY,
                        .high = -INFINITY};
    if (pictures->index >= planes)
        return sy_fail(SY_INVALID, "--slice is at %" PRId64 ", but %c goes from 0 to %" PRId64,
                       pictures->index, "zyx"[axis], planes - 1);
    bool draws = team_rank() == 0 && (settings->png || settings->gif);
    return team_agree(draws ? allocate(pictures, first_step) : SY_OK);
}

void heat_pictures_end(heat_pictures *pictures) {
    if (pictures->spool)
        fclose(pictures->spool);
    free(pictures->frame);
}

static sy_status take_frame(heat_pictures *pictures, heat_field *field, double time, double *low,
                            double *high) {
    double *frame = pictures->frame;
    SY_TRY(heat_field_plane(field, pictures->settings->picture_axis, pictures->index,
                            frame ? frame + 1 : NULL));
    for (size_t i = 1; frame && i < pictures->frame_bytes / sizeof *frame; i++) {
        *low = fmin(*low, frame[i]);
        *high = fmax(*high, frame[i]);
    }
    if (frame)
        frame[0] = time;
    return SY_OK;
}

static sy_status draw(heat_pictures *pictures, double low, double high, picture *made) {
    const double *scale = pictures->settings->scale;
    pictures->map.low = scale[0] < scale[1] ? scale[0] : low;
    pictures->map.high = scale[0] < scale[1] ? scale[1] : high;
    snprintf(pictures->caption, sizeof pictures->caption, "t = %.6g s", pictures->frame[0]);
    return picture_draw(&pictures->map, made);
}

static sy_status draw_spooled(void *arg, int64_t frame, picture *made) {
    heat_pictures *pictures = arg;
    ssize_t bytes = (ssize_t)pictures->frame_bytes;
    if (pread(fileno(pictures->spool), pictures->frame, (size_t)bytes, frame * bytes) != bytes)
        return sy_fail(SY_FILE_ERROR, "cannot read a temporary file back");
    return draw(pictures, pictures->low, pictures->high, made);
}

static sy_status write_gif(FILE *file, void *arg) {
    return picture_write_gif(file, ((heat_pictures *)arg)->frames, draw_spooled, arg);
}

/* Drawing again only after some times as long keeps it to a small share of the run. */
static sy_status redraw(heat_pictures *pictures) {
    static const double PATIENCE = 8;
    if (pictures->frames_drawn == pictures->frames)
        return SY_OK;
    double start = sy_now();
    SY_TRY(sy_file_replace(pictures->gif_path, write_gif, pictures));
    pictures->frames_drawn = pictures->frames;
    pictures->next_drawing = sy_now() + PATIENCE * (sy_now() - start);
    return SY_OK;
}

static sy_status spool_frame(heat_pictures *pictures) {
    if (fwrite(pictures->frame, pictures->frame_bytes, 1, pictures->spool) != 1 ||
        fflush(pictures->spool) != 0)
        return sy_fail_writing("a temporary file");
    pictures->frames++;
    return sy_now() >= pictures->next_drawing ? redraw(pictures) : SY_OK;
}

sy_status heat_pictures_add_frame(heat_pictures *pictures, heat_field *field, double time) {
    SY_TRY(take_frame(pictures, field, time, &pictures->low, &pictures->high));
    return team_agree(pictures->spool ? spool_frame(pictures) : SY_OK);
}

sy_status heat_pictures_flush(heat_pictures *pictures) {
    return team_agree(redraw(pictures));
}

static sy_status write_png(FILE *file, void *image) {
    return picture_write_png(file, image);
}

sy_status heat_pictures_write_png(heat_pictures *pictures, heat_field *field, double time) {
    double low = INFINITY, high = -INFINITY;
    SY_TRY(take_frame(pictures, field, time, &low, &high));
    picture image = {0};
    sy_status status = pictures->frame ? draw(pictures, low, high, &image) : SY_OK;
    if (image.pixels)
        status = sy_file_replace(pictures->settings->png, write_png, &image);
    free(image.pixels);
    return team_agree(status);
}
