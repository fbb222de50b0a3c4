/* A job's box of outputs, and storing its sums. */

/* Its first image, row and column of the output, and how many of each. Its pixels of an image may
 * begin and end within a row. */
typedef struct box {
    int group;
    int64_t first[3], count[3];
    int64_t skipped, pixels;
} box;

static box box_at(const sy_conv_work *work, int group, int64_t index) {
    const sy_layer *layer = work->layer;
    const sy_conv_scheme *scheme = &work->job->scheme;
    const int64_t *boxes = work->plan.boxes;
    int64_t image = index / (boxes[1] * boxes[2]) * scheme->box[0],
            left = index % boxes[2] * scheme->box[2];
    int64_t columns = sy_min(scheme->box[2], layer->out[1] - left);
    int64_t most = boxes[2] > 1 ? scheme->box[1] * columns : scheme->block,
            first = index / boxes[2] % boxes[1] * most;
    int64_t count = sy_min(most, layer->out[0] * columns - first), skipped = first % columns;
    return (box){group,
                 {image, first / columns, left},
                 {sy_min(scheme->box[0], layer->images - image),
                  sy_divide_up(skipped + count, columns), columns},
                 skipped,
                 count};
}

/* Where a box's first output is in an array with these strides. */
SY_INLINE int64_t corner_of(const box *own, const int64_t strides[4]) {
    return own->first[0] * strides[0] + own->first[1] * strides[2] + own->first[2] * strides[3];
}

/* For an output whose channels are not dense. A pixel has so many vectors of sums; of the filters
 * that are left, those after them are fetched. */
static void store_sums(const sy_conv_work *work, const box *own, int64_t filter,
                       int64_t filters_left, const float *sums, int64_t vectors) {
    const finish as_they_are = {-(f32s){0}, SPREAD(-INFINITY)};
    const int64_t columns = own->count[2], pitch = vectors * LANES;
    bool is_one_run = STRIDES(SY_OUTPUT)[2] == columns * STRIDES(SY_OUTPUT)[3];
    for (int64_t image = 0; image < own->count[0]; image++)
        for (int64_t at = own->skipped, end = at + own->pixels, count = 0; at < end; at += count) {
            int64_t x = at % columns, left = own->first[2] + x;
            count = is_one_run ? end - at : sy_min(end - at, columns - x);
            for (int64_t k = 0; k < sy_min(pitch, filters_left); k += LANES)
                store_pixels(pixels_at(work, SY_OUTPUT, own->first[0] + image, filter + k,
                                       own->first[1] + at / columns,
                                       (sy_stretch){left, left + count}, filters_left - k),
                             &as_they_are,
                             sums + (image * own->count[1] * columns + at) * pitch + k, pitch);
        }
}
