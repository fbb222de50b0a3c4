/* The direct convolution on the CPU. A job lays its pixels' windows out as the rows of a matrix,
 * which stays in the second-level cache while the filters' panels pass. */

enum {
    SHORT_DEPTH = 160,
    SHORT_PIXELS = 48
};

/* Output pixels side by side. */
typedef struct segment {
    int64_t image, row;
    sy_stretch columns;
} segment;

SY_INLINE segment segment_from(const sy_layer *layer, int64_t pixel, int64_t end) {
    int64_t x = pixel % layer->out[1], row = pixel / layer->out[1];
    return (segment){
        row / layer->out[0], row % layer->out[0], {x, sy_min(x + end - pixel, layer->out[1])}};
}

/* These two may write up to a vector past the end, so a window is filled in order. */
SY_INLINE void copy_floats(float *to, const float *from, int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        AT(to + i) = AT(from + i);
    if (i < count)
        AT(to + i) = (f32s)load_part((const char *)(from + i), part_of((int)(count - i)));
}

SY_INLINE void clear_floats(float *to, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES)
        AT(to + i) = (f32s){0};
}

/* An input row with its channels dense: where its column 0 is or would be, and the pixels' stride.
 */
typedef struct dense_row {
    const float *origin;
    int64_t pitch;
} dense_row;

/* Unless it is so already, it is copied into a slot, which held names the row in. */
static dense_row stage_row(const sy_conv_work *work, int group, const segment *own, int64_t row,
                           float *slot, int64_t *held) {
    const sy_layer *layer = work->layer;
    int64_t channel = (int64_t)group * layer->channels;
    if (STRIDES(SY_INPUT)[1] == 1)
        return (dense_row){
            pixels_at(work, SY_INPUT, own->image, channel, row, (sy_stretch){0}, 0).first,
            STRIDES(SY_INPUT)[3]};
    int64_t left = own->columns.begin * layer->stride[1] - layer->padding[1];
    int64_t span = sy_span_of_outputs(layer, own->columns.end - own->columns.begin);
    sy_stretch columns = {sy_max(left, 0), sy_min(left + span, layer->size[1])};
    /* The last channels go first, since their vectors spill into the next pixel. */
    for (int64_t c = (layer->channels - 1) & -LANES; *held != row && c >= 0; c -= LANES)
        load_pixels(
            pixels_at(work, SY_INPUT, own->image, channel + c, row, columns, layer->channels - c),
            slot + c, layer->channels);
    *held = row;
    return (dense_row){slot - columns.begin * layer->channels, layer->channels};
}

/* Fills one row of each window. */
static void lay_out_row(const sy_layer *layer, const segment *own, dense_row from, float *to,
                        int64_t pitch) {
    int64_t channels = layer->channels, taps = layer->window[1], apart = layer->dilation[1];
    bool is_one_run = apart == 1 && from.pitch == channels;
    for (int64_t q = own->columns.begin; q < own->columns.end; q++, to += pitch) {
        int64_t x = q * layer->stride[1] - layer->padding[1];
        if (from.origin && is_one_run && x >= 0 && x + taps <= layer->size[1]) {
            copy_floats(to, from.origin + x * channels, taps * channels);
            continue;
        }
        for (int64_t s = 0; s < taps; s++, x += apart)
            if (from.origin && x >= 0 && x < layer->size[1])
                copy_floats(to + s * channels, from.origin + x * from.pitch, channels);
            else
                clear_floats(to + s * channels, channels);
    }
}

static void lay_out_windows(const sy_conv_work *work, const sy_conv_share *share,
                            const sy_direct_scratch *places, float *scratch) {
    enum {
        MOST_KEPT = 16
    };
    const sy_layer *layer = work->layer;
    int64_t slots = sy_min(layer->window[0], MOST_KEPT), held[MOST_KEPT];
    segment last = {-1};
    float *to = scratch;
    for (int64_t pixel = share->places.begin; pixel < share->places.end;) {
        segment own = segment_from(layer, pixel, share->places.end);
        if (own.image != last.image || memcmp(&own.columns, &last.columns, sizeof own.columns) != 0)
            memset(held, -1, sizeof held);
        for (int64_t r = 0; r < layer->window[0]; r++) {
            int64_t row = own.row * layer->stride[0] - layer->padding[0] + r * layer->dilation[0];
            dense_row from = {NULL};
            if (row >= 0 && row < layer->size[0] && layer->size[1] > 0) {
                int64_t slot = row / layer->dilation[0] % slots;
                from = stage_row(work, share->group, &own, row,
                                 scratch + places->rows + slot * places->row_pitch, &held[slot]);
            }
            lay_out_row(layer, &own, from, to + r * layer->window[1] * layer->channels,
                        places->window_pitch);
        }
        last = own;
        pixel += own.columns.end - own.columns.begin;
        to += (own.columns.end - own.columns.begin) * places->window_pitch;
    }
}

/* Whether an array's rows follow each other, so that a run of pixels can pass from one to the next.
 */
SY_INLINE bool has_rows_in_line(const sy_conv_work *work, int array) {
    return STRIDES(array)[2] == work->layer->out[1] * STRIDES(array)[3];
}

SY_INLINE segment long_segment_from(const sy_conv_work *work, int array, int64_t pixel,
                                    int64_t end) {
    const sy_layer *layer = work->layer;
    segment own = segment_from(layer, pixel, end);
    if (has_rows_in_line(work, array))
        own.columns.end =
            sy_min(own.columns.begin + end - pixel, (layer->out[0] - own.row) * layer->out[1]);
    return own;
}

/* Windows of one pixel are loaded straight into place. */
static void lay_out_pixels(const sy_conv_work *work, const sy_conv_share *share, float *to,
                           int64_t pitch) {
    const sy_layer *layer = work->layer;
    for (int64_t pixel = share->places.begin; pixel < share->places.end;) {
        segment own = long_segment_from(work, SY_INPUT, pixel, share->places.end);
        for (int64_t c = 0; c < layer->channels; c += LANES)
            load_pixels(pixels_at(work, SY_INPUT, own.image,
                                  (int64_t)share->group * layer->channels + c, own.row, own.columns,
                                  layer->channels - c),
                        to + c, pitch);
        pixel += own.columns.end - own.columns.begin;
        to += (own.columns.end - own.columns.begin) * pitch;
    }
}

static void store_sums(const sy_conv_work *work, const sy_conv_share *share, int64_t panel,
                       const float *sums, int64_t pitch) {
    const sy_layer *layer = work->layer;
    int64_t columns = work->product->columns, first = panel * columns;
    int64_t end = sy_min(first + columns, layer->filters);
    for (int64_t pixel = share->places.begin; pixel < share->places.end;) {
        segment own = long_segment_from(work, SY_OUTPUT, pixel, share->places.end);
        for (int64_t k = first; k < end; k += LANES) {
            int64_t filter = (int64_t)share->group * layer->filters + k;
            finish how = finish_for(work, filter, end - k);
            store_pixels(
                pixels_at(work, SY_OUTPUT, own.image, filter, own.row, own.columns, end - k), &how,
                sums + k - first, pitch);
        }
        pixel += own.columns.end - own.columns.begin;
        sums += (own.columns.end - own.columns.begin) * pitch;
    }
}

/* Whether all of an array's pixels are rows of one matrix, with their channels dense. */
SY_INLINE bool is_matrix(const sy_conv_work *work, int array) {
    return STRIDES(array)[1] == 1 && has_rows_in_line(work, array) &&
           STRIDES(array)[0] == work->layer->out[0] * STRIDES(array)[2];
}

/* Whole vectors of sums go straight to an output that is a matrix. */
static void multiply_windows(const sy_conv_work *work, const sy_conv_share *share, int64_t panel,
                             const float *windows, int64_t window_pitch, float *sums) {
    const sy_layer *layer = work->layer;
    int64_t pitch = work->product->columns, first = panel * pitch;
    bool is_in_place =
        is_matrix(work, SY_OUTPUT) && sy_min(layer->filters - first, pitch) % LANES == 0;
    if (is_in_place) {
        pitch = STRIDES(SY_OUTPUT)[3];
        sums = work->arrays[SY_OUTPUT] + share->places.begin * pitch +
               (int64_t)share->group * layer->filters + first;
    }
    sy_conv_multiply(work, share->group, panel, 0, windows, window_pitch,
                     share->places.end - share->places.begin, sums, pitch);
    if (!is_in_place || layer->has_bias || layer->relu)
        store_sums(work, share, panel, sums, pitch);
}

static void direct(const sy_conv_work *work, const sy_conv_share *share, float *scratch) {
    const sy_layer *layer = work->layer;
    int64_t columns = work->product->columns, count = share->places.end - share->places.begin;
    sy_direct_scratch places = sy_direct_scratch_of(layer, work->job->scheme.block, columns);
    bool is_pointwise = sy_layer_is_pointwise(layer);
    const float *windows = scratch;
    const int64_t *strides = STRIDES(SY_INPUT);
    if (is_pointwise && is_matrix(work, SY_INPUT) && layer->channels > 0) {
        windows = work->arrays[SY_INPUT] + share->places.begin * strides[3] +
                  (int64_t)share->group * layer->channels;
        places.window_pitch = strides[3];
    } else if (is_pointwise) {
        lay_out_pixels(work, share, scratch, places.window_pitch);
    } else if (layer->channels > 0) {
        lay_out_windows(work, share, &places, scratch);
    }
    /* Where the sums are short, storing them is much of the work, and overlaps better in small
     * parts. */
    int64_t most = work->depth > SHORT_DEPTH ? count : SHORT_PIXELS;
    for (int64_t panel = share->panels.begin; panel < share->panels.end; panel++)
        for (int64_t done = 0; done < count; done += most) {
            int64_t first = share->places.begin + done, rows = sy_min(most, count - done);
            multiply_windows(work, &(sy_conv_share){share->group, {first, first + rows}}, panel,
                             windows + done * places.window_pitch, places.window_pitch,
                             scratch + places.sums);
        }
}
