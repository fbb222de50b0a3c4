/* The tiled product, for any type and strides.
 *
 * A group computes ROWS x COLUMNS of c from DEPTH-deep tiles of a and b, which alternate between two
 * buffers in local memory; the next ones wait in registers meanwhile. A thread holds DOWN x ACROSS
 * blocks of 4 x WIDTH sums, spread over the tile so that neighbouring threads read neighbouring
 * vectors. Large products run against the multipliers.
 *
 * The host defines those sizes, T, IS_GPU, and for each operand whether it is denser along k
 * (A_ALONG_K, B_ALONG_K) and whether it is in aligned fours that way (A_IN_FOURS, B_IN_FOURS). */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define UNROLLED _Pragma("unroll")
/* A CPU's compiler takes three times as long over an unrolled ending, and gains nothing by it. */
#if IS_GPU
#define UNROLLED_ENDING UNROLLED
#else
#define UNROLLED_ENDING _Pragma("unroll 1")
#endif
#define INLINE static inline __attribute__((always_inline))

#define THREADS_ACROSS (COLUMNS / (ACROSS * WIDTH))
#define THREADS_DOWN (ROWS / (DOWN * 4))
#define THREADS (THREADS_ACROSS * THREADS_DOWN)
#define A_FOURS (ROWS * DEPTH / 4 / THREADS)
#define B_FOURS (COLUMNS * DEPTH / 4 / THREADS)
/* The padding puts a transposing store's rows in different banks. */
#define A_PITCH (ROWS + 4)
#define B_PITCH (COLUMNS + WIDTH)

typedef JOIN(T, 4) four;
typedef JOIN(T, WIDTH) wide;

/* In elements. A line is a row of a or c, or a column of b. */
typedef struct matrix {
    long first, batch, line, along;
} matrix;

typedef struct product {
    long m, n, k, batch;
    matrix a, b, c;
    union {
        T value;
        ulong bits;
    } alpha, beta;
} product;

/* The line and the depth at which a thread's i-th four of a tile begins. */
INLINE int2 place_of(int i, int lines, int along_k) {
    int at = 4 * ((int)get_local_id(0) + i * THREADS);
    return along_k ? (int2)(at / DEPTH, at % DEPTH) : (int2)(at % lines, at / lines);
}

/* left counts the lines and the depths that remain from the tile's corner. A line past the last only
 * reaches sums that are thrown away, so the first is read in its place. */
INLINE four fetch(const global T *corner, matrix from, int2 place, int2 left, int along_k,
                  int in_fours) {
    long line = in_fours && !along_k ? 1 : from.line, along = in_fours && along_k ? 1 : from.along;
    place.x = place.x < left.x ? place.x : 0;
    const global T *at = corner + place.x * line + place.y * along;
    long step = along_k ? along : line;
    left -= place;
    int count = along_k ? left.y : left.y > 0 ? left.x : 0;
    if (count >= 4 && in_fours)
        return *(const global four *)at;
    return (four)(count > 0 ? at[0] : 0, count > 1 ? at[step] : 0, count > 2 ? at[2 * step] : 0,
                  count > 3 ? at[3 * step] : 0);
}

INLINE void keep(local T *tile, int pitch, int2 place, four held, int along_k) {
    local T *at = tile + place.y * pitch + place.x;
    if (along_k)
        at[0] = held.x, at[pitch] = held.y, at[2 * pitch] = held.z, at[3 * pitch] = held.w;
    else
        *(local four *)at = held;
}

INLINE void accumulate(wide sums[DOWN * 4][ACROSS], const local T *a, const local T *b) {
    UNROLLED for (int d = 0; d < DEPTH; d++) {
        wide row[ACROSS];
        UNROLLED for (int j = 0; j < ACROSS; j++)
            row[j] = *(const local wide *)(b + d * B_PITCH + j * THREADS_ACROSS * WIDTH);
        UNROLLED for (int i = 0; i < DOWN; i++) {
            four column = *(const local four *)(a + d * A_PITCH + i * THREADS_DOWN * 4);
            UNROLLED for (int j = 0; j < ACROSS; j++) {
                sums[4 * i][j] += column.x * row[j];
                sums[4 * i + 1][j] += column.y * row[j];
                sums[4 * i + 2][j] += column.z * row[j];
                sums[4 * i + 3][j] += column.w * row[j];
            }
        }
    }
}

INLINE void update(global T *c, const product *p, wide sum, long columns_left) {
    union {
        wide all;
        T each[WIDTH];
    } scaled = {p->k ? p->alpha.value * sum : (wide)0};
    if (!p->beta.bits && p->c.along == 1 && columns_left >= WIDTH &&
        (uintptr_t)c % sizeof(wide) == 0) {
        *(global wide *)c = scaled.all;
        return;
    }
    UNROLLED_ENDING for (int j = 0; j < WIDTH; j++)
        if (j < columns_left)
            c[j * p->c.along] = p->beta.bits ? scaled.each[j] + p->beta.value * c[j * p->c.along]
                                             : scaled.each[j];
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
sy_matmul(const global T *restrict a, const global T *restrict b, global T *c, const product p) {
    local T a_tiles[2][DEPTH * A_PITCH] __attribute__((aligned(sizeof(four))));
    local T b_tiles[2][DEPTH * B_PITCH] __attribute__((aligned(sizeof(wide))));
    uint across = (p.n + COLUMNS - 1) / COLUMNS, down = (p.m + ROWS - 1) / ROWS;
    uint tile = get_group_id(0);
    long batch = tile / (across * down), top = (long)(tile / across % down) * ROWS,
         left = (long)(tile % across) * COLUMNS;
    int rows = min(p.m - top, (long)ROWS), columns = min(p.n - left, (long)COLUMNS);
    /* Threads go in strips 8 wide, so that 32 neighbours read few different vectors. */
    const int strip = THREADS_ACROSS < 8 ? THREADS_ACROSS : 8, own = get_local_id(0);
    int x = (own / (strip * THREADS_DOWN) * strip + own % strip) * WIDTH;
    int y = own / strip % THREADS_DOWN * 4;
    a += p.a.first + batch * p.a.batch + top * p.a.line;
    b += p.b.first + batch * p.b.batch + left * p.b.line;

    wide sums[DOWN * 4][ACROSS] = {0};
    int turn = 0;
    /* Each pass fetches one pair of tiles, and multiplies the pair before it. */
    for (long k = 0; k < p.k + DEPTH; k += DEPTH, turn ^= 1) {
        int depth = min(p.k - k, (long)DEPTH);
        four a_held[A_FOURS], b_held[B_FOURS];
        UNROLLED for (int i = 0; i < A_FOURS; i++)
            a_held[i] = fetch(a, p.a, place_of(i, ROWS, A_ALONG_K), (int2)(rows, depth), A_ALONG_K, A_IN_FOURS);
        UNROLLED for (int i = 0; i < B_FOURS; i++)
            b_held[i] = fetch(b, p.b, place_of(i, COLUMNS, B_ALONG_K), (int2)(columns, depth), B_ALONG_K, B_IN_FOURS);
        a += DEPTH * p.a.along;
        b += DEPTH * p.b.along;
        if (k > 0)
            accumulate(sums, a_tiles[turn ^ 1] + y, b_tiles[turn ^ 1] + x);
        UNROLLED for (int i = 0; i < A_FOURS; i++)
            keep(a_tiles[turn], A_PITCH, place_of(i, ROWS, A_ALONG_K), a_held[i], A_ALONG_K);
        UNROLLED for (int i = 0; i < B_FOURS; i++)
            keep(b_tiles[turn], B_PITCH, place_of(i, COLUMNS, B_ALONG_K), b_held[i], B_ALONG_K);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    c += p.c.first + batch * p.c.batch + top * p.c.line + left * p.c.along;
    UNROLLED_ENDING for (int i = 0; i < DOWN * 4; i++)
        UNROLLED for (int j = 0; j < ACROSS; j++) {
            int row = y + i / 4 * THREADS_DOWN * 4 + i % 4, column = x + j * THREADS_ACROSS * WIDTH;
            if (row < rows)
                update(c + row * p.c.line + column * p.c.along, &p, sums[i][j], columns - column);
        }
}
