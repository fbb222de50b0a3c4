/* The direct convolution's microkernels. A tile is 6 pixels by 4 vectors of filters, or 8 by fewer.
 * By planes it is 8 filters by 3 vectors of pixels, which wastes no lanes on a few filters and
 * turns no output. With 16 registers both are 4 by 3. Both ways give the same bits, and with a load
 * to two multiply-adds they run against the multipliers. */

#define TILE_ROWS SY_TILE_ROWS(LANES)
#define TILE_VECTORS SY_TILE_VECTORS(LANES)

typedef struct tile_job {
    const sy_spot *spots, *end; /* of all the tiles, which have one shape */
    const int64_t *terms;
    const float *filters; /* as [vector][term][filter] */
    int64_t depth, vector_pitch;
    int64_t first, plane; /* from a spot's output to the first filter's, and on to the next */
    bool adds;            /* to the output, and not to the bias */
    part last;            /* of the vectors of filters */
    alignas(VECTOR_BYTES) f32s biases[TILE_VECTORS], floor;
} tile_job;

typedef f32s tile_sums[TILE_ROWS][TILE_VECTORS];

SY_INLINE void sum_tile(const tile_job *own, const sy_spot *spots, int rows, int vectors,
                        bool by_planes, tile_sums sums) {
    const float *from[TILE_ROWS], *filters = own->filters;
    const int64_t pitch = own->vector_pitch;
    const int count = by_planes ? vectors : rows;
    UNROLLED
    for (int i = 0; i < count; i++)
        from[i] = spots[i].from;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < vectors; j++) {
            sums[i][j] = (f32s){0};
            __builtin_prefetch(spots[by_planes ? j : i].to + own->first +
                                   (by_planes ? i * own->plane : j * LANES),
                               1, 3);
        }
    }
    UNROLLED_TWICE
    for (const int64_t *term = own->terms; term < own->terms + own->depth; term++) {
        f32s wide[TILE_VECTORS];
        UNROLLED
        for (int j = 0; j < vectors; j++)
            wide[j] = AT(by_planes ? from[j] + *term : filters + j * pitch);
        UNROLLED
        for (int i = 0; i < rows; i++) {
            f32s single = SPREAD(by_planes ? filters[i] : from[i][*term]);
            UNROLLED
            for (int j = 0; j < vectors; j++)
                sums[i][j] = MULTIPLY_ADD(single, wide[j], sums[i][j]);
        }
        filters += LANES;
    }
}

SY_INLINE void end_sum(float *to, f32s sum, bool adds, finish how, bool is_whole, part some) {
    if (adds)
        how.bias = is_whole ? AT(to) : (f32s)load_part((const char *)to, some);
    sum = finished(&how, sum);
    if (is_whole)
        AT(to) = sum;
    else
        store_part((char *)to, some, (u32s)sum);
}

SY_INLINE void end_by_pixels(const tile_job *own, const sy_spot *spots, int rows, int vectors,
                             bool adds, tile_sums sums) {
    const int64_t first = own->first;
    const part last = own->last;
    finish how[TILE_VECTORS];
    UNROLLED
    for (int j = 0; j < vectors; j++)
        how[j] = (finish){own->biases[j], own->floor};
    /* Where loads may not pass stores, each would otherwise wait for the last row's. */
    float *to[TILE_ROWS];
    UNROLLED
    for (int i = 0; i < rows; i++)
        to[i] = spots[i].to + first;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < vectors; j++)
            end_sum(to[i] + j * LANES, sums[i][j], adds, how[j], j < vectors - 1, last);
    }
}

SY_INLINE void end_by_planes(const tile_job *own, const sy_spot *spots, int rows, int vectors,
                             bool adds, tile_sums sums) {
    typedef uint8_t bytes __attribute__((vector_size(LANES), aligned(1)));
    const int64_t first = own->first, apart = own->plane;
    const f32s floor = own->floor;
    UNROLLED
    for (int j = 0; j < vectors; j++) {
        float *to = spots[j].to + first;
        part some = part_of(spots[j].count);
        if (spots[j].has_gaps) {
            i32s lanes = __builtin_convertvector(*(const bytes *)spots[j].lanes, i32s);
            UNROLLED
            for (int i = 0; i < rows; i++)
                sums[i][j] = picked(sums[i][j], lanes);
        }
        UNROLLED
        for (int i = 0; i < rows; i++, to += apart)
            end_sum(to, sums[i][j], adds, (finish){SPREAD(((const float *)own->biases)[i]), floor},
                    false, some);
    }
}

SY_INLINE void end_tile(const tile_job *own, const sy_spot *spots, int rows, int vectors,
                        bool by_planes, bool adds, tile_sums sums) {
    if (by_planes)
        end_by_planes(own, spots, rows, vectors, adds, sums);
    else
        end_by_pixels(own, spots, rows, vectors, adds, sums);
}

SY_INLINE void run_tiles(const tile_job *own, int rows, int vectors, bool by_planes) {
    for (const sy_spot *spots = own->spots; spots < own->end; spots += by_planes ? vectors : rows) {
        tile_sums sums;
        sum_tile(own, spots, rows, vectors, by_planes, sums);
        if (own->adds)
            end_tile(own, spots, rows, vectors, by_planes, true, sums);
        else
            end_tile(own, spots, rows, vectors, by_planes, false, sums);
    }
}

#define FOUR_HEIGHTS(F, X) F(X, 1) F(X, 2) F(X, 3) F(X, 4)
#define THREE_WIDTHS(X, rows) X(rows, 1) X(rows, 2) X(rows, 3)
#define FOURTH_WIDTH(X, rows) X(rows, 4)
#if TILE_ROWS == 8
#define EACH_HEIGHT(F, X) FOUR_HEIGHTS(F, X) F(X, 5) F(X, 6) F(X, 7) F(X, 8)
#define WIDEST_TILES(X) FOUR_HEIGHTS(FOURTH_WIDTH, X) X(5, 4) X(6, 4)
#else
#define EACH_HEIGHT FOUR_HEIGHTS
#define WIDEST_TILES(X)
#endif

#define DEFINE_BY_PIXELS(rows, vectors)                                                            \
    static void by_pixels_##rows##x##vectors(const tile_job *own) {                                \
        run_tiles(own, rows, vectors, false);                                                      \
    }
#define DEFINE_BY_PLANES(rows, vectors)                                                            \
    static void by_planes_##rows##x##vectors(const tile_job *own) {                                \
        run_tiles(own, rows, vectors, true);                                                       \
    }
#define LIST_BY_PIXELS(rows, vectors) [false][(rows)-1][(vectors)-1] = by_pixels_##rows##x##vectors,
#define LIST_BY_PLANES(rows, vectors) [true][(rows)-1][(vectors)-1] = by_planes_##rows##x##vectors,
#define ALL_TILES(BY_PIXELS, BY_PLANES)                                                            \
    EACH_HEIGHT(THREE_WIDTHS, BY_PIXELS)                                                           \
    WIDEST_TILES(BY_PIXELS) EACH_HEIGHT(THREE_WIDTHS, BY_PLANES)

ALL_TILES(DEFINE_BY_PIXELS, DEFINE_BY_PLANES)

/* By whether it goes by planes, the rows less 1, and the vectors less 1. */
static void (*const tile_kernels[2][TILE_ROWS][TILE_VECTORS])(const tile_job *) = {
    ALL_TILES(LIST_BY_PIXELS, LIST_BY_PLANES)};

/* The most spots in a tile of so many filters. */
SY_INLINE int spots_in_tile(bool by_planes, int filters) {
    return by_planes ? 3 : filters > 3 * LANES ? 6 : TILE_ROWS;
}
