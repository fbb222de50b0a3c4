/* The kernels for one element type; see outer.inc for what the includer defines.
 *
 * The dot kernel is for a c with few columns, where the outer product would leave most lanes empty.
 * Its vectors run along k, for up to 4 x 4 sums at once. It reads a once, and so runs against
 * memory. */
#define SCALE_ADD MULTIPLY_ADD
#include "ops/matmul/cpu/outer.inc"

#ifndef DOT_COLUMNS
#define DOT_ROWS 4
#define DOT_COLUMNS MOST_VECTORS
/* Where word i of the even or the odd elements comes from. */
#define ELEMENT_WORDS (sizeof(ELEMENT) / 4)
#define ALTERNATE_WORD(i, odd)                                                                     \
    (((i) / ELEMENT_WORDS * 2 + (odd)) * ELEMENT_WORDS + (i) % ELEMENT_WORDS)
#define ZIPPED_WORD(i, half)                                                                       \
    (ZIPPED_LANE((i) / ELEMENT_WORDS, half) * ELEMENT_WORDS + (i) % ELEMENT_WORDS)
#endif

SY_INLINE void OWN(transpose)(u32s *square) {
    if (ELEMENT_WORDS == 1)
        transpose(square);
    UNROLLED
    for (int round = 0; ELEMENT_WORDS > 1 && round < __builtin_ctz(LANES); round++) {
        u32s made[LANES];
        EACH_LANE (i)
            made[i] = i % 2 ? __builtin_shufflevector(square[i / 2], square[(LANES + i) / 2],
                                                      FOR_LANES(ZIPPED_WORD, 1))
                            : __builtin_shufflevector(square[i / 2], square[(LANES + i) / 2],
                                                      FOR_LANES(ZIPPED_WORD, 0));
        EACH_LANE (i)
            square[i] = made[i];
    }
}

SY_INLINE void OWN(turn_square)(char *to, int64_t to_row, const char *from, int64_t from_line,
                                int64_t lines, int length) {
    u32s square[VECTOR_BYTES / 4];
    part some = part_of(length * (int)ELEMENT_WORDS);
    EACH_LANE (i) {
        square[i] = length == LANES ? *(const u32s *)from : load_part(from, some);
        from += i + 1 < lines ? from_line : 0;
    }
    OWN(transpose)(square);
    EACH_LANE (i)
        if (i < length)
            *(u32s *)(to + i * to_row) = square[i];
}

static void OWN(turn)(char *to, int64_t to_row, const char *from, int64_t from_line, int64_t lines,
                      int64_t length) {
    for (; lines > 0; lines -= LANES, to += VECTOR_BYTES, from += LANES * from_line)
        for (int64_t at = 0; at < length; at += LANES) {
            const char *source = from + at * (int64_t)sizeof(ELEMENT);
            char *target = to + at * to_row;
            int left = (int)sy_min(length - at, LANES);
            if (lines >= LANES && left == LANES)
                OWN(turn_square)(target, to_row, source, from_line, LANES, LANES);
            else
                OWN(turn_square)(target, to_row, source, from_line, lines, left);
        }
}

SY_INLINE void OWN(dot_step)(VECTOR *sums, const char *const a[DOT_ROWS], const char *b,
                             int64_t b_column, int64_t at, int columns, bool ragged, part last) {
    VECTOR rows[DOT_ROWS];
    UNROLLED
    for (int i = 0; i < DOT_ROWS; i++) {
        rows[i] = ragged ? (VECTOR)load_part(a[i] + at, last) : *(const VECTOR *)(a[i] + at);
        if (columns > 1)
            KEEP_IN_REGISTER(rows[i]);
    }
    UNROLLED
    for (int j = 0; j < columns; j++, b += b_column) {
        VECTOR column = ragged ? (VECTOR)load_part(b + at, last) : *(const VECTOR *)(b + at);
        UNROLLED
        for (int i = 0; i < DOT_ROWS; i++)
            sums[i * columns + j] = MULTIPLY_ADD(rows[i], column, sums[i * columns + j]);
    }
}

/* Adds neighbouring lanes until each of so many vectors has become one element, in their order. */
SY_INLINE void OWN(fold)(VECTOR *sums, int count) {
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        int last = (count - 1) >> round;
        UNROLLED
        for (int i = 0; i < DOT_ROWS * DOT_COLUMNS / 2; i++)
            if (2 * i <= last) {
                u32s first = (u32s)sums[2 * i], second = (u32s)sums[2 * i + (2 * i < last)];
                sums[i] = (VECTOR)SHUFFLE(first, second, ALTERNATE_WORD, 0) +
                          (VECTOR)SHUFFLE(first, second, ALTERNATE_WORD, 1);
            }
    }
}

SY_INLINE void OWN(dot_tile)(const sy_tile *tile, int rows, int columns) {
    VECTOR sums[DOT_ROWS * DOT_COLUMNS];
    const char *a[DOT_ROWS];
    UNROLLED
    for (int i = 0; i < DOT_ROWS; i++) {
        a[i] = tile->a + sy_min(i, rows - 1) * tile->a_row;
        UNROLLED
        for (int j = 0; j < columns; j++)
            sums[i * columns + j] = (VECTOR){0};
    }
    int64_t bytes = tile->depth * (int64_t)sizeof(ELEMENT), at = 0;
    part last = part_of((int)(bytes % VECTOR_BYTES / 4));
    for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
        OWN(dot_step)(sums, a, tile->b, tile->b_column, at, columns, false, last);
    if (at < bytes)
        OWN(dot_step)(sums, a, tile->b, tile->b_column, at, columns, true, last);

    OWN(fold)(sums, DOT_ROWS * columns);
    ELEMENT totals[DOT_ROWS * DOT_COLUMNS + LANES];
    UNROLLED
    for (int i = 0; i < DOT_ROWS * columns; i += LANES)
        *(VECTOR *)(totals + i) = sums[i / LANES] * tile->alpha.FIELD;
    const int64_t c_row = tile->c_row, c_column = tile->c_column;
    const bool accumulates = tile->accumulates;
    char *row = tile->c;
    for (int i = 0; i < rows; i++, row += c_row)
        UNROLLED
    for (int j = 0; j < columns; j++) {
        ELEMENT *c = (ELEMENT *)(row + j * c_column);
        *c = totals[i * columns + j] + (accumulates ? *c : 0);
    }
}

static void OWN(dot_run)(const sy_tile *tile, int rows, int columns) {
    if (columns == 1)
        OWN(dot_tile)(tile, rows, 1);
    else if (columns == DOT_COLUMNS)
        OWN(dot_tile)(tile, rows, DOT_COLUMNS);
#if DOT_COLUMNS > 2
    else if (columns == 2)
        OWN(dot_tile)(tile, rows, 2);
    else
        OWN(dot_tile)(tile, rows, 3);
#endif
}

static void OWN(turning_run)(const sy_tile *tile, int rows, int columns) {
    alignas(VECTOR_BYTES) ELEMENT held[8][MOST_VECTORS * LANES];
    sy_tile upright = *tile;
    upright.c = (char *)held;
    upright.c_row = sizeof *held;
    upright.accumulates = false;
    OWN(run)(&upright, rows, columns);
    const int64_t c_row = tile->c_row, c_column = tile->c_column;
    char *c = tile->c;
    if (tile->accumulates)
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < columns; j++)
                held[i][j] += *(ELEMENT *)(c + i * c_row + j * c_column);
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < columns; j++)
            *(ELEMENT *)(c + i * c_row + j * c_column) = held[i][j];
    }
}

static void OWN(run_stack)(const sy_tile *first, int64_t tiles, int columns) {
    sy_tile tile = *first;
    tile.ahead = NULL;
    for (; tiles > 0; tiles--) {
        OWN(tile)(&tile, SY_STACKED_ROWS, 1, true, columns);
        tile.a += SY_STACKED_ROWS * tile.a_row;
        tile.c += SY_STACKED_ROWS * tile.c_row;
    }
}

#define OUTER_KERNEL(function, stack)                                                              \
    {                                                                                              \
        .run = (function), .run_stack = (stack), .columns = MOST_VECTORS * LANES, .lanes = LANES,  \
        .rows = {OUTER_ROWS}, .depth = 2048 / sizeof(ELEMENT), .pack_rows = pack_rows,             \
        .turn = OWN(turn)                                                                          \
    }
static const sy_microkernel OWN(outer) = OUTER_KERNEL(OWN(run), OWN(run_stack)),
                            OWN(turning) = OUTER_KERNEL(OWN(turning_run), NULL);

static const sy_microkernel OWN(dot) = {.run = OWN(dot_run),
                                        .columns = DOT_COLUMNS,
                                        .lanes = DOT_COLUMNS,
                                        .rows = {DOT_ROWS},
                                        .depth = 16384 / sizeof(ELEMENT),
                                        .along_depth = true,
                                        .turn = OWN(turn)};

#undef OUTER_KERNEL
#undef NAME
#undef ELEMENT
#undef VECTOR
#undef FIELD
#undef MULTIPLY_ADD
