/* Depthwise layers, which make no product. Vectors run along the channels, and a few outputs of a
 * row share their inputs in registers. An array whose channels are dense is used where it lies;
 * another is turned, a box and a vector of channels at a time. It runs against moving them in and
 * out. */

enum {
    WIDEST_STRIP = TILE_ROWS,
    KINDS = 5,             /* of window */
    FETCHED_FROM = 2 << 20 /* elements of the input */
};

/* Some outputs of a row, for some vectors of channels. Rows and columns count from the first that
 * from has. */
typedef struct strip_job {
    const sy_layer *layer;
    const float *from, *taps, *biases;
    const float *ahead; /* or NULL: what to fetch, as fast as the input is used up */
    float *to;
    int64_t top, left, rows, columns;
    int64_t down, across, to_across, channels;
    alignas(VECTOR_BYTES) f32s floor;
} strip_job;

/* x counts from the strip's first column, which is at this distance. A row of padding has no
 * columns. */
SY_INLINE f32s pixel_of(const strip_job *own, int64_t at, int64_t columns, int64_t x, part some) {
    static const f32s padding;
    bool is_inside = (uint64_t)(own->left + x) < (uint64_t)columns;
    return (f32s)load_part(is_inside ? (const char *)(own->from + at + x * own->across)
                                     : (const char *)&padding,
                           some);
}

/* One row of the window. Its width is 0 if it is not known, or dilated. */
SY_INLINE void add_row(const strip_job *own, int64_t at, int64_t columns, part some,
                       const float *taps, int count, int width, int stride,
                       f32s sums[WIDEST_STRIP]) {
    for (int64_t s = 0; !width && s < own->layer->window[1]; s++) {
        UNROLLED
        for (int64_t i = 0; i < count; i++)
            sums[i] = MULTIPLY_ADD(AT(taps + s * LANES),
                                   pixel_of(own, at, columns,
                                            i * own->layer->stride[1] + s * own->layer->dilation[1],
                                            some),
                                   sums[i]);
    }
    UNROLLED_FULLY
    for (int x = 0; x < (count - 1) * stride + width; x++) {
        f32s pixel = pixel_of(own, at, columns, x, some);
        UNROLLED
        for (int i = 0; i < count; i++)
            if (x >= i * stride && x < i * stride + width)
                sums[i] = MULTIPLY_ADD(AT(taps + (x - i * stride) * LANES), pixel, sums[i]);
    }
}

SY_INLINE void sum_strip(const strip_job *job, int count, int width, int stride) {
    const strip_job own = *job;
    const int64_t height = own.layer->window[0], apart = own.layer->dilation[0];
    const int64_t taps_a_row = width ? width : own.layer->window[1];
    const float *taps = own.taps;
    for (int64_t c = 0; c < own.channels; c += LANES) {
        part some = part_of((int)sy_min(own.channels - c, LANES));
        f32s sums[WIDEST_STRIP] = {0};
        for (int64_t r = 0, y = own.top; r < height; r++, y += apart, taps += taps_a_row * LANES)
            add_row(&own, y * own.down + own.left * own.across + c,
                    y >= 0 && y < own.rows ? own.columns : 0, some, taps, count, width, stride,
                    sums);
        for (int64_t i = 0, lines = (int64_t)count * stride * stride; own.ahead && i < lines; i++)
            __builtin_prefetch(own.ahead + c * lines + i * LANES, 0, 2);
        finish how = {AT(own.biases + c), own.floor};
        UNROLLED
        for (int i = 0; i < count; i++)
            end_sum(own.to + c + i * own.to_across, sums[i], false, how, false, some);
    }
}

/* The widths and strides that have kernels of their own. Any other's kind follows theirs. */
#define KNOWN_WINDOWS(X, first) X(first, 3, 1) X(first, 3, 2) X(first, 5, 1) X(first, 5, 2)
#define STRIP_KINDS(X, count) KNOWN_WINDOWS(X, count) X(count, 0, 0)

SY_INLINE int kind_of_window(const sy_layer *layer) {
    return sy_is_known_window(layer, 1) ? layer->window[1] - 3 + layer->stride[1] - 1 : KINDS - 1;
}

#define DEFINE_STRIP(count, width, stride)                                                         \
    static void strip_##count##_##width##_##stride(const strip_job *own) {                         \
        sum_strip(own, count, width, stride);                                                      \
    }
#define LIST_STRIP(count, width, stride) strip_##count##_##width##_##stride,
EACH_HEIGHT(STRIP_KINDS, DEFINE_STRIP)
static void (*const strip_kernels[])(const strip_job *) = {EACH_HEIGHT(STRIP_KINDS, LIST_STRIP)};

static void sum_strips(strip_job *own, const box *all, int64_t to_down, bool fetches) {
    const sy_layer *layer = own->layer;
    const int stride = layer->stride[1], kind = kind_of_window(layer);
    const int64_t top = own->top, left = own->left;
    float *to = own->to;
    for (int64_t y = 0; y < all->count[1]; y++)
        for (int64_t x = 0, count = 0; x < all->count[2]; x += count) {
            count = sy_next_part(all->count[2] - x, WIDEST_STRIP);
            own->top = top + y * layer->stride[0];
            own->left = left + x * stride;
            own->to = to + y * to_down + x * own->to_across;
            if (fetches && own->top + layer->window[0] < own->rows)
                own->ahead = own->from + (own->top + layer->window[0]) * own->down +
                             x * stride * stride * own->across;
            strip_kernels[(count - 1) * KINDS + kind](own);
        }
}

/* What of the input a box sees along an axis. Returns the padding before that. */
SY_INLINE int64_t seen_by(const sy_conv_work *work, const box *own, int axis, sy_stretch *seen) {
    const sy_layer *layer = work->layer;
    int64_t first = own->first[1 + axis] * layer->stride[axis] - layer->padding[axis];
    int64_t end = first + work->plan.axes[axis].length;
    *seen = (sy_stretch){sy_clamp(0, first, end), sy_clamp(layer->size[axis], first, end)};
    return seen->begin - first;
}

/* Rows that follow each other are turned as one, which wastes no lanes at their ends. */
static void load_rows(pixels row, int64_t rows, int64_t down, float *to) {
    if (down == row.count * row.pixel_stride)
        row.count *= rows, rows = 1;
    for (int64_t y = 0; y < rows; y++, row.first += down)
        load_pixels(row, to + y * row.count * LANES, LANES);
}

SY_INLINE int64_t input_elements(const sy_conv_work *work) {
    const sy_layer *layer = work->layer;
    return (int64_t)layer->images * layer->filters * layer->size[0] * layer->size[1];
}

/* Returns the floor. */
SY_INLINE f32s list_biases(const sy_conv_work *work, sy_stretch channels, float *biases) {
    finish how = {0};
    for (int64_t c = channels.begin; c < channels.end; c += LANES, biases += LANES) {
        how = finish_for(work, c, channels.end - c);
        AT(biases) = how.bias;
    }
    return how.floor;
}

static void depthwise(const sy_conv_work *work, int group, int64_t index, sy_stretch channels,
                      float *scratch) {
    const sy_box_plan *plan = &work->plan;
    const int64_t *input = STRIDES(SY_INPUT), *output = STRIDES(SY_OUTPUT);
    const bool has_sums = plan->has_sums;
    const box all = box_at(work, group, index);
    sy_stretch rows, columns;
    strip_job whole = {work->layer, scratch + plan->patch, .to = scratch + plan->sums,
                       -seen_by(work, &all, 0, &rows), -seen_by(work, &all, 1, &columns)};
    whole.rows = rows.end - rows.begin;
    whole.columns = columns.end - columns.begin;
    whole.down = plan->is_copied ? whole.columns * LANES : input[2];
    whole.across = plan->is_copied ? LANES : input[3];
    whole.to_across = has_sums ? LANES : output[3];
    whole.floor = list_biases(work, channels, scratch);

    int64_t most = plan->is_copied || has_sums ? LANES : channels.end - channels.begin;
    bool fetches = most == input[3] && input_elements(work) > FETCHED_FROM;
    box one = all;
    for (one.count[0] = 1; one.first[0] < all.first[0] + all.count[0]; one.first[0]++)
        for (int64_t c = channels.begin; c < channels.end; c += most) {
            strip_job own = whole;
            pixels seen =
                pixels_at(work, SY_INPUT, one.first[0], c, rows.begin, columns, channels.end - c);
            own.channels = sy_min(most, channels.end - c);
            own.taps = taps_at(work, 0, c / LANES, 0);
            own.biases = scratch + c - channels.begin;
            if (plan->is_copied)
                load_rows(seen, own.rows, input[2], scratch + plan->patch);
            else
                own.from = seen.first;
            if (!has_sums)
                own.to = work->arrays[SY_OUTPUT] + corner_of(&one, output) + c;
            sum_strips(&own, &one, has_sums ? one.count[2] * LANES : output[2], fetches);
            if (has_sums)
                store_sums(work, &one, c, channels.end - c, scratch + plan->sums, 1);
        }
}
