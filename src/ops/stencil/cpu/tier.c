/* Several steps of the stencil on one tile, for one tier: this file is compiled once for each.
 *
 * A tile marches along z through a ring of planes in the second-level cache. In the turn for plane
 * z, that is read from memory, and level t makes plane z - t from three planes of level t - 1. It
 * writes over the hindmost of them, which nothing needs any more, so a level takes two slots and no
 * store misses. A few rows at a time go through all the levels, so each finds its newest input in
 * the first-level cache, while the next plane's rows are fetched.
 *
 * Tiles overlap by their margins, and never wait for each other. They run against the bandwidth of
 * the second-level cache. */
#include "base/vector.h"
#include "ops/stencil/cpu/tile.h"

enum {
    ROWS = 4, /* at a time */
    /* Rows up to this long go through the levels in larger blocks, and the hardware
     * fetches them. */
    SHORT_ROW_BYTES = 1024,
    SHORT_BLOCK_BYTES = 8192
};

typedef struct span {
    int64_t begin, end;
} span;

typedef struct tile {
    const sy_sweep_job *job;
    const sy_sweep_axis *axes;
    int levels;
    int64_t block_rows;
    sy_tile_ring ring;
    char *origin; /* where the cell y = 0, x = 0 would be in the first slot */
    bool is_closed[3][2];
    bool claims_rows;
    bool streams_directly; /* from the last level, which needs rows of whole cache lines */
    span spans[SY_CPU_LEVELS + 1][3]; /* what each level holds */
} tile;

static void lay_out(const sy_sweep_job *job, int64_t index, char *ring, int64_t size, tile *made) {
    const sy_sweep *sweep = &job->sweep;
    made->job = job;
    made->axes = sweep->axes;
    made->levels = sweep->levels;
    made->ring = sy_tile_ring_of(sweep, size);
    for (int at = SY_X; at >= SY_Z; at--) {
        const sy_sweep_axis *axis = &sweep->axes[at];
        int64_t begin = index % axis->tiles * axis->part;
        int64_t end = sy_min(begin + axis->part, axis->length);
        index /= axis->tiles;
        for (int side = 0; side < 2; side++)
            made->is_closed[at][side] = sy_axis_is_closed(sweep, at, side);
        for (int t = 0, left = sweep->levels; left >= 0; t++, left--)
            made->spans[t][at] =
                (span){made->is_closed[at][0] ? sy_max(begin - left, 0) : begin - left,
                       made->is_closed[at][1] ? sy_min(end + left, axis->length) : end + left};
    }
    const sy_sweep_axis *axes = sweep->axes;
    int64_t odd = sweep->origins[SY_TO] | axes[SY_Z].strides[SY_TO] | axes[SY_Y].strides[SY_TO] |
                  axes[SY_X].length;
    made->streams_directly =
        job->streams && axes[SY_X].strides[SY_TO] == 1 &&
        ((uintptr_t)job->storages[SY_TO] | (uintptr_t)(odd * size)) % SY_CACHE_LINE == 0;
    int64_t row_bytes = made->ring.pitch * size;
    bool is_short = axes[SY_X].length * size <= SHORT_ROW_BYTES && axes[SY_X].tiles == 1 &&
                    !made->streams_directly;
    made->claims_rows =
        is_short && !job->streams && sy_sweep_tiles(sweep) > 1 && axes[SY_X].strides[SY_TO] == 1;
    made->block_rows = is_short ? sy_round_up(SHORT_BLOCK_BYTES / row_bytes, ROWS) : ROWS;
    made->origin = ring + size * ((2 - made->spans[0][SY_Y].begin) * made->ring.row_pitch +
                                  made->ring.lead - made->spans[made->levels][SY_X].begin);
}

SY_INLINE int64_t wrapped(const sy_sweep_axis *axis, int64_t index) {
    if (!axis->wraps || (uint64_t)index < (uint64_t)axis->length)
        return index;
    return (index % axis->length + axis->length) % axis->length;
}

SY_INLINE bool holds(span range, int64_t index) {
    return index >= range.begin && index < range.end;
}

SY_INLINE span common(span a, span b) {
    return (span){sy_max(a.begin, b.begin), sy_min(a.end, b.end)};
}

/* The cell x = 0 of a row of one of the sweep's arrays. */
SY_INLINE char *array_row(const tile *own, int array, int64_t size, int64_t z, int64_t y) {
    const sy_sweep_axis *deep = &own->axes[SY_Z], *down = &own->axes[SY_Y];
    return own->job->storages[array] +
           size * (own->job->sweep.origins[array] + wrapped(deep, z) * deep->strides[array] +
                   wrapped(down, y) * down->strides[array]);
}

SY_INLINE void copy_part(char *to, const char *from, int64_t bytes) {
    part some = part_of((int)bytes / 4);
    if (bytes > 0)
        store_part(to, some, load_part(from, some));
}

SY_INLINE bool is_in_whole_line(const char *row, int64_t at, int64_t bytes) {
    if (VECTOR_BYTES == SY_CACHE_LINE)
        return true;
    int64_t line = at - (int64_t)((uintptr_t)(row + at) % SY_CACHE_LINE);
    return line >= 0 && line + SY_CACHE_LINE <= bytes;
}

/* Rows are too short for a call to memcpy to pay. Only whole lines are streamed. */
SY_INLINE void copy_row(char *to, const char *from, int64_t bytes, bool streams) {
    int64_t at = sy_min((int64_t)(-(uintptr_t)to % VECTOR_BYTES), bytes);
    copy_part(to, from, at);
    for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
        if (streams && is_in_whole_line(to, at, bytes))
            stream(to + at, *(const u32s *)(from + at));
        else
            *(u32s *)(to + at) = *(const u32s *)(from + at);
    copy_part(to + at, from + at, bytes - at);
}

SY_INLINE void fetch_line(const char *address) {
    __builtin_prefetch(address, 0, 2);
}

SY_INLINE void fetch_cells(const char *row, int64_t size, span cells) {
    const char *line = row + cells.begin * size;
    for (line -= (uintptr_t)line % SY_CACHE_LINE; line < row + cells.end * size;
         line += SY_CACHE_LINE)
        fetch_line(line);
}

/* Other threads have read the output's rows as their margins, and a store would wait for each. */
SY_INLINE void claim_rows(const tile *own, int64_t size, int64_t z, span rows) {
    for (int64_t y = rows.begin; y < rows.end; y++) {
        const char *row = array_row(own, SY_TO, size, z, y);
        for (int64_t at = 0; at < own->axes[SY_X].length * size; at += SY_CACHE_LINE)
            fetch_to_write(row + at);
    }
}

/* Lists the input rows that the next turn reads, and starts to fetch their margins. */
SY_INLINE int list_fetches(const tile *own, int64_t size, int64_t z, span rows, const char **list) {
    const sy_sweep_axis *axis = &own->axes[SY_X];
    span all = own->spans[0][SY_X], core = own->spans[own->levels][SY_X];
    int64_t low = wrapped(axis, all.begin), high = wrapped(axis, core.end);
    int count = 0;
    for (int array = own->job->sweep.has_source ? SY_SOURCE : SY_FROM; array >= SY_FROM; array--)
        for (int64_t y = rows.end - 1; y >= rows.begin; y--) {
            const char *row = list[count++] = array_row(own, array, size, z + 1 - array, y);
            fetch_cells(row, size, (span){low, low + core.begin - all.begin});
            fetch_cells(row, size, (span){high, high + all.end - core.end});
        }
    return count;
}

#ifdef __FMA__
#define SCALAR_MULTIPLY_ADD(a, b, c)                                                               \
    _Generic(a, float : __builtin_fmaf, double : __builtin_fma)(a, b, c)
#else
#define SCALAR_MULTIPLY_ADD PLAIN_MULTIPLY_ADD
#endif

/* What march.inc defines for each type. */
#define advance NAMED(advance)
#define ghost_row NAMED(ghost_row)
#define load NAMED(load)
#define march NAMED(march)
#define moved NAMED(moved)
#define planes NAMED(planes)
#define rotate NAMED(rotate)
#define set_other_ghosts NAMED(set_other_ghosts)
#define set_x_ghosts NAMED(set_x_ghosts)
#define store NAMED(store)
#define turn NAMED(turn)
#define update NAMED(update)
#define update_rows NAMED(update_rows)
#define weight_set NAMED(weight_set)

#define SIZE ((int64_t)sizeof(ELEMENT))
#define LANES (VECTOR_BYTES / SIZE)
#define AT(address) (*(VECTOR *)(address))
#define SPREAD(value) ((value) - (VECTOR){0})

/* A load across two cache lines counts double, which costs more than AVX-512's shifts. */
#if VECTOR_BYTES == 64
#define SHIFTED(low, high, bytes)                                                                  \
    (VECTOR) _mm512_alignr_epi32((__m512i)(high), (__m512i)(low), (bytes) / 4)
#define SUM_BESIDE(cell, last, own, next) (SHIFTED(last, own, 64 - SIZE) + SHIFTED(own, next, SIZE))
#else
#define SUM_BESIDE(cell, last, own, next) ((void)(last), AT((cell)-1) + AT((cell) + 1))
#endif

#define NAMED(name) name##_f32
#define ELEMENT float
#define VECTOR f32s
#define FIELD f32
#define MULTIPLY_ADD(a, b, c) (f32s) F32_MULTIPLY_ADD(a, b, c)
#include "ops/stencil/cpu/march.inc"

#define NAMED(name) name##_f64
#define ELEMENT double
#define VECTOR f64s
#define FIELD f64
#define MULTIPLY_ADD(a, b, c) (f64s) F64_MULTIPLY_ADD(a, b, c)
#include "ops/stencil/cpu/march.inc"

const sy_tile_kernel TIER_KERNELS[2] = {march_f32, march_f64};
