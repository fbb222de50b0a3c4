/* Winograd's input and inverse transforms on the CPU. They go by runs of tiles along a row, and by
 * vectors of channels, through a strip of pixels in the first-level cache. */

enum {
    LONGEST_RUN = 56, /* in outputs */
    STRIP_WIDTH = LONGEST_RUN + SY_WIDEST_TAPS - 1
};

/* Tiles side by side. The rest is in outputs. */
typedef struct run {
    int64_t image, tiles, top;
    sy_stretch columns;
    int rows;
} run;

SY_INLINE run run_from(const sy_layer *layer, int side, int64_t tile, int64_t end) {
    int64_t across = sy_divide_up(layer->out[1], side), down = sy_divide_up(layer->out[0], side);
    int64_t x = tile % across, top = tile / across % down * side;
    int64_t tiles = sy_min(sy_min(end - tile, across - x), LONGEST_RUN / side);
    return (run){tile / across / down,
                 tiles,
                 top,
                 {side * x, sy_min(side * (x + tiles), layer->out[1])},
                 (int)sy_min(layer->out[0] - top, side)};
}

/* The inputs across a run. */
SY_INLINE int64_t width_of(const run *own, int side) {
    return side * (own->tiles - 1) + 6;
}

/* Transforms each column in place, which neighbouring tiles then share. Two more rows get its
 * peaks. */
SY_INLINE void transform_columns(f32s strip[8][STRIP_WIDTH], const run *own, int side) {
    for (int64_t x = 0; x < width_of(own, side); x++) {
        f32s d[6], sizes[6], v[8];
        UNROLLED
        for (int i = 0; i < 6; i++)
            sizes[i] = (f32s)((u32s)(d[i] = strip[i][x]) & INT32_MAX);
        sy_transform_input(d, v);
        sy_find_peaks(sizes, side, own->rows, v + 6);
        UNROLLED
        for (int i = 0; i < 8; i++)
            strip[i][x] = v[i];
    }
}

SY_INLINE void transform_rows(f32s strip[8][STRIP_WIDTH], int64_t x, int side, int columns,
                              float *to, int64_t pitch, f32s peaks[4]) {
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
        sy_find_peaks(&strip[6 + end][x], side, columns, found);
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

SY_INLINE void transform_tiles(const sy_conv_work *work, const sy_conv_share *share, float *tiles,
                               int side) {
    const sy_layer *layer = work->layer;
    int64_t point_pitch = work->tiles.point, pitch = work->tiles.tile;
    alignas(VECTOR_BYTES) f32s strip[8][STRIP_WIDTH], peaks[LONGEST_RUN / 2][4];
    for (int64_t tile = share->places.begin; tile < share->places.end;) {
        run own = run_from(layer, side, tile, share->places.end);
        int64_t left = own.columns.begin - layer->padding[1];
        memset(peaks, 0, (size_t)own.tiles * sizeof *peaks);
        for (int64_t c = 0; c < layer->channels; c += LANES) {
            for (int i = 0; i < 6; i++)
                load_padded(work, own.image, (int64_t)share->group * layer->channels + c,
                            own.top - layer->padding[0] + i,
                            (sy_stretch){left, left + width_of(&own, side)}, layer->channels - c,
                            strip[i]);
            transform_columns(strip, &own, side);
            for (int64_t t = 0; t < own.tiles; t++)
                transform_rows(strip, side * t, side,
                               (int)sy_min(own.columns.end - own.columns.begin - side * t, side),
                               tiles + t * pitch + c, point_pitch, peaks[t]);
        }
        for (int64_t t = 0; t < own.tiles; t++, tiles += pitch)
            tiles[SY_POINTS * point_pitch] = is_swamped(peaks[t]);
        tile += own.tiles;
    }
}

static void transform_input(const sy_conv_work *work, const sy_conv_share *share, float *tiles) {
    if (SY_TILE_SIDE(work->layer) == 4)
        transform_tiles(work, share, tiles, 4);
    else
        transform_tiles(work, share, tiles, 2);
}

/* Gives the sum of the outputs, which is finite only if they all are. */
SY_INLINE f32s invert(const float *products, int64_t pitch, f32s strip[4][STRIP_WIDTH], int64_t x,
                      int side) {
    f32s rows[6][4], sum = {0};
    UNROLLED
    for (int i = 0; i < 6; i++) {
        f32s m[6];
        UNROLLED
        for (int j = 0; j < 6; j++, products += pitch)
            m[j] = AT(products);
        sy_transform_output(m, side, rows[i]);
    }
    UNROLLED
    for (int j = 0; j < side; j++) {
        f32s y[4];
        sy_transform_output(
            (f32s[]){rows[0][j], rows[1][j], rows[2][j], rows[3][j], rows[4][j], rows[5][j]}, side,
            y);
        UNROLLED
        for (int i = 0; i < side; i++)
            strip[i][x + j] = y[i];
        sum += side == 2 ? y[0] + y[1] : (y[0] + y[1]) + (y[2] + y[3]);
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
SY_INLINE void recompute(const sy_conv_work *work, int group, const run *own, int64_t x,
                         int64_t filter, int64_t filters_left, f32s strip[4][STRIP_WIDTH],
                         int side) {
    const sy_layer *layer = work->layer;
    const int window = 7 - side;
    int64_t left = own->columns.begin + x - layer->padding[1];
    f32s sums[16] = {0}, patch[6][6], taps[SY_WIDEST_TAPS * SY_WIDEST_TAPS];
    for (int64_t c = 0; c < layer->channels; c++) {
        for (int i = 0; c % LANES == 0 && i < 6; i++)
            load_padded(work, own->image, (int64_t)group * layer->channels + c,
                        own->top - layer->padding[0] + i, (sy_stretch){left, left + 6},
                        layer->channels - c, patch[i]);
        load_taps(work, filter, filters_left, c, (float *)taps, LANES);
        for (int tap = 0; tap < window * window; tap++) {
            const float *corner = (const float *)&patch[tap / window][tap % window] + c % LANES;
            UNROLLED_FULLY
            for (int i = 0; i < side * side; i++)
                sums[i] = MULTIPLY_ADD(SPREAD(corner[(i / side * 6 + i % side) * LANES]), taps[tap],
                                       sums[i]);
        }
    }
    for (int i = 0; i < side * side; i++)
        strip[i / side][x + i % side] = sums[i];
}

SY_INLINE void invert_tiles(const sy_conv_work *work, const sy_conv_share *share,
                            const float *tiles, const float *products, int side) {
    const sy_layer *layer = work->layer;
    int64_t point_pitch = work->products.point, pitch = work->products.tile;
    const float *swamped = tiles + SY_POINTS * work->tiles.point;
    int64_t tile_pitch = work->tiles.tile, columns = work->product->columns;
    int64_t first = share->panels.begin * columns,
            end = sy_min(share->panels.end * columns, layer->filters);
    alignas(VECTOR_BYTES) f32s strip[4][STRIP_WIDTH];
    for (int64_t tile = share->places.begin; tile < share->places.end;) {
        run own = run_from(layer, side, tile, share->places.end);
        for (int64_t k = first; k < end; k += LANES) {
            int64_t filter = (int64_t)share->group * layer->filters + k;
            for (int64_t t = 0; t < own.tiles; t++) {
                f32s sum =
                    invert(products + t * pitch + k - first, point_pitch, strip, side * t, side);
                if (!is_finite(sum) || swamped[t * tile_pitch] != 0)
                    recompute(work, share->group, &own, side * t, filter, end - k, strip, side);
            }
            finish how = finish_for(work, filter, end - k);
            for (int i = 0; i < own.rows; i++)
                store_pixels(pixels_at(work, SY_OUTPUT, own.image, filter, own.top + i, own.columns,
                                       end - k),
                             &how, (const float *)strip[i], LANES);
        }
        tile += own.tiles;
        swamped += own.tiles * tile_pitch;
        products += own.tiles * pitch;
    }
}

static void transform_output(const sy_conv_work *work, const sy_conv_share *share,
                             const float *tiles, const float *products) {
    if (SY_TILE_SIDE(work->layer) == 4)
        invert_tiles(work, share, tiles, products, 4);
    else
        invert_tiles(work, share, tiles, products, 2);
}
