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
#endif

SY_INLINE void OWN(dot_step)(VECTOR sums[DOT_ROWS][DOT_COLUMNS], const char *const a[DOT_ROWS],
                             const sy_tile *tile, int64_t at, int columns, bool ragged, part last) {
    UNROLLED
    for (int j = 0; j < columns; j++) {
        const char *b = tile->b + j * tile->b_column + at;
        VECTOR column = ragged ? (VECTOR)load_part(b, last) : *(const VECTOR *)b;
        UNROLLED
        for (int i = 0; i < DOT_ROWS; i++)
            sums[i][j] = MULTIPLY_ADD(ragged ? (VECTOR)load_part(a[i] + at, last)
                                             : *(const VECTOR *)(a[i] + at),
                                      column, sums[i][j]);
    }
}

/* Adds by halves, in a fixed order. */
SY_INLINE ELEMENT OWN(total)(VECTOR vector) {
    typedef ELEMENT quarter __attribute__((vector_size(16)));
    quarter parts[VECTOR_BYTES / 16];
    memcpy(parts, &vector, sizeof parts);
    UNROLLED
    for (int half = VECTOR_BYTES / 32; half > 0; half /= 2)
        UNROLLED
    for (int i = 0; i < half; i++)
        parts[i] += parts[i + half];
    enum {
        LAST = 16 / sizeof(ELEMENT) - 1
    };
    ELEMENT ends = parts[0][0] + parts[0][LAST];
    return LAST == 1 ? ends : ends + (parts[0][1] + parts[0][LAST - 1]);
}

SY_INLINE void OWN(dot_tile)(const sy_tile *tile, int rows, int columns) {
    VECTOR sums[DOT_ROWS][DOT_COLUMNS];
    const char *a[DOT_ROWS];
    UNROLLED
    for (int i = 0; i < DOT_ROWS; i++) {
        a[i] = tile->a + sy_min(i, rows - 1) * tile->a_row;
        UNROLLED
        for (int j = 0; j < columns; j++)
            sums[i][j] = (VECTOR){0};
    }
    int64_t bytes = tile->depth * (int64_t)sizeof(ELEMENT), at = 0;
    part last = part_of((int)(bytes % VECTOR_BYTES / 4));
    for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
        OWN(dot_step)(sums, a, tile, at, columns, false, last);
    if (at < bytes)
        OWN(dot_step)(sums, a, tile, at, columns, true, last);

    UNROLLED
    for (int i = 0; i < DOT_ROWS; i++)
        UNROLLED
    for (int j = 0; j < columns; j++)
        if (i < rows) {
            ELEMENT *c = (ELEMENT *)(tile->c + i * tile->c_row + j * tile->c_column);
            *c = tile->alpha.FIELD * OWN(total)(sums[i][j]) + (tile->accumulates ? *c : 0);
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

static const sy_microkernel OWN(outer) = {.run = OWN(run),
                                          .columns = MOST_VECTORS * LANES,
                                          .lanes = LANES,
                                          .rows = {OUTER_ROWS},
                                          .depth = 2048 / sizeof(ELEMENT),
                                          .pack_rows = pack_rows};

static const sy_microkernel OWN(dot) = {.run = OWN(dot_run),
                                        .columns = DOT_COLUMNS,
                                        .lanes = DOT_COLUMNS,
                                        .rows = {DOT_ROWS},
                                        .depth = 16384 / sizeof(ELEMENT),
                                        .along_depth = true};

#undef NAME
#undef ELEMENT
#undef VECTOR
#undef FIELD
#undef MULTIPLY_ADD
