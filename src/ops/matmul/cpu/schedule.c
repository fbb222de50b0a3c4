/* Cutting a product into blocks and sharing them among threads. */
#include "ops/matmul/cpu/driver.h"

#include <math.h>

enum {
    /* With few rows, a large b is read once, a few of its rows at a time and a page of each, which
     * the hardware's prefetchers can follow. */
    STREAMED_DEPTH = 16,
    TURNED_DEPTH = 128, /* instead, where each visit to c turns its tiles */
    STREAMED_BYTES = 4096,
    /* With up to this many, the wait for b would still be a good part of the time. */
    FETCHING_ROWS = 256,
    /* Threads differ in speed, above all where some share a core. Each gets several jobs, so that
     * the fast can take from the slow; but a job that packs its own b needs rows to spread that
     * cost. */
    JOBS_A_THREAD = 8,
    LEAST_JOB_ROWS = 12,
    PACKING_JOB_ROWS = 240,
    /* An operand this small is read well from wherever it lies. */
    SMALL_BYTES = 48 * 1024,
    LARGE_BYTES = 256 * 1024
};

/* Each thread, and each job, should have about as much to do as it costs to start and to end. */
static const double THREAD_SECONDS = 0.75e-6, JOB_SECONDS = 8e-6;

static double seconds_alone(const sy_product *p) {
    double rate =
        p->type == SY_F32 || p->type == SY_F64 ? 480e9 : 200e9; /* times the element's size */
    return sy_product_operations(p) * p->size / rate + (double)sy_product_bytes(p) / 60e9;
}

static int threads_worth(const sy_product *p, const sy_runtime *runtime) {
    return sy_threads_worth(seconds_alone(p), THREAD_SECONDS, runtime->threads);
}

static int64_t tile_rows(const sy_schedule *s, int64_t columns) {
    return s->kernel->rows[(sy_min(columns, s->tile_columns) - 1) / s->kernel->lanes];
}

/* Bringing a block's columns of b into the cache costs as much as 12 more rows would, and its rows
 * of a as 16 more columns. So does sharing the ends of c's rows with a neighbour, at a depth of
 * 512. */
static double block_cost(const sy_product *p, int64_t rows, int64_t columns) {
    double sharing = columns < p->n ? 16 * 512 / (double)(p->k + 1) : 0;
    return (double)(sy_min(rows, p->m) + 12) * ((double)columns + 16 + sharing);
}

/* Finds the blocks that would suit threads of equal speed. It tries each number of column blocks,
 * with the row blocks that then fill whole rounds. */
static void choose_blocks(sy_schedule *s, int64_t most_columns) {
    const sy_product *p = &s->product;
    int64_t unit = s->limbs || p->n >= 4 * s->tile_columns ? s->tile_columns : s->kernel->lanes;
    int64_t units = sy_divide_up(p->n, unit),
            fewest = sy_divide_up(units, sy_max(most_columns / unit, 1));
    double best = INFINITY;
    for (int64_t across = fewest; across < fewest + s->threads && across <= units; across++) {
        int64_t columns = sy_divide_up(units, across) * unit,
                strips = p->batch * sy_divide_up(p->n, columns);
        if (strips != p->batch * across && across > fewest)
            continue;
        int64_t down = sy_round_up(strips, s->threads) / strips;
        int64_t rows = sy_round_up(sy_divide_up(p->m, down), tile_rows(s, columns));
        double cost = (double)sy_divide_up(strips * sy_divide_up(p->m, rows), s->threads) *
                      block_cost(p, rows, columns);
        if (cost < best) {
            best = cost;
            s->rows = rows;
            s->columns = columns;
        }
    }
    s->column_blocks = sy_divide_up(p->n, s->columns);
}

static void cut_rows_finer(sy_schedule *s, int64_t least_rows) {
    const sy_product *p = &s->product;
    int64_t strips = p->batch * s->column_blocks;
    int64_t jobs = (int64_t)fmin(s->threads * JOBS_A_THREAD, seconds_alone(p) / JOB_SECONDS);
    int64_t down = sy_min(jobs / strips, p->m / least_rows);
    down = down * strips / s->threads * s->threads / strips; /* in whole rounds */
    if (s->threads > 1 && down > sy_divide_up(p->m, s->rows))
        s->rows = sy_round_up(sy_divide_up(p->m, down), tile_rows(s, s->columns));
    s->row_blocks = sy_divide_up(p->m, s->rows);
    s->threads = (int)sy_min(s->threads, strips * s->row_blocks);
}

/* The part of the cache that leaves room for a, c, and another hardware thread. */
static int64_t block_budget(const sy_runtime *runtime) {
    return sy_min(runtime->cpu.level2_bytes / 2, 512 * SY_KIB);
}

static int64_t depth_of(const sy_schedule *s, bool streams) {
    const sy_product *p = &s->product;
    const sy_microkernel *kernel = s->kernel;
    /* A narrow b leaves room for more depth, and so for longer runs through a. */
    int64_t most =
        kernel->depth * (kernel->along_depth ? 1 : sy_clamp(kernel->columns / p->n, 1, 4));
    int64_t streamed = p->c.column == p->size ? STREAMED_DEPTH : TURNED_DEPTH;
    return sy_clamp(sy_even_part(p->k, streams ? streamed : most, 16), 1, sy_max(p->k, 1));
}

/* A b that is small enough to deny each thread a panel's room is small enough to stay in
 * its cache. */
static bool gains_by_packing_b(const sy_schedule *s, int64_t room) {
    const sy_product *p = &s->product;
    bool is_one_panel = p->b.row > 0 && p->b.row <= s->tile_columns * p->size;
    return !s->kernel->along_depth && !is_one_panel && p->m > SY_FEW_ROWS && !sy_keeps_panels(s) &&
           p->k * p->n * p->size > SMALL_BYTES && room >= s->depth * s->tile_columns * p->size;
}

/* Each block of columns packs a afresh, if that is packed at all, so then they must be wide. */
static void choose_packed_blocks(sy_schedule *s, int64_t room) {
    const sy_product *p = &s->product;
    int64_t at_all_depths = room / (sy_round_up(p->k, s->depth) * p->size);
    s->keeps_b = at_all_depths >= sy_min((s->packs_a ? 4 : 1) * s->tile_columns,
                                         sy_round_up(p->n, s->kernel->lanes));
    int64_t most = s->keeps_b ? at_all_depths : room / (s->depth * p->size);
    choose_blocks(s,
                  most < p->n + s->tile_columns ? most / s->tile_columns * s->tile_columns : most);
    s->keeps_b |= p->k <= s->depth;
}

/* Looking at a block's values first pays only while they stay in the cache. */
static const sy_narrow_kernel *narrow_kernel(const sy_schedule *s, const sy_runtime *runtime) {
#ifdef __x86_64__
    const sy_product *p = &s->product;
    if (p->type == SY_I32 && runtime->cpu.tier >= SY_CPU_VNNI && !s->kernel->along_depth &&
        p->c.column == p->size && p->m > SY_FEW_ROWS / 2 && p->k <= s->depth &&
        p->a.column == p->size && p->b.column == p->size)
        return &sy_vnni_narrow;
#endif
    (void)s, (void)runtime;
    return NULL;
}

static void share_scratch(sy_schedule *s, int64_t most_scratch) {
    int64_t blocks = !s->packs_b ? 0 : s->keeps_b ? sy_divide_up(s->product.k, s->depth) : 1;
    int64_t bytes = sy_strip_bytes(s) + blocks * sy_packed_block_bytes(s) + sy_own_c_bytes(s);
    s->lane_bytes = bytes ? sy_round_up(SY_TAG_BYTES + bytes, SY_CACHE_LINE) : 0;
    if (s->lane_bytes)
        s->threads = (int)sy_clamp(most_scratch / s->lane_bytes, 1, s->threads);
    s->lane_bytes = sy_lane_pitch(s->lane_bytes, s->threads, most_scratch);
}

/* A few tiles share each line of a's dense columns, unless those all fall into a few sets of the
 * cache. Of wide elements a tile uses up most of a line, and outruns the fetches from memory. */
static bool reads_columns_well(const sy_product *p) {
    bool outruns = p->size == 8 && p->m * p->k > SY_MIB && p->n >= 100;
    return p->a.row == p->size && p->a.column % 4096 != 0 && !outruns;
}

void sy_schedule_elements(sy_schedule *s, const sy_runtime *runtime, int64_t most_scratch) {
    sy_schedule_kernel(s, runtime);
    const sy_product *p = &s->product;
    const sy_microkernel *kernel = s->kernel;
    bool is_large = !kernel->along_depth && !s->packs_b && p->n > kernel->columns &&
                    (p->b.batch ? p->batch : 1) * p->k * p->n * p->size > LARGE_BYTES;
    bool streams = is_large && p->m <= SY_FEW_ROWS;
    if (streams && kernel->rows[3]) /* tiles of 8 rows, which fetch their whole width ahead */
        s->tile_columns = 3 * (int64_t)kernel->lanes;
    s->depth = depth_of(s, streams);
    s->threads = threads_worth(p, runtime);
    s->narrow = narrow_kernel(s, runtime);

    /* One panel of b reads a just once, as packing it would. */
    s->packs_a = !reads_columns_well(p) && !kernel->along_depth && p->a.column != p->size &&
                 p->m > SY_FEW_ROWS &&
                 p->m * p->k * p->size > (p->n > kernel->columns ? SMALL_BYTES : SY_MIB);
    int64_t room = most_scratch / s->threads - 2 * SY_TAG_BYTES - sy_strip_bytes(s);
    s->packs_b = p->k > 0 && (s->packs_b || gains_by_packing_b(s, room));
    s->fetches_b = streams || (is_large && s->packs_b && p->m <= FETCHING_ROWS);
    s->fetches_a = !s->fetches_b && !s->packs_a && !kernel->along_depth && p->a.row == p->size &&
                   p->m * p->k * p->size > SMALL_BYTES;
    if (s->packs_b)
        choose_packed_blocks(s, sy_min(block_budget(runtime) / (s->fetches_b ? 2 : 1), room));
    else
        choose_blocks(s, (streams ? STREAMED_BYTES : block_budget(runtime) / s->depth) / p->size);
    cut_rows_finer(s, s->packs_a                  ? SY_STRIP_ROWS
                      : s->packs_b && !s->keeps_b ? PACKING_JOB_ROWS
                                                  : LEAST_JOB_ROWS);
    s->holds_c = streams && s->threads > 1 && s->column_blocks > 1 && p->c.column == p->size &&
                 p->k > 2 * s->depth && !s->packs_b;
    share_scratch(s, most_scratch);
}

void sy_schedule_limbs(sy_schedule *s, const sy_runtime *runtime) {
    s->tile_columns = s->kernel->columns;
    s->depth = sy_even_part(s->product.k, s->kernel->depth, s->kernel->depth_unit);
    s->threads = threads_worth(&s->product, runtime);
    choose_blocks(s, block_budget(runtime) / (s->depth * s->product.size));
    cut_rows_finer(s, s->product.k <= s->depth ? tile_rows(s, s->columns) : PACKING_JOB_ROWS);
}
