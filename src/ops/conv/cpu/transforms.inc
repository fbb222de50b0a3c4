/* Winograd's input and inverse transforms on the CPU. They go by runs of tiles along a row, and by
 * vectors of channels, through a strip of pixels in the first-level cache. */

enum {
    LONGEST_RUN = 14,
    STRIP_WIDTH = 4 * LONGEST_RUN + 2
};

/* Tiles side by side. The rest is in outputs. */
typedef struct run {
    int64_t image, tiles, top;
    sy_stretch columns;
    int rows;
} run;

SY_INLINE run run_from(const sy_layer *layer, int64_t tile, int64_t end) {
    int64_t across = sy_divide_up(layer->out[1], 4), down = sy_divide_up(layer->out[0], 4);
    int64_t x = tile % across, top = tile / across % down * 4;
    int64_t tiles = sy_min(sy_min(end - tile, across - x), LONGEST_RUN);
    return (run){tile / across / down,
                 tiles,
                 top,
                 {4 * x, sy_min(4 * (x + tiles), layer->out[1])},
                 (int)sy_min(layer->out[0] - top, 4)};
}

/* Transforms each column in place, which neighbouring tiles then share. Two more rows get its
 * peaks. */
SY_INLINE void transform_columns(f32s strip[8][STRIP_WIDTH], const run *own) {
    for (int64_t x = 0; x < 4 * own->tiles + 2; x++) {
        f32s d[6], sizes[6], v[8];
        UNROLLED
        for (int i = 0; i < 6; i++)
            sizes[i] = (f32s)((u32s)(d[i] = strip[i][x]) & INT32_MAX);
        sy_transform_input(d, v);
        sy_find_peaks(sizes, own->rows, v + 6);
        UNROLLED
        for (int i = 0; i < 8; i++)
            strip[i][x] = v[i];
    }
}

SY_INLINE void transform_rows(f32s strip[8][STRIP_WIDTH], int64_t x, int columns, float *to,
                              int64_t pitch, f32s peaks[4]) {
    UNROLLED
    for (int i = 0; i < 6; i++) {
        f32s v[6];
        sy_transform_input(&strip[i][x], v);
        UNROLLED
        for (int j = 0; j < 6; j++, to += pitch)
            AT(to) = v[j];
    }
    UNROLLED
    for (int end = 0; end < 2; end++) {
        f32s found[2];
        sy_find_peaks(&strip[6 + end][x], columns, found);
        peaks[2 * end] = larger(peaks[2 * end], found[0]);
        peaks[2 * end + 1] = larger(peaks[2 * end + 1], found[1]);
    }
}

SY_INLINE bool is_swamped(const f32s vectors[4]) {
    float peaks[4] = {0};
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < 4; i++)
            peaks[i] = vectors[i][lane] > peaks[i] ? vectors[i][lane] : peaks[i];
    return sy_is_swamped(peaks);
}

static void transform_input(const sy_conv_work *work, const sy_conv_share *share, float *tiles) {
    const sy_layer *layer = work->layer;
    int64_t point_pitch = sy_odd_pitch(layer->channels), pitch = sy_tile_pitch(layer->channels);
    alignas(VECTOR_BYTES) f32s strip[8][STRIP_WIDTH], peaks[LONGEST_RUN][4];
    for (int64_t tile = share->places.begin; tile < share->places.end;) {
        run own = run_from(layer, tile, share->places.end);
        int64_t left = own.columns.begin - layer->padding[1];
        memset(peaks, 0, (size_t)own.tiles * sizeof *peaks);
        for (int64_t c = 0; c < layer->channels; c += LANES) {
            for (int i = 0; i < 6; i++)
                load_padded(work, own.image, (int64_t)share->group * layer->channels + c,
                            own.top - layer->padding[0] + i,
                            (sy_stretch){left, left + 4 * own.tiles + 2}, layer->channels - c,
                            strip[i]);
            transform_columns(strip, &own);
            for (int64_t t = 0; t < own.tiles; t++)
                transform_rows(strip, 4 * t, (int)(own.columns.end - own.columns.begin - 4 * t),
                               tiles + t * pitch + c, point_pitch, peaks[t]);
        }
        for (int64_t t = 0; t < own.tiles; t++, tiles += pitch)
            tiles[pitch - 1] = is_swamped(peaks[t]);
        tile += own.tiles;
    }
}

/* Gives the sum of the outputs, which is finite only if they all are. */
SY_INLINE f32s invert(const float *products, int64_t pitch, f32s strip[4][STRIP_WIDTH], int64_t x) {
    f32s rows[6][4], sum = {0};
    UNROLLED
    for (int i = 0; i < 6; i++) {
        f32s m[6];
        UNROLLED
        for (int j = 0; j < 6; j++, products += pitch)
            m[j] = AT(products);
        sy_transform_output(m, rows[i]);
    }
    UNROLLED
    for (int j = 0; j < 4; j++) {
        f32s y[4];
        sy_transform_output(
            (f32s[]){rows[0][j], rows[1][j], rows[2][j], rows[3][j], rows[4][j], rows[5][j]}, y);
        UNROLLED
        for (int i = 0; i < 4; i++)
            strip[i][x + j] = y[i];
        sum += (y[0] + y[1]) + (y[2] + y[3]);
    }
    return sum;
}

SY_INLINE bool is_finite(f32s values) {
    u64s marks = (u64s)((u32s)(values * 0.0F) << 1);
    uint64_t any = 0;
    UNROLLED
    for (int i = 0; i < LANES / 2; i++)
        any |= marks[i];
    return any == 0;
}

/* One tile of some filters by the plain sum. A channel's filters are loaded as they are packed. */
static void recompute(const sy_conv_work *work, int group, const run *own, int64_t x,
                      int64_t filter, int64_t filters_left, f32s strip[4][STRIP_WIDTH]) {
    const sy_layer *layer = work->layer;
    int64_t left = own->columns.begin + x - layer->padding[1];
    f32s sums[16] = {0}, patch[6][6], taps[9];
    for (int64_t c = 0; c < layer->channels; c++) {
        for (int i = 0; c % LANES == 0 && i < 6; i++)
            load_padded(work, own->image, (int64_t)group * layer->channels + c,
                        own->top - layer->padding[0] + i, (sy_stretch){left, left + 6},
                        layer->channels - c, patch[i]);
        load_taps(work, filter, filters_left, c, (float *)taps, LANES);
        for (int tap = 0; tap < 9; tap++) {
            const float *corner = (const float *)&patch[tap / 3][tap % 3] + c % LANES;
            UNROLLED_FULLY
            for (int i = 0; i < 16; i++)
                sums[i] =
                    MULTIPLY_ADD(SPREAD(corner[(i / 4 * 6 + i % 4) * LANES]), taps[tap], sums[i]);
        }
    }
    for (int i = 0; i < 16; i++)
        strip[i / 4][x + i % 4] = sums[i];
}

static void transform_output(const sy_conv_work *work, const sy_conv_share *share,
                             const float *tiles, const float *products, int64_t product_channels) {
    const sy_layer *layer = work->layer;
    int64_t point_pitch = sy_odd_pitch(product_channels), pitch = sy_tile_pitch(product_channels);
    int64_t tile_pitch = sy_tile_pitch(layer->channels), columns = work->product->columns;
    int64_t first = share->panels.begin * columns,
            end = sy_min(share->panels.end * columns, layer->filters);
    alignas(VECTOR_BYTES) f32s strip[4][STRIP_WIDTH];
    for (int64_t tile = share->places.begin; tile < share->places.end;) {
        run own = run_from(layer, tile, share->places.end);
        for (int64_t k = first; k < end; k += LANES) {
            int64_t filter = (int64_t)share->group * layer->filters + k;
            for (int64_t t = 0; t < own.tiles; t++) {
                f32s sum = invert(products + t * pitch + k - first, point_pitch, strip, 4 * t);
                if (!is_finite(sum) || tiles[(t + 1) * tile_pitch - 1] != 0)
                    recompute(work, share->group, &own, 4 * t, filter, end - k, strip);
            }
            finish how = finish_for(work, filter, end - k);
            for (int i = 0; i < own.rows; i++)
                store_pixels(pixels_at(work, SY_OUTPUT, own.image, filter, own.top + i, own.columns,
                                       end - k),
                             &how, (const float *)strip[i], LANES);
        }
        tile += own.tiles;
        tiles += own.tiles * tile_pitch;
        products += own.tiles * pitch;
    }
}
