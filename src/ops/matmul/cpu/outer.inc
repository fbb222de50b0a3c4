/* The outer-product microkernel, included once for each element type. The includer defines NAME,
 * ELEMENT, VECTOR, FIELD (of sy_number), MULTIPLY_ADD, and SCALE_ADD for applying alpha; and
 * perhaps HALVES, for packed 16-bit limbs, or B_MASK, for the bits of b that count.
 *
 * A tile of c stays in registers: 6 rows of 4 vectors with 32 registers, or 6 of 2 with 16, and 8
 * rows when it is narrower. Each step loads a row of b's panel from the second-level cache, and
 * multiplies it by one broadcast element of each of a's rows, which are read where they lie. That
 * is 10 loads to 24 multiply-adds, so it runs against the multipliers. */

#ifndef OUTER_SHAPES
#define SHALLOW_DEPTH 32 /* up to which a tile ends before a fetch of c would */
#define JOIN_TOKENS(a, b) a##_##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define SIX_ROWS(X, vectors)                                                                       \
    X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors) X(5, vectors) X(6, vectors)
#define EIGHT_ROWS(X, vectors) SIX_ROWS(X, vectors) X(7, vectors) X(8, vectors)
#if VECTOR_BYTES == 64
#define MOST_VECTORS 4
#define OUTER_SHAPES(X) EIGHT_ROWS(X, 1) EIGHT_ROWS(X, 2) EIGHT_ROWS(X, 3) SIX_ROWS(X, 4)
#define OUTER_ROWS 8, 8, 8, 6
#else
#define MOST_VECTORS 2
#define OUTER_SHAPES(X) EIGHT_ROWS(X, 1) SIX_ROWS(X, 2)
#define OUTER_ROWS 8, 6
#endif
#endif

#define LANES ((int)(VECTOR_BYTES / sizeof(ELEMENT)))
#define OWN(suffix) JOIN(NAME, suffix)

/* Subtracting zero broadcasts, and unlike adding it keeps the sign of a zero. */
SY_INLINE VECTOR OWN(broadcast)(ELEMENT value) {
    return value - (VECTOR){0};
}

SY_INLINE void OWN(step)(VECTOR sums[8][MOST_VECTORS], const char *a, int64_t a_row, const char *b,
                         int rows, int vectors, bool ragged, part last) {
    VECTOR b_row[MOST_VECTORS];
    UNROLLED
    for (int64_t j = 0; j < vectors; j++)
        b_row[j] = ragged && j == vectors - 1 ? (VECTOR)load_part(b + j * VECTOR_BYTES, last)
                                              : *(const VECTOR *)(b + j * VECTOR_BYTES);
    UNROLLED
    for (int j = 0; j < vectors; j++) {
#ifdef B_MASK
        b_row[j] &= B_MASK;
#endif
        if (rows > 1)
            KEEP_IN_REGISTER(b_row[j]);
    }
    UNROLLED
    for (int i = 0; i < rows; i++) {
        VECTOR element = OWN(broadcast)(*(const ELEMENT *)(a + i * a_row));
        UNROLLED
        for (int j = 0; j < vectors; j++)
            sums[i][j] = MULTIPLY_ADD(element, b_row[j], sums[i][j]);
    }
}

/* A whole tile, which is what large products run, also fetches the rows of a that come next. */
SY_INLINE void OWN(pass)(VECTOR sums[8][MOST_VECTORS], const sy_tile *tile, const char *a,
                         const char *b, int64_t steps, int64_t a_step, int64_t b_step, int rows,
                         int vectors, bool ragged, part last) {
    enum {
        STEPS_A_LINE = SY_CACHE_LINE / sizeof(ELEMENT)
    };
    const char *ahead = tile->ahead || ragged ? tile->ahead : b;
    const int64_t a_row = tile->a_row, ahead_step = tile->ahead ? tile->ahead_depth : 0;
    for (; !ragged && steps >= STEPS_A_LINE; steps -= STEPS_A_LINE) {
        UNROLLED
        for (int i = 0; i < rows; i++)
            __builtin_prefetch(a + (rows + i) * a_row, 0, 2);
        UNROLLED_TWICE
        for (int step = 0; step < STEPS_A_LINE;
             step++, a += a_step, b += b_step, ahead += ahead_step) {
            __builtin_prefetch(ahead, 0, 2);
            OWN(step)(sums, a, a_row, b, rows, vectors, false, last);
        }
    }
    for (; steps > 0; steps--, a += a_step, b += b_step) {
        if (__builtin_expect(ahead_step != 0, 0)) {
            UNROLLED
            for (int at = 0; at < vectors * VECTOR_BYTES; at += SY_CACHE_LINE)
                __builtin_prefetch(ahead + at, 0, 2);
            ahead += ahead_step;
        }
        OWN(step)(sums, a, a_row, b, rows, vectors, ragged, last);
    }
}

#ifdef HALVES
/* With x = low + 2^16 high, the product is low low + 2^16 (low high + high low). */
SY_INLINE void OWN(sum)(VECTOR sums[8][MOST_VECTORS], const sy_tile *tile, int rows, int vectors,
                        bool ragged, part last) {
    for (int pass = 0; pass < 3; pass++) {
        if (pass == 2)
            UNROLLED
        for (int i = 0; i < rows; i++)
            UNROLLED
        for (int j = 0; j < vectors; j++)
            sums[i][j] <<= 16;
        if (pass == 2 || tile->limbs[pass].range.magnitude >> 15)
            OWN(pass)
        (sums, tile, tile->a + (pass == 0) * tile->limbs[0].apart,
         tile->b + (pass == 1) * tile->limbs[1].apart, (tile->depth + 1) / 2, 2 * tile->a_depth,
         2 * tile->b_depth, rows, vectors, ragged, last);
    }
}
#else
SY_INLINE void OWN(sum)(VECTOR sums[8][MOST_VECTORS], const sy_tile *tile, int rows, int vectors,
                        bool ragged, part last) {
    OWN(pass)
    (sums, tile, tile->a, tile->b, tile->depth, tile->a_depth, tile->b_depth, rows, vectors, ragged,
     last);
}
#endif

SY_INLINE void OWN(fetch_c)(const sy_tile *tile, int rows, int vectors) {
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int at = 0; at < vectors * VECTOR_BYTES; at += SY_CACHE_LINE)
            __builtin_prefetch(tile->c + i * tile->c_row + at, 1, 2);
    }
}

SY_INLINE void OWN(tile)(const sy_tile *tile, int rows, int vectors, bool ragged, int columns) {
    part last = part_of((columns - (vectors - 1) * LANES) * (int)sizeof(ELEMENT) / 4);
    if (!ragged && tile->depth > SHALLOW_DEPTH)
        OWN(fetch_c)(tile, rows, vectors);
    VECTOR sums[8][MOST_VECTORS];
    UNROLLED
    for (int i = 0; i < rows; i++)
        UNROLLED
    for (int64_t j = 0; j < vectors; j++)
        sums[i][j] = (VECTOR){0};
    OWN(sum)(sums, tile, rows, vectors, ragged, last);

    VECTOR alpha = OWN(broadcast)(tile->alpha.FIELD);
    const bool accumulates = tile->accumulates;
    const int64_t c_row = tile->c_row;
    char *c = tile->c;
    UNROLLED
    for (int i = 0; i < rows; i++, c += c_row)
        UNROLLED
    for (int64_t j = 0; j < vectors; j++) {
        char *at = c + j * VECTOR_BYTES;
        bool partial = ragged && j == vectors - 1;
        VECTOR old = {0};
        if (accumulates)
            old = partial ? (VECTOR)load_part(at, last) : *(const VECTOR *)at;
        VECTOR result = SCALE_ADD(alpha, sums[i][j], old);
        if (partial)
            store_part(at, last, (u32s)result);
        else
            *(VECTOR *)at = result;
    }
}

#define DEFINE_SHAPE(rows, vectors)                                                                \
    static void OWN(rows##x##vectors)(const sy_tile *tile, int columns) {                          \
        OWN(tile)(tile, rows, vectors, true, columns);                                             \
    }
OUTER_SHAPES(DEFINE_SHAPE)

__attribute__((noinline)) static void OWN(whole)(const sy_tile *tile) {
    OWN(tile)(tile, 6, MOST_VECTORS, false, MOST_VECTORS * LANES);
}

static void OWN(run)(const sy_tile *tile, int rows, int columns) {
#define LIST_SHAPE(rows, vectors) [(vectors)-1][(rows)-1] = OWN(rows##x##vectors),
    static void (*const shapes[MOST_VECTORS][8])(const sy_tile *, int) = {
        OUTER_SHAPES(LIST_SHAPE)
    };
    if (rows == 6 && columns == MOST_VECTORS * LANES)
        OWN(whole)(tile);
    else
        shapes[(unsigned)(columns - 1) / LANES][rows - 1](tile, columns);
}

#undef SCALE_ADD
#undef DEFINE_SHAPE
#undef LIST_SHAPE
