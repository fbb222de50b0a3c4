/* Depthwise layers of 3 x 3 or 5 x 5, at strides of 1 or 2, whose input and output have dense rows.
 * The vectors run along those, and read the input where it lies, with the padding masked. The bits
 * are those of depthwise.inc. */

enum {
    WIDEST_WINDOW = 5
};

/* A column of vectors of outputs, in the first channel. from is where their windows would begin,
 * and the rows are counted from there. */
typedef struct column_job {
    const float *from;
    float *to;
    sy_stretch inside; /* the rows that are not padding */
    int64_t from_pitch, to_pitch, rows;
    part outputs;
    lane_span seen[WIDEST_WINDOW][2]; /* from each column of the window on, and a vector further */
} column_job;

/* One channel of one image, and how far it is from the first. */
typedef struct plane_job {
    int64_t from, to;
    const float *taps;
    float bias, floor;
} plane_job;

SY_INLINE f32s seen_through(const column_job *own, const float *row, int column, int stride) {
    int first = column & -stride;
    f32s near = (f32s)load_span((const char *)(row + first), own->seen[first][0]);
    if (stride == 1)
        return near;
    f32s far = (f32s)load_span((const char *)(row + first + LANES), own->seen[first][1]);
    return column % 2 ? ODDS(near, far) : EVENS(near, far);
}

SY_INLINE void add_plane_row(const column_job *own, const f32s *weights, const float *from, int row,
                             bool is_inside, int side, int stride, f32s *sums) {
    UNROLLED
    for (int s = 0; s < side; s++) {
        f32s seen = is_inside ? seen_through(own, from, s, stride) : (f32s){0};
        UNROLLED
        for (int r = row; r < side; r += stride)
            sums[r / stride] = MULTIPLY_ADD(weights[r * side + s], seen, sums[r / stride]);
    }
}

/* Goes down the column, so that each row is loaded once for all the outputs that are open. */
SY_INLINE void slide(const column_job own, const plane_job *in, const f32s *weights, int side,
                     int stride) {
    const int open = (side + stride - 1) / stride;
    const finish how = {SPREAD(in->bias), SPREAD(in->floor)};
    const uint64_t inside = (uint64_t)(own.inside.end - own.inside.begin);
    const float *from = own.from + in->from;
    float *to = own.to + in->to;
    f32s sums[WIDEST_WINDOW] = {0};
    for (int64_t y = 1 - open, at = -own.inside.begin; y < own.rows; y++) {
        UNROLLED
        for (int row = 0; row < stride; row++, at++, from += own.from_pitch)
            if (__builtin_expect((uint64_t)at < inside, 1))
                add_plane_row(&own, weights, from, row, true, side, stride, sums);
            else
                add_plane_row(&own, weights, from, row, false, side, stride, sums);
        if (y >= 0)
            end_sum(to + y * own.to_pitch, sums[open - 1], false, how, false, own.outputs);
        UNROLLED
        for (int i = open - 1; i >= 0; i--)
            sums[i] = i ? sums[i - 1] : (f32s){0};
    }
}

SY_INLINE void sum_plane(const plane_job *own, const column_job *columns, int64_t count, int side,
                         int stride) {
    f32s weights[WIDEST_WINDOW * WIDEST_WINDOW];
    UNROLLED_FULLY
    for (int i = 0; i < side * side; i++)
        weights[i] = SPREAD(own->taps[i * LANES]);
    for (int64_t i = 0; i < count; i++)
        slide(columns[i], own, weights, side, stride);
}

#define DEFINE_SLIDE(name, side, stride)                                                           \
    static void name##_##side##_##stride(const plane_job *own, const column_job *columns,          \
                                         int64_t count) {                                          \
        sum_plane(own, columns, count, side, stride);                                              \
    }
#define LIST_SLIDE(name, side, stride) name##_##side##_##stride,
KNOWN_WINDOWS(DEFINE_SLIDE, slide)
static void (*const slide_kernels[])(const plane_job *, const column_job *,
                                     int64_t) = {KNOWN_WINDOWS(LIST_SLIDE, slide)};

static column_job column_at(const sy_conv_work *work, const box *all, int64_t x) {
    const sy_layer *layer = work->layer;
    int64_t top = all->first[1] * layer->stride[0] - layer->padding[0],
            left = (all->first[2] + x) * layer->stride[1] - layer->padding[1];
    column_job made = {work->arrays[SY_INPUT] + all->first[0] * STRIDES(SY_INPUT)[0] +
                           top * STRIDES(SY_INPUT)[2] + left,
                       .to = work->arrays[SY_OUTPUT] + corner_of(all, STRIDES(SY_OUTPUT)) + x,
                       {-top, layer->size[0] - top},
                       STRIDES(SY_INPUT)[2],
                       STRIDES(SY_OUTPUT)[2],
                       all->count[1],
                       .outputs = part_of((int)sy_min(all->count[2] - x, LANES))};
    for (int s = 0; s < layer->window[1]; s++)
        for (int64_t half = 0, at = left + s; half < 2; half++, at += LANES)
            made.seen[s][half] =
                span_of((int)sy_clamp(-at, 0, LANES), (int)sy_clamp(layer->size[1] - at, 0, LANES));
    return made;
}

/* The hardware follows columns through memory poorly, so each fetches some rows of the next
 * channel. GCC drops the call of a function that only fetches. */
SY_INLINE void fetch_share(const sy_conv_work *work, const box *all, const column_job *first,
                           const plane_job *own, int64_t column, int64_t columns) {
    const float *corners[] = {first->from + own->from, first->to + own->to};
    for (int i = 0; i < 2; i++) {
        const int64_t *strides = STRIDES(i ? SY_OUTPUT : SY_INPUT);
        int64_t rows = i ? all->count[1] : work->plan.axes[0].length,
                width = i ? all->count[2] : work->plan.axes[1].length;
        for (int64_t y = rows * column / columns, end = rows * (column + 1) / columns; y < end; y++)
            for (int64_t x = 0; x < width; x += SY_WIDEST_LANES)
                __builtin_prefetch(corners[i] + strides[1] + y * strides[2] + x, 0, 2);
    }
}

/* A box is at most SY_WIDEST_SLIDE vectors wide. */
static void depthwise_by_planes(const sy_conv_work *work, int group, int64_t index,
                                sy_stretch channels, float *scratch) {
    const box all = box_at(work, group, index);
    const int64_t *input = STRIDES(SY_INPUT), *output = STRIDES(SY_OUTPUT),
                  count = sy_divide_up(all.count[2], LANES);
    const int kind = kind_of_window(work->layer);
    /* Wide planes lose little by fetching, and most without it. */
    const bool fetches = input_elements(work) > (count > 4 ? FETCHED_FROM / 2 : FETCHED_FROM);
    const float floor = list_biases(work, channels, scratch)[0];
    column_job columns[SY_WIDEST_SLIDE];
    for (int64_t i = 0; i < count; i++)
        columns[i] = column_at(work, &all, i * LANES);
    for (int64_t image = 0; image < all.count[0]; image++)
        for (int64_t c = channels.begin; c < channels.end; c++) {
            plane_job own = {image * input[0] + c * input[1], image * output[0] + c * output[1],
                             taps_at(work, 0, c / LANES, 0) + c % LANES,
                             scratch[c - channels.begin], floor};
            int64_t step = fetches ? 1 : count;
            for (int64_t i = 0; i < count; i += step) {
                if (fetches)
                    fetch_share(work, &all, columns, &own, i, count);
                slide_kernels[kind](&own, columns + i, step);
            }
        }
}
