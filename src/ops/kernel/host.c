/* Running a kernel on the CPU. Its range is cut into blocks, and a block into the tiles that the
 * kernel's own loop takes. A reduction's blocks depend on the range alone, which fixes its tree.
 *
 * What a body costs is known only by timing it. Work that is too brief to share stays on the
 * caller's thread; if its values have changed, and so perhaps its cost, a part is tried first. */
#include "ops/kernel/kernel.h"

#include "sched/cutting.h"

#include <math.h>
#include <string.h>

enum {
    LEAST_BLOCKS = 16,
    MOST_BLOCKS = 512, /* of a reduction */
    MOST_BLOCKS_A_THREAD = 32,
    /* A block's planes have at most this many indices, so that a stencil's stay in the cache. */
    PLANE_INDICES = 16 * 1024
};

static const double BLOCK_SECONDS = 4e-6, LEAST_INDEX_SECONDS = 0.05e-9;
/* Past this, the time of the whole says more than that of one block. */
static const double LONG_SECONDS = 50e-6;
/* Below this, reading the clock every time would be felt. */
static const double UNTIMED_SECONDS = 0.5e-6;

/* Spans and cuts are in the order of the loops, the fastest-moving last. */
typedef struct job {
    const sy_kernel *kernel;
    sy_tile_fn run;
    sy_tile tile;
    int8_t order[SY_MAX_RANK];
    sy_span spans[SY_MAX_RANK];
    const sy_view *views[SY_MAX_PARAMETERS];
    void *data[SY_MAX_PARAMETERS];

    sy_cutting cuts[SY_MAX_RANK];
    int64_t blocks, blocks_done;
    sy_number (*partials)[MOST_BLOCKS]; /* for each reduction, packed as its own type */
    double timed_block_seconds;
} job;

static int64_t length_of(sy_span span) {
    return span.end - span.begin;
}

static void run_box(const job *work, const sy_span *spans, sy_tile *tile) {
    int rank = work->kernel->rank;
    const int8_t *order = work->order;
    for (int i = 0; i < rank; i++)
        tile->first[order[i]] = spans[i].begin;
    tile->columns = length_of(spans[rank - 1]);
    tile->rows = rank > 1 ? length_of(spans[rank - 2]) : 1;
    for (int moved = 0; moved >= 0;) {
        work->run(tile);
        for (moved = rank - 3; moved >= 0 && ++tile->first[order[moved]] == spans[moved].end;
             moved--)
            tile->first[order[moved]] = spans[moved].begin;
    }
}

static char *partial_of(const job *work, int parameter, int64_t block) {
    const sy_kernel_state *state = work->kernel->state;
    return (char *)work->partials[state->array_count - 1 - state->places[parameter]] +
           (size_t)block * work->kernel->parameters.parameter[parameter].bytes;
}

static void reduce_box(const job *work, const sy_span *spans, sy_tile *tile, int64_t block) {
    const sy_parameters *all = &work->kernel->parameters;
    alignas(SY_CACHE_LINE) sy_number lanes[SY_MAX_REDUCTIONS][SY_LANES];
    int64_t width = sy_min(length_of(spans[work->kernel->rank - 1]), SY_LANES);
    void *data[SY_MAX_PARAMETERS];
    for (int k = 0, used = 0; k < all->count; k++) {
        bool reduces = sy_role_reduces(all->parameter[k].role);
        data[k] = reduces ? lanes[used++] : work->data[k];
        if (reduces)
            sy_fold_begin(&all->parameter[k], data[k], width);
    }
    run_box(work, spans,
            &(sy_tile){tile->kind, tile->row_axis, tile->column_axis, .views = tile->views,
                       .data = data, .stray = tile->stray});
    for (int k = 0; k < all->count; k++)
        if (sy_role_reduces(all->parameter[k].role)) {
            sy_fold(&all->parameter[k], data[k], width);
            memcpy(partial_of(work, k, block), data[k], all->parameter[k].bytes);
        }
}

static void run_block(const job *work, int64_t block) {
    sy_span spans[SY_MAX_RANK];
    uint32_t left = (uint32_t)block;
    for (int i = work->kernel->rank - 1; i >= 0; i--) {
        const sy_cutting *cut = &work->cuts[i];
        uint32_t part = left % (uint32_t)cut->parts;
        left /= (uint32_t)cut->parts;
        spans[i] = SY_SPAN(sy_cut_at(cut, part), sy_cut_at(cut, part + 1));
    }
    sy_tile tile = work->tile;
    if (work->partials)
        reduce_box(work, spans, &tile, block);
    else
        run_box(work, spans, &tile);
}

static void run_shared_block(void *arg, int64_t index, int lane) {
    (void)lane;
    job *work = arg;
    double start = index == 0 ? sy_now() : 0;
    run_block(work, work->blocks_done + index);
    if (index == 0)
        work->timed_block_seconds = sy_now() - start;
}

/* Into at most wanted blocks: across the planes for the cache's sake, and then from the outside. */
static void cut_into_blocks(job *work, int64_t wanted) {
    int rank = work->kernel->rank;
    int64_t bands = 1;
    if (rank >= 3) {
        int64_t rows = length_of(work->spans[rank - 2]), columns = length_of(work->spans[rank - 1]);
        bands = sy_clamp(rows * columns / PLANE_INDICES, 1, sy_min(rows, wanted));
    }
    work->blocks = 1;
    for (int i = 0; i < rank; i++) {
        int64_t parts = wanted / work->blocks / (i < rank - 2 ? bands : 1);
        work->cuts[i] = sy_cut(work->spans[i].begin, work->spans[i].end, (uint64_t)parts);
        work->blocks *= work->cuts[i].parts;
    }
}

/* Runs a small part, and returns how many such parts the whole is. */
static double run_sample(job *work) {
    if (work->partials) {
        run_block(work, work->blocks_done++);
        return (double)work->blocks;
    }
    int i = 0;
    while (i < work->kernel->rank - 1 && length_of(work->spans[i]) < LEAST_BLOCKS)
        i++;
    sy_span whole = work->spans[i];
    int64_t length = length_of(whole) / LEAST_BLOCKS;
    if (length == 0)
        return 0;
    work->spans[i].end = whole.begin + length;
    run_box(work, work->spans, &work->tile);
    work->spans[i] = SY_SPAN(whole.begin + length, whole.end);
    return (double)length_of(whole) / (double)length;
}

static void run_alone(job *work) {
    if (!work->partials)
        run_box(work, work->spans, &work->tile);
    while (work->partials && work->blocks_done < work->blocks)
        run_block(work, work->blocks_done++);
}

/* Returns the time that one thread would have taken. */
static double run_shared(job *work, const sy_runtime *runtime, double expected) {
    int threads = runtime->threads;
    if (!work->partials)
        cut_into_blocks(work, threads * (int64_t)fmin(1 + expected / (threads * BLOCK_SECONDS),
                                                      MOST_BLOCKS_A_THREAD));
    double start = sy_now();
    sy_sched_loop(runtime->sched, work->blocks - work->blocks_done, threads, run_shared_block,
                  work);
    double seconds = sy_now() - start;
    return seconds > LONG_SECONDS ? seconds * (double)sy_min(threads, work->blocks)
                                  : work->timed_block_seconds * (double)work->blocks;
}

double sy_kernel_host_seconds(const sy_bound *bound) {
    double each = atomic_load_explicit(&bound->kernel->state->index_seconds, memory_order_relaxed);
    return (double)bound->count * (each > LEAST_INDEX_SECONDS ? each : LEAST_INDEX_SECONDS);
}

static uint64_t hash_of_values(const sy_bound *bound) {
    uint64_t hash = (uint64_t)bound->count;
    for (size_t at = 0; at < bound->kernel->state->value_bytes; at += 8)
        hash = hash * UINT64_C(0x9E3779B97F4A7C15) + *(const uint64_t *)(bound->values + at);
    return hash;
}

/* One time in four, in no order that a program's loop could fall in with. */
static bool is_turn_to_time(void) {
    static _Thread_local uint32_t phase;
    return (phase += 0x9E3779B9) >> 30 == 0;
}

static void run_timed(job *work, const sy_runtime *runtime, const sy_bound *bound) {
    sy_kernel_state *state = bound->kernel->state;
    double known = sy_kernel_host_seconds(bound), expected = known, seconds = 0;
    double sharing = sy_sharing_seconds(runtime->threads);
    uint64_t values = hash_of_values(bound);
    bool has_changed = values != atomic_load_explicit(&state->timed_with, memory_order_relaxed);
    if (!has_changed && known < UNTIMED_SECONDS && !is_turn_to_time()) {
        run_alone(work);
        return;
    }
    double start = sy_now();
    if (has_changed) {
        atomic_store_explicit(&state->timed_with, values, memory_order_relaxed);
        double parts = expected < sharing ? run_sample(work) : -1;
        if (parts >= 0)
            expected = parts > 0 ? (sy_now() - start) * parts : sharing;
    }
    if (expected < sharing) {
        run_alone(work);
        seconds = sy_now() - start;
    } else {
        seconds = run_shared(work, runtime, expected);
    }
    /* Threads that launch one kernel would fight over this, if each wrote it every time. */
    if (seconds > 1.25 * known || 1.25 * seconds < known)
        atomic_store_explicit(&state->index_seconds, seconds / (double)bound->count,
                              memory_order_relaxed);
}

/* Axes with one index go outermost, so that the innermost loop is one that moves. */
static void take_range(job *work, const sy_range *range, const sy_layout *layout) {
    int count = 0;
    for (int moves = 0; moves < 2; moves++)
        for (int i = 0; i < range->rank; i++)
            if ((length_of(range->axis[layout->order[i]]) > 1) == moves) {
                work->order[count] = layout->order[i];
                work->spans[count++] = range->axis[layout->order[i]];
            }
    SY_ASSUME(count > 0);
    work->tile.column_axis = (uint8_t)work->order[count - 1];
    work->tile.row_axis = count > 1 ? work->order[count - 2] : -1;
}

static void take_arguments(job *work, const sy_bound *bound, const sy_layout *layout,
                           const sy_access *accesses) {
    const sy_kernel *kernel = bound->kernel;
    bool along_last = layout->is_apart && work->tile.column_axis == kernel->rank - 1 &&
                      work->tile.row_axis == kernel->rank - 2;
    bool along_first = layout->is_apart && work->tile.column_axis == 0 && work->tile.row_axis == 1;
    for (int k = 0; k < kernel->parameters.count; k++) {
        const sy_parameter *parameter = &kernel->parameters.parameter[k];
        int place = kernel->state->places[k];
        if (parameter->role == SY_ROLE_VALUE) {
            work->data[k] = (char *)bound->values + place;
            continue;
        }
        work->views[k] = &accesses[place].array->view;
        work->data[k] = sy_array_data(accesses[place].array, SY_HOST);
        along_last &= sy_dense_axis(layout, k) == parameter->rank - 1;
        along_first &= sy_dense_axis(layout, k) == 0 || parameter->rank == 0;
    }
    work->tile.kind = along_last ? SY_ALONG_LAST : along_first ? SY_ALONG_FIRST : SY_ALONG_ANY;
    work->tile.views = work->views;
    work->tile.data = work->data;
}

/* More blocks serve more threads, and cost more to combine. This is about a quarter of the count's
 * root. */
static int64_t blocks_to_reduce(int64_t count) {
    return sy_clamp(((int64_t)1 << (63 - __builtin_clzll((uint64_t)count)) / 2) / 4, LEAST_BLOCKS,
                    MOST_BLOCKS);
}

static void run_reductions(job *work, const sy_runtime *runtime, const sy_bound *bound) {
    const sy_parameters *all = &bound->kernel->parameters;
    sy_number partials[SY_MAX_REDUCTIONS][MOST_BLOCKS];
    work->partials = partials;
    work->blocks = 0;
    if (bound->count > 0) {
        cut_into_blocks(work, blocks_to_reduce(bound->count));
        run_timed(work, runtime, bound);
    }
    for (int k = 0; k < all->count; k++) {
        const sy_parameter *reduction = &all->parameter[k];
        if (!sy_role_reduces(reduction->role))
            continue;
        sy_number identity = sy_fold_identity(reduction);
        sy_fold(reduction, partial_of(work, k, 0), work->blocks);
        memcpy(work->data[k], work->blocks ? partial_of(work, k, 0) : (char *)&identity,
               reduction->bytes);
    }
    work->partials = NULL;
}

sy_status sy_kernel_run_on_host(const sy_runtime *runtime, const sy_bound *bound,
                                const sy_layout *layout, const sy_access *accesses) {
    const sy_kernel *kernel = bound->kernel;
    sy_cpu_tier tier = runtime->cpu.tier;
    sy_stray stray;
    job work;
    work.kernel = kernel;
    work.partials = NULL;
    work.blocks_done = 0;
    work.timed_block_seconds = 0;
    work.tile.stray = &stray;
    stray.found = false;
    stray.sink = 0;
    work.run = runtime->checks_bounds  ? kernel->checking
               : tier >= SY_CPU_AVX512 ? kernel->avx512
               : tier == SY_CPU_AVX2   ? kernel->avx2
                                       : kernel->baseline;
    take_range(&work, &bound->range, layout);
    take_arguments(&work, bound, layout, accesses);
    if (kernel->state->reduction_count > 0)
        run_reductions(&work, runtime, bound);
    else if (bound->count > 0)
        run_timed(&work, runtime, bound);
    return stray.found ? sy_stray_report(kernel, accesses, &stray) : SY_OK;
}
