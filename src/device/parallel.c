/* The public parallel loop, reduction and scan. */
#include "device/device.h"
#include "sched/cutting.h"

#include <stdlib.h>
#include <string.h>
#include <systole/parallel.h>

enum {
    /* A range this long is worth sharing whatever its body, and is not timed first. */
    LONG_RANGE = 1 << 16,
    /* Many parts even out threads and indices that differ in speed, while they are long enough. */
    LEAST_PARTS_A_THREAD = 8,
    MOST_PARTS_A_THREAD = 64,
    /* A reduction's parts, whatever the threads. */
    FEW_PARTS = 64,
    MOST_PARTS = 1024,
    INDICES_A_PART = 4096
};

static const double PART_SECONDS = 4e-6, LEAST_INDEX_SECONDS = 0.25e-9;

typedef struct range_loop {
    sy_cutting range;
    sy_range_fn body;
    void *arg;
} range_loop;

static void run_part(void *arg, int64_t part, int lane) {
    (void)lane;
    const range_loop *loop = arg;
    loop->body(loop->arg, sy_cut_at(&loop->range, part), sy_cut_at(&loop->range, part + 1));
}

/* Runs growing pieces from the start for as long as the rest looks too short to share, and returns
 * how long the rest should take. The first piece is too small to hold the other threads up. */
static double probe(int64_t *begin, int64_t end, int threads, sy_range_fn body, void *arg) {
    uint64_t count = sy_length_between(*begin, end);
    if (count >= LONG_RANGE || count < 4 * (uint64_t)SY_CUT_UNIT)
        return (double)count * LEAST_INDEX_SECONDS;
    uint64_t piece =
        (uint64_t)sy_clamp((int64_t)count / ((int64_t)SY_CUT_UNIT * threads), 1, SY_CUT_UNIT);
    double sharing_seconds = sy_sharing_seconds(threads);
    for (double before = sy_now(), spent = 0;;) {
        body(arg, *begin, *begin + (int64_t)piece);
        *begin += (int64_t)piece;
        uint64_t left = sy_length_between(*begin, end);
        if (left == 0)
            return 0;
        double now = sy_now(), rest = (now - before) / (double)piece * (double)left;
        spent += now - before;
        /* A piece that took no longer than reading the clock says little. */
        if (rest > sharing_seconds && spent > sharing_seconds / 8)
            return rest;
        before = now;
        piece = 8 * piece < count / 2 ? 8 * piece : count / 2 / SY_CUT_UNIT * SY_CUT_UNIT;
        piece = piece < left ? piece : left;
    }
}

sy_status sy_parallel_for(sy_runtime *runtime, int64_t begin, int64_t end, sy_range_fn body,
                          void *arg) {
    SY_TRY(sy_in_call("parallel_for", sy_runtime_check(runtime)));
    if (!body)
        return sy_fail(SY_INVALID, "parallel_for: body is NULL");
    int threads = runtime->threads;
    if (begin < end && threads == 1)
        body(arg, begin, end);
    if (begin >= end || threads == 1)
        return SY_OK;

    double each = probe(&begin, end, threads, body, arg) / (threads * PART_SECONDS);
    if (begin == end)
        return SY_OK;
    each = each < LEAST_PARTS_A_THREAD  ? LEAST_PARTS_A_THREAD
           : each < MOST_PARTS_A_THREAD ? each
                                        : MOST_PARTS_A_THREAD;
    range_loop loop = {sy_cut(begin, end, (uint64_t)threads * (uint64_t)each), body, arg};
    sy_sched_loop(runtime->sched, loop.range.parts, threads, run_part, &loop);
    return SY_OK;
}

/* A value for each part and one more, each on cache lines of its own. */
typedef struct folding {
    sy_cutting range;
    const sy_reduction *reduction;
    void (*fold)(void *arg, int64_t begin, int64_t end, void *value);
    char *values;
    int64_t pitch;
} folding;

static char *value_of(const folding *state, int64_t part) {
    return state->values + part * state->pitch;
}

static void fold_part(void *arg, int64_t part, int lane) {
    (void)lane;
    const folding *state = arg;
    state->fold(state->reduction->arg, sy_cut_at(&state->range, part),
                sy_cut_at(&state->range, part + 1), value_of(state, part));
}

/* Folds each part from the identity. An empty range has no parts. */
static sy_status fold_parts(sy_runtime *runtime, int64_t begin, int64_t end,
                            const sy_reduction *reduction, const void *value, folding *state) {
    SY_TRY(sy_runtime_check(runtime));
    if (!reduction || !reduction->fold || !reduction->combine || !value)
        return sy_fail(SY_INVALID, "reduction, its fold and combine, and value must not be NULL");
    if (reduction->size == 0 || reduction->size > INT32_MAX)
        return sy_fail(SY_INVALID, "size is %zu, not 1 to 2^31 - 1", reduction->size);
    if (begin >= end)
        return SY_OK;

    int64_t parts =
        sy_clamp((int64_t)(sy_length_between(begin, end) / INDICES_A_PART), FEW_PARTS, MOST_PARTS);
    int64_t pitch = sy_round_up((int64_t)reduction->size, SY_CACHE_LINE);
    *state = (folding){sy_cut(begin, end, (uint64_t)parts), reduction, reduction->fold,
                       aligned_alloc(SY_CACHE_LINE, (size_t)((parts + 1) * pitch)), pitch};
    if (!state->values)
        return sy_fail_memory();
    for (int64_t part = 0; part < state->range.parts; part++)
        if (reduction->identity)
            memcpy(value_of(state, part), reduction->identity, reduction->size);
        else
            memset(value_of(state, part), 0, reduction->size);
    sy_sched_loop(runtime->sched, state->range.parts, runtime->threads, fold_part, state);
    return SY_OK;
}

sy_status sy_parallel_reduce(sy_runtime *runtime, int64_t begin, int64_t end,
                             const sy_reduction *reduction, void *value) {
    folding state = {0};
    SY_TRY(
        sy_in_call("parallel_reduce", fold_parts(runtime, begin, end, reduction, value, &state)));
    for (int64_t part = 0; part < state.range.parts; part++)
        reduction->combine(reduction->arg, value, value_of(&state, part));
    free(state.values);
    return SY_OK;
}

sy_status sy_parallel_scan(sy_runtime *runtime, int64_t begin, int64_t end,
                           const sy_reduction *reduction,
                           void (*scan)(void *arg, int64_t begin, int64_t end, void *value),
                           void *value) {
    if (!scan)
        return sy_fail(SY_INVALID, "parallel_scan: scan is NULL");
    folding state = {0};
    SY_TRY(sy_in_call("parallel_scan", fold_parts(runtime, begin, end, reduction, value, &state)));
    if (state.range.parts == 0)
        return SY_OK;

    /* Each part's total gives way to the total of all that comes before it. */
    char *total = value_of(&state, state.range.parts);
    for (int64_t part = 0; part < state.range.parts; part++) {
        memcpy(total, value_of(&state, part), reduction->size);
        memcpy(value_of(&state, part), value, reduction->size);
        reduction->combine(reduction->arg, value, total);
    }
    state.fold = scan;
    sy_sched_loop(runtime->sched, state.range.parts, runtime->threads, fold_part, &state);
    memcpy(value, value_of(&state, state.range.parts - 1), reduction->size);
    free(state.values);
    return SY_OK;
}
