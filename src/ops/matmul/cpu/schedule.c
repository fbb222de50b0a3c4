/* Cutting a product into blocks and sharing them among threads. */
#include "ops/matmul/cpu/driver.h"

#include <math.h>

int64_t sy_tune[32];
#define TUNE(name, value) (sy_tune[name] ? sy_tune[name] : (value))

enum {
    /* With so few rows, packing b costs more than it saves. A large b is then read once, a few of
     * its rows at a time, so that it goes through memory nearly in order. */
    FEW_ROWS = 16,
    STREAMED_DEPTH = 16,
    /* With up to this many, the wait for b would still be a good part of the time. */
    FETCHING_ROWS = 256,
    /* Threads differ in speed, above all where some share a core. Each gets several jobs, so that
     * the fast can take from the slow; but a job that packs its own b needs rows to spread that
     * cost. */
    JOBS_A_THREAD = 8,
    PACKING_JOB_ROWS = 240,
    LEVEL1_BYTES = 32 * 1024
};

/* Each thread should have about as much to do as it costs to start and to join. */
static const double THREAD_SECONDS = 1.5e-6, JOB_SECONDS = 4e-6;

static double seconds_alone(const sy_product *p) {
    double rate =
        p->type == SY_F32 || p->type == SY_F64 ? 480e9 : 200e9; /* times the element's size */
    return sy_product_operations(p) * p->size / rate + (double)sy_product_bytes(p) / 60e9;
}

static int threads_worth(const sy_product *p, const sy_runtime *runtime) {
    return (int)fmax(
        1, fmin(seconds_alone(p) / (sy_tune[0] ? 1e-9 * (double)sy_tune[0] : THREAD_SECONDS),
                runtime->threads));
}

static int64_t tile_rows(const sy_schedule *s, int64_t columns) {
    return s->kernel->rows[(sy_min(columns, s->tile_columns) - 1) / s->kernel->lanes];
}

/* Finds the blocks that would suit threads of equal speed. It tries each number of column blocks,
 * with the row blocks that then fill whole rounds. A block costs its multiplications, bringing in
 * its columns of b and its rows of a, and sharing the ends of c's rows with its neighbours. */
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
        int64_t rounds = sy_divide_up(strips * sy_divide_up(p->m, rows), s->threads);
        double cost =
            (double)rounds * (double)(sy_min(rows, p->m) + TUNE(2, 12)) *
            ((double)columns + 16 + (across > 1 ? (double)TUNE(3, 8192) / (double)(p->k + 1) : 0));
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
    int64_t jobs = (int64_t)fmin((double)(s->threads * TUNE(11, JOBS_A_THREAD)),
                                 seconds_alone(p) / JOB_SECONDS);
    int64_t down = sy_min(jobs / strips, p->m / least_rows);
    if (s->threads > 1 && down > sy_divide_up(p->m, s->rows))
        s->rows = sy_round_up(sy_divide_up(p->m, down), tile_rows(s, s->columns));
    s->row_blocks = sy_divide_up(p->m, s->rows);
    s->threads = (int)sy_min(s->threads, strips * s->row_blocks);
}

/* The part of the cache that leaves room for a, c, and another hardware thread. */
static int64_t block_budget(const sy_runtime *runtime) {
    return TUNE(4, sy_min(runtime->cpu.level2_bytes / 2, 512 * SY_KIB));
}

static int64_t depth_of(const sy_schedule *s, bool streams) {
    const sy_product *p = &s->product;
    const sy_microkernel *kernel = s->kernel;
    /* A narrow b leaves room for more depth, and so for longer runs through a. */
    int64_t most = kernel->along_depth ? kernel->depth
                                       : kernel->depth * sy_clamp(kernel->columns / p->n, 1, 4);
    if (!kernel->along_depth && p->m <= FETCHING_ROWS &&
        p->batch * p->n * p->k * p->size > 4 * SY_MIB)
        most = most * TUNE(6, 50) / 100;
    return sy_clamp(sy_even_part(p->k, streams ? TUNE(5, STREAMED_DEPTH) : most, 16), 1,
                    sy_max(p->k, 1));
}

static bool gains_by_packing(const sy_schedule *s) {
    const sy_product *p = &s->product;
    bool is_one_panel = p->b.row > 0 && p->b.row <= s->tile_columns * p->size;
    return !s->kernel->along_depth && !is_one_panel && p->m > FEW_ROWS &&
           p->k * p->n * p->size > TUNE(8, 128 * SY_KIB);
}

/* Chooses blocks whose b is packed, within the room that each thread has for it. */
static void choose_packed_blocks(sy_schedule *s, int64_t room) {
    const sy_product *p = &s->product;
    int64_t all_depths = room / (sy_round_up(p->k, s->depth) * p->size);
    s->keeps_b = all_depths >= sy_min(TUNE(12, s->packs_a ? 4 : 1) * s->tile_columns,
                                      sy_round_up(p->n, s->kernel->lanes));
    int64_t most = s->keeps_b ? all_depths : room / (s->depth * p->size);
    choose_blocks(s,
                  most < p->n + s->tile_columns ? most / s->tile_columns * s->tile_columns : most);
    s->keeps_b |= p->k <= s->depth;
}

/* Looking at a block's values first pays only while they stay in the cache. */
static const sy_narrow_kernel *narrow_kernel(const sy_schedule *s, const sy_runtime *runtime) {
#ifdef __x86_64__
    const sy_product *p = &s->product;
    if (p->type == SY_I32 && runtime->cpu.tier >= SY_CPU_VNNI && !s->kernel->along_depth &&
        p->m > FEW_ROWS && p->k <= s->depth && p->a.column == p->size && p->b.column == p->size)
        return &sy_vnni_narrow;
#endif
    (void)s, (void)runtime;
    return NULL;
}

void sy_schedule_elements(sy_schedule *s, const sy_runtime *runtime, int64_t most_scratch) {
    sy_schedule_kernel(s, runtime);
    const sy_product *p = &s->product;
    const sy_microkernel *kernel = s->kernel;
    int64_t b_bytes = (p->b.batch ? p->batch : 1) * p->k * p->n * p->size;
    bool is_large =
        !kernel->along_depth && !s->packs_b && p->n > kernel->columns && b_bytes > 256 * SY_KIB;
    bool streams = is_large && p->m <= FEW_ROWS;
    if (streams && kernel->rows[3]) /* tiles of 8 rows, which fetch their whole width ahead */
        s->tile_columns = 3 * (int64_t)kernel->lanes;
    s->depth = depth_of(s, streams);
    s->threads = threads_worth(p, runtime);
    s->packs_a = !kernel->along_depth && p->a.column != p->size && p->m > FEW_ROWS &&
                 p->m * p->k * p->size > LEVEL1_BYTES;

    /* A b that is small enough to deny each thread a panel is small enough to stay in its cache. */
    int64_t share = most_scratch / s->threads - 2 * SY_TAG_BYTES - sy_strip_bytes(s);
    s->packs_b = p->k > 0 && (s->packs_b ||
                              (gains_by_packing(s) &&
                               share >= s->depth * s->tile_columns * p->size && sy_tune[13] != 1));
    s->fetches_b = (streams || (is_large && s->packs_b)) && p->m <= TUNE(14, FETCHING_ROWS) &&
                   sy_tune[14] != 1;
    s->narrow = narrow_kernel(s, runtime);
    if (s->packs_b)
        choose_packed_blocks(s, sy_min(block_budget(runtime) / (s->fetches_b ? 2 : 1), share));
    else
        choose_blocks(s, p->m <= FEW_ROWS ? TUNE(16, 8192) / p->size
                                          : block_budget(runtime) / (s->depth * p->size));
    cut_rows_finer(s, s->packs_a                  ? SY_STRIP_ROWS
                      : s->packs_b && !s->keeps_b ? TUNE(1, PACKING_JOB_ROWS)
                                                  : 12);

    int64_t blocks = !s->packs_b ? 0 : s->keeps_b ? sy_divide_up(p->k, s->depth) : 1;
    int64_t bytes = sy_strip_bytes(s) + blocks * sy_packed_block_bytes(s);
    s->lane_bytes = bytes ? sy_round_up(SY_TAG_BYTES + bytes, SY_CACHE_LINE) : 0;
    if (s->lane_bytes)
        s->threads = (int)sy_clamp(most_scratch / s->lane_bytes, 1, s->threads);
}

void sy_schedule_limbs(sy_schedule *s, const sy_runtime *runtime) {
    s->tile_columns = s->kernel->columns;
    s->depth = sy_even_part(s->product.k, TUNE(9, s->kernel->depth), s->kernel->depth_unit);
    s->threads = threads_worth(&s->product, runtime);
    choose_blocks(s, block_budget(runtime) / (s->depth * s->product.size));
    cut_rows_finer(s, s->product.k <= s->depth ? 32 : PACKING_JOB_ROWS);
}
