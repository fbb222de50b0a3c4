/* Running a schedule. Each job is one block of c, and shares nothing with the others, so there are
 * no barriers. It goes through k a block at a time: that block of b is packed into the thread's own
 * second-level cache, and the rows of a stream past it. Where all of k fits there, the thread keeps
 * its columns from job to job, and jobs can be so short that threads of any speed end together. */
#include "ops/matmul/cpu/driver.h"

#include "array/scalar.h"

enum {
    BRIEF_BYTES = 36 << 10,
    STACKED_DEPTH = 16
};

#define SCALE(type, field)                                                                         \
    for (int64_t j = 0; j < columns; j++) {                                                        \
        __typeof__(type) *at = (void *)(row + j * p->c.column);                                    \
        *at = p->beta.u64 ? *at * p->beta.field : 0;                                               \
    }

static void scale(const sy_product *p, char *row, int64_t rows, int64_t columns) {
    for (; rows > 0; rows--, row += p->c.row) {
        if (p->type == SY_F32)
            SCALE(float, f32)
        else if (p->type == SY_F64)
            SCALE(double, f64)
        else if (p->type == SY_I32)
            SCALE(uint32_t, u32)
        else
            SCALE(uint64_t, u64)
    }
}

/* Copies a plane into dense rows that have room for whole vectors. */
static void pack_plane(const sy_schedule *s, char *to, const char *from, sy_walk_axis rows,
                       sy_walk_axis columns) {
    if (rows.from == s->product.size)
        s->kernel->turn(to, rows.to, from, columns.from, columns.count, rows.count);
    else
        sy_copy_plane(to, from, s->product.size, rows, columns);
}

/* Points the tile at b's block, which it packs unless that has been done. */
static void pack_b(const sy_schedule *s, const char *b, int64_t columns, char *packed, bool is_done,
                   sy_tile *tile) {
    const sy_product *p = &s->product;
    sy_walk_axis depths = {tile->depth, p->size, p->b.row};
    int64_t width = sy_panel_columns(s);
    tile->b = packed;
    tile->b_column = s->kernel->along_depth ? sy_strip_pitch(s) : tile->depth * p->size;
    tile->b_depth = depths.to = s->kernel->along_depth ? p->size : width * p->size;
    if (is_done)
        return;
    if (s->kernel->along_depth)
        pack_plane(s, packed, b, (sy_walk_axis){columns, tile->b_column, p->b.column}, depths);
    else if (p->b.column == p->size)
        s->kernel->pack_rows(packed, b, p->b.row, tile->depth, columns * p->size, tile->b_depth);
    else
        for (int64_t j = 0; j < columns; j += width)
            pack_plane(s, packed + j * tile->b_column, b + j * p->b.column, depths,
                       (sy_walk_axis){sy_min(width, columns - j), p->size, p->b.column});
}

/* Memory that the next pass needs. Tiles take turns to fetch a column of it, step bytes wide. */
typedef struct forecast {
    const char *first;
    int64_t bytes, step;
} forecast;

/* For an a that is read from its dense columns: the first tile of each line fetches a later one. */
SY_INLINE forecast forecast_of_columns(const sy_tile *tile, int64_t first_row, int64_t rows) {
    bool begins_line = first_row * tile->a_row % SY_CACHE_LINE < rows * tile->a_row;
    return (forecast){tile->a + 2 * SY_CACHE_LINE, begins_line, 1};
}

typedef void (*tile_fn)(const sy_tile *tile, int rows, int columns);

/* A narrow and shallow tile takes less time than the call for it. Returns the rows that it did. */
SY_INLINE int64_t run_stack(const sy_microkernel *kernel, sy_tile *tile, const char *a, char *c,
                            int64_t rows, int64_t columns) {
    int64_t tiles = rows / SY_STACKED_ROWS;
    if (tile->depth > STACKED_DEPTH || columns > kernel->lanes || tiles < 2 || !kernel->run_stack)
        return 0;
    tile->a = a;
    tile->c = c;
    kernel->run_stack(tile, tiles, (int)columns);
    return tiles * SY_STACKED_ROWS;
}

SY_INLINE void run_tiles(const sy_schedule *s, tile_fn run, sy_tile *tile, const char *a, char *c,
                         int64_t rows, int64_t columns, forecast next) {
    const sy_microkernel *kernel = s->kernel;
    int64_t width = s->tile_columns, fetched = 0;
    int64_t height =
        kernel->rows[(sy_min(columns, width) - 1) >> __builtin_ctz((unsigned)kernel->lanes)];
    const char *b = tile->b;
    int64_t i = run == kernel->run ? run_stack(kernel, tile, a, c, rows, columns) : 0;
    for (int64_t count = 0; i < rows; i += count) {
        /* Packed limbs come in whole tiles, and the dot kernel always computes one. */
        count = s->limbs || kernel->along_depth ? sy_min(height, rows - i)
                                                : sy_next_part(rows - i, height);
        tile->a = a + i * tile->a_row;
        if (s->fetches_a) {
            next = forecast_of_columns(tile, i, count);
            fetched = 0;
        }
        for (int64_t j = 0; j < columns; j += width, fetched += next.step) {
            tile->ahead = fetched < next.bytes ? next.first + fetched : NULL;
            tile->b = b + j * tile->b_column;
            tile->c = c + i * tile->c_row + j * tile->c_column;
            run(tile, (int)count, (int)sy_min(width, columns - j));
        }
    }
    tile->b = b;
}

SY_INLINE void run_in_order(const sy_schedule *s, tile_fn run, sy_tile *tile, const char *a,
                            char *c, int64_t rows, int64_t columns, forecast next) {
    const char *b = tile->b;
    int64_t width = !s->packs_b && !next.bytes && sy_keeps_panels(s) ? s->tile_columns : columns;
    for (int64_t j = 0; j < columns; j += width) {
        tile->b = b + j * tile->b_column;
        run_tiles(s, run, tile, a, c + j * tile->c_column, rows, sy_min(width, columns - j), next);
    }
}

static void run_packed_strips(const sy_schedule *s, sy_tile *tile, const char *a, char *c,
                              int64_t rows, int64_t columns, char *strip) {
    const sy_product *p = &s->product;
    tile->a_row = sy_strip_pitch(s);
    tile->a_depth = p->size;
    tile->ahead_depth = p->a.column;
    for (int64_t i = 0; i < rows; i += SY_STRIP_ROWS, a += SY_STRIP_ROWS * p->a.row) {
        int64_t height = sy_min(SY_STRIP_ROWS, rows - i);
        pack_plane(s, strip, a, (sy_walk_axis){height, tile->a_row, p->a.row},
                   (sy_walk_axis){tile->depth, p->size, p->a.column});
        forecast next = {a + SY_STRIP_ROWS * p->a.row, SY_STRIP_ROWS * p->size + SY_CACHE_LINE,
                         SY_CACHE_LINE};
        run_tiles(s, s->kernel->run, tile, strip, c + i * p->c.row, height, columns,
                  p->a.row == p->size ? next : (forecast){0});
    }
}

/* Scales a block of c as far as the kernels do not, and sets up its tiles. */
SY_INLINE void begin_block(const sy_product *p, char *c, int64_t rows, int64_t columns,
                           sy_tile *tile) {
    if (p->beta.u64 ? p->beta.u64 != sy_number_of(p->type, 1).u64 : p->k == 0)
        scale(p, c, rows, columns);
    tile->a_row = p->a.row, tile->a_depth = p->a.column;
    tile->b_depth = tile->ahead_depth = p->b.row, tile->b_column = p->b.column;
    tile->c_row = p->c.row, tile->c_column = p->c.column;
    tile->alpha = p->alpha;
    tile->accumulates = p->beta.u64;
}

/* A job's share of the product. */
typedef struct block {
    const char *a, *b;
    char *c;
    int64_t rows, columns;
} block;

static void run_depths(const sy_schedule *s, block own, sy_tile tile, char *scratch) {
    const sy_product *p = &s->product;
    tile.ahead_depth = s->fetches_a ? p->a.column : tile.ahead_depth;
    bool is_narrow = s->narrow && s->narrow->accepts(own.a, p->a.row, own.rows, p->k) &&
                     s->narrow->accepts(own.b, p->b.row, p->k, own.columns);
    tile_fn run = is_narrow ? s->narrow->run : s->kernel->run;
    SY_ASSUME(scratch || !s->keeps_b);
    bool is_packed = s->keeps_b && *(const char **)scratch == own.b;
    if (s->keeps_b)
        *(const char **)scratch = own.b;
    for (int64_t k = 0, packed = SY_TAG_BYTES + sy_strip_bytes(s); k < p->k; k += s->depth) {
        tile.depth = sy_min(s->depth, p->k - k);
        tile.b = own.b + k * p->b.row;
        forecast next = {tile.b + tile.depth * p->b.row,
                         s->fetches_b && !is_packed && k + s->depth < p->k ? own.columns * p->size
                                                                           : 0,
                         s->packs_b ? SY_CACHE_LINE : s->tile_columns * p->size};
        if (s->packs_b)
            pack_b(s, tile.b, own.columns, scratch + packed, is_packed, &tile);
        if (s->packs_a)
            run_packed_strips(s, &tile, own.a + k * p->a.column, own.c, own.rows, own.columns,
                              scratch + SY_TAG_BYTES);
        else
            run_in_order(s, run, &tile, own.a + k * p->a.column, own.c, own.rows, own.columns,
                         next);
        packed += s->keeps_b ? sy_packed_block_bytes(s) : 0;
        tile.accumulates = true;
    }
}

static void run_block(const sy_schedule *s, int64_t batch, int64_t top, int64_t left,
                      char *scratch) {
    const sy_product *p = &s->product;
    block own = {.c = p->c.data + batch * p->c.batch + top * p->c.row + left * p->c.column,
                 sy_min(s->rows, p->m - top),
                 sy_min(s->columns, p->n - left)};
    sy_tile tile = {.limbs = s->limbs};
    begin_block(p, own.c, own.rows, own.columns, &tile);
    if (p->k == 0)
        return;
    own.a = p->a.data + batch * p->a.batch + top * p->a.row;
    own.b = p->b.data + batch * p->b.batch + left * p->b.column;
    if (!s->holds_c) {
        run_depths(s, own, tile, scratch);
        return;
    }
    block held = own;
    held.c = scratch;
    tile.c_row = sy_own_c_pitch(s);
    sy_walk_axis columns = {own.columns, p->size, p->size};
    if (tile.accumulates)
        sy_copy_plane(held.c, own.c, p->size, (sy_walk_axis){own.rows, tile.c_row, p->c.row},
                      columns);
    run_depths(s, held, tile, NULL);
    sy_copy_plane(own.c, held.c, p->size, (sy_walk_axis){own.rows, p->c.row, tile.c_row}, columns);
}

/* Jobs go down the rows, and then through the batch, so that neighbours share columns of b. */
static void run_job(void *schedule, int64_t job, int lane) {
    const sy_schedule *s = schedule;
    int64_t strip = job / s->row_blocks;
    if (s->kernel->enter)
        s->kernel->enter();
    run_block(s, strip % s->product.batch, job % s->row_blocks * s->rows,
              strip / s->product.batch * s->columns,
              s->lane_bytes ? s->scratch + lane * s->lane_bytes : NULL);
    if (s->kernel->leave)
        s->kernel->leave();
}

void sy_schedule_run(sy_schedule *schedule, const sy_runtime *runtime) {
    for (int lane = 0; schedule->keeps_b && lane < schedule->threads; lane++)
        *(const char **)(schedule->scratch + lane * schedule->lane_bytes) = NULL;
    sy_sched_loop(runtime->sched,
                  schedule->product.batch * schedule->row_blocks * schedule->column_blocks,
                  schedule->threads, run_job, schedule);
}

/* b goes through the stack, a panel and as much depth as fits at a time. */
static void run_packing_briefly(sy_schedule *s, sy_tile tile) {
    alignas(SY_CACHE_LINE) char packed[BRIEF_BYTES];
    const sy_product *p = &s->product;
    s->columns = s->kernel->along_depth ? p->n : sy_min(p->n, s->tile_columns);
    int64_t width = s->kernel->along_depth ? p->n : sy_panel_columns(s);
    s->depth = p->k;
    if (width * (p->k * p->size + 2 * SY_CACHE_LINE) > BRIEF_BYTES)
        s->depth = sy_even_part(p->k, (BRIEF_BYTES / width - 2 * SY_CACHE_LINE) / p->size, 1);
    for (int64_t k = 0; k < p->k; k += s->depth, tile.accumulates = true)
        for (int64_t j = 0; j < p->n; j += s->columns) {
            int64_t columns = sy_min(s->columns, p->n - j);
            tile.depth = sy_min(s->depth, p->k - k);
            pack_b(s, p->b.data + k * p->b.row + j * p->b.column, columns, packed, false, &tile);
            run_tiles(s, s->kernel->run, &tile, p->a.data + k * p->a.column,
                      p->c.data + j * p->c.column, p->m, columns, (forecast){0});
        }
}

void sy_matmul_cpu_briefly(const sy_operands *operands) {
    sy_schedule schedule;
    sy_product *p = &schedule.product;
    sy_product_of(operands, SY_HOST, p);
    sy_schedule_kernel(&schedule, operands->c->storage->runtime);
    sy_tile tile;
    begin_block(p, p->c.data, p->m, p->n, &tile);
    tile.b = p->b.data;
    tile.depth = p->k;
    if (p->k > 0 && schedule.packs_b)
        run_packing_briefly(&schedule, tile);
    else if (p->k > 0)
        run_in_order(&schedule, schedule.kernel->run, &tile, p->a.data, p->c.data, p->m, p->n,
                     (forecast){0});
}
