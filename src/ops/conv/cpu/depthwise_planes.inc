/* Depthwise layers of 3 x 3 or 5 x 5, at strides of 1 or 2, whose input and output have dense rows.
 * The vectors run along those, so nothing is turned. The bits are those of depthwise.inc. */

enum {
    WIDEST_WINDOW = 5
};

/* What a vector of outputs sees in one row, through one column of the window. */
SY_INLINE f32s column_of(const float *row, int column, int stride) {
    if (stride == 1)
        return AT(row + column);
    row += column & -2;
    return column % 2 ? ODDS(AT(row), AT(row + LANES)) : EVENS(AT(row), AT(row + LANES));
}

/* One channel of a box. */
typedef struct plane_job {
    const float *patch, *taps;
    float *to;
    plane size; /* with the patch's pitch, and the output's */
    float bias, floor;
} plane_job;

/* Goes down a column of vectors, so that each row of the patch is loaded once for all its outputs.
 * At a stride of 2 it reads one row more, to no effect. */
SY_INLINE void slide(const plane_job *own, const f32s *weights, int64_t x, int side, int stride) {
    const int open = (side + stride - 1) / stride;
    const plane size = own->size;
    const part some = part_of((int)sy_min(size.columns - x, LANES));
    const finish how = {SPREAD(own->bias), SPREAD(own->floor)};
    const float *from = own->patch + x * stride;
    float *to = own->to + x;
    f32s sums[WIDEST_WINDOW] = {0};
    for (int64_t y = 1 - open; y < size.rows; y++) {
        UNROLLED
        for (int row = 0; row < stride; row++, from += size.from_pitch) {
            UNROLLED
            for (int s = 0; s < side; s++) {
                f32s seen = column_of(from, s, stride);
                UNROLLED
                for (int r = row; r < side; r += stride)
                    sums[r / stride] = MULTIPLY_ADD(weights[r * side + s], seen, sums[r / stride]);
            }
        }
        if (y >= 0)
            end_sum(to + y * size.to_pitch, sums[open - 1], false, how, false, some);
        UNROLLED
        for (int i = open - 1; i >= 0; i--)
            sums[i] = i ? sums[i - 1] : (f32s){0};
    }
}

SY_INLINE void sum_plane(const plane_job *own, int side, int stride) {
    f32s weights[WIDEST_WINDOW * WIDEST_WINDOW];
    UNROLLED_FULLY
    for (int i = 0; i < side * side; i++)
        weights[i] = SPREAD(own->taps[i * LANES]);
    for (int64_t x = 0; x < own->size.columns; x += LANES)
        slide(own, weights, x, side, stride);
}

#define DEFINE_PLANE(name, side, stride)                                                           \
    static void name##_##side##_##stride(const plane_job *own) {                                   \
        sum_plane(own, side, stride);                                                              \
    }
#define LIST_PLANE(name, side, stride) name##_##side##_##stride,
KNOWN_WINDOWS(DEFINE_PLANE, plane)
static void (*const plane_kernels[])(const plane_job *) = {KNOWN_WINDOWS(LIST_PLANE, plane)};

/* Two patches take turns, since loads would wait for the stores that have just filled one. Their
 * padding is cleared once. */
static void depthwise_by_planes(const sy_conv_work *work, int group, int64_t index,
                                sy_stretch channels, float *scratch) {
    const box all = box_at(work, group, index);
    const int64_t pitch = work->plan.strides[2], *input = STRIDES(SY_INPUT),
                  *output = STRIDES(SY_OUTPUT);
    const int kind = kind_of_window(work->layer);
    sy_stretch rows, columns;
    int64_t corner = seen_by(work, &all, 0, &rows) * pitch + seen_by(work, &all, 1, &columns);
    const plane seen = {columns.begin < columns.end ? rows.end - rows.begin : 0,
                        columns.end - columns.begin, input[2], pitch};
    float *patches[] = {scratch + work->plan.patch, scratch + work->plan.patch + work->plan.phase};
    plane_job own = {.size = {all.count[1], all.count[2], pitch, output[2]},
                     .floor = list_biases(work, channels, scratch)[0]};
    clear_floats(patches[0], work->plan.all - work->plan.patch);
    for (int64_t image = 0; image < all.count[0]; image++) {
        const float *from =
            pixels_at(work, SY_INPUT, all.first[0] + image, 0, rows.begin, columns, 0).first;
        float *to = work->arrays[SY_OUTPUT] + corner_of(&all, output) + image * output[0];
        for (int64_t c = channels.begin - 1; c < channels.end; c++) {
            if (c + 1 < channels.end)
                copy_plane(patches[~c & 1] + corner, from + (c + 1) * input[1], seen, 1);
            if (c < channels.begin)
                continue;
            own.patch = patches[c & 1];
            own.taps = work->arrays[SY_FORM] + (c & -LANES) * work->depth + (c & (LANES - 1));
            own.to = to + c * output[1];
            own.bias = scratch[c - channels.begin];
            plane_kernels[kind](&own);
        }
    }
}
