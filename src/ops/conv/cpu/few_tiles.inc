/* Winograd's products for a few tiles of many channels. Transformed filters are four times the size
 * of plain ones, and so few tiles would only wait for them to come from memory. Here the filters
 * stay plain, and are transformed in registers, for
 * one row of points at a time. That is 12 more operations to 24 multiply-adds, and needs 32
 * registers. */

enum {
    SLAB_CHANNELS = 32, /* whose taps stay in the first-level cache for all six rows */
    TAPS = 9
};

/* Some channels of the tiles, at constant distances, and where their products go. */
typedef struct slab {
    alignas(VECTOR_BYTES) float tiles[SY_FEW_TILES][SY_POINTS][SLAB_CHANNELS];
    const float *taps, *ahead; /* each row fetches its sixth of the second */
    float *products;
    int64_t channels, count, point_pitch, tile_pitch;
    bool adds;
} slab;

SY_INLINE void multiply_row(const slab *own, int row) {
    f32s sums[SY_FEW_TILES][6] = {0};
    const float *taps = own->taps, *ahead = own->ahead + row * SLAB_CHANNELS * TAPS * LANES / 6;
    for (int64_t c = 0; c < own->channels; c++, taps += TAPS * LANES, ahead += TAPS * LANES / 6) {
        __builtin_prefetch(ahead, 0, 2);
        __builtin_prefetch(ahead + TAPS * LANES / 12, 0, 2);
        f32s columns[3][6], u[6];
        UNROLLED
        for (int s = 0; s < 3; s++)
            sy_evaluate_filter((f32s[]){AT(taps + s * LANES), AT(taps + (3 + s) * LANES),
                                        AT(taps + (6 + s) * LANES)},
                               3, false, columns[s]);
        sy_evaluate_filter((f32s[]){columns[0][row], columns[1][row], columns[2][row]}, 3, false,
                           u);
        UNROLLED
        for (int j = 0; j < 6; j++) {
            UNROLLED
            for (int t = 0; t < SY_FEW_TILES; t++)
                sums[t][j] = MULTIPLY_ADD(SPREAD(own->tiles[t][6 * row + j][c]), u[j], sums[t][j]);
        }
    }
    float *first = own->products + 6 * row * own->point_pitch;
    UNROLLED
    for (int t = 0; t < SY_FEW_TILES; t++, first += own->tile_pitch) {
        if (t == own->count)
            return;
        float *to = first;
        UNROLLED
        for (int j = 0; j < 6; j++, to += own->point_pitch)
            AT(to) = MULTIPLY_ADD(SPREAD(1 / (SY_DENOMINATOR(row) * SY_DENOMINATOR(j))), sums[t][j],
                                  own->adds ? AT(to) : (f32s){0});
    }
}

#define DEFINE_ROW(row)                                                                            \
    __attribute__((noinline)) static void multiply_row_##row(const slab *own) {                    \
        multiply_row(own, row);                                                                    \
    }
DEFINE_ROW(0)
DEFINE_ROW(1)
DEFINE_ROW(2)
DEFINE_ROW(3)
DEFINE_ROW(4)
DEFINE_ROW(5)

static void fill_slab(slab *own, const float *tiles, sy_pitches pitches) {
    for (int t = 0; t < SY_FEW_TILES; t++)
        for (int point = 0; point < SY_POINTS; point++)
            for (int64_t c = 0; c < own->channels; c += LANES)
                AT(&own->tiles[t][point][c]) = AT(tiles + sy_min(t, own->count - 1) * pitches.tile +
                                                  point * pitches.point + c);
}

static void multiply_few(const sy_conv_work *work, int group, sy_stretch vectors,
                         const float *tiles, float *products) {
    const sy_layer *layer = work->layer;
    slab own;
    own.count = work->job->tiles;
    own.point_pitch = work->products.point;
    own.tile_pitch = work->products.tile;
    for (int64_t c = 0; c < layer->channels; c += SLAB_CHANNELS) {
        own.channels = sy_min(layer->channels - c, SLAB_CHANNELS);
        own.adds = c > 0;
        fill_slab(&own, tiles + c, work->tiles);
        for (int64_t vector = vectors.begin; vector < vectors.end; vector++) {
            own.taps = taps_at(work, group, vector, c);
            own.ahead = vector + 1 < vectors.end
                            ? taps_at(work, group, vector + 1, c)
                            : taps_at(work, group, vectors.begin, c + own.channels);
            own.products = products + vector * LANES;
            multiply_row_0(&own);
            multiply_row_1(&own);
            multiply_row_2(&own);
            multiply_row_3(&own);
            multiply_row_4(&own);
            multiply_row_5(&own);
        }
    }
}
