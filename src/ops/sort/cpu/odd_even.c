/* The odd-even transposition sort of one run. A sweep takes it through many phases, tile by tile,
 * in the first-level cache. Each phase of a tile leaves out one more word at both ends, so tiles
 * need nothing of each other; the wedges between them follow. The swaps are just those of whole
 * phases in turn. */
#include "ops/sort/cpu/cpu.h"

enum {
    TILE_BYTES = 16 * 1024,
    FIRST_PHASES = 32, /* to a sweep; data that is nearly sorted should not pay for wide wedges */
    MOST_PHASES = 256,
    CHECKED_WORDS = 1 << 16
};

typedef struct sweep {
    const sy_sort_kernels *kernels;
    sy_run run;
    int64_t tile, tiles; /* the last tile takes the remainder too */
    int phases;
    _Atomic int64_t swapped; /* the phases up to the last that swapped */
} sweep;

/* Orders the pairs of a phase that lie from begin to end. */
static bool run_phase(const sweep *own, int phase, int64_t begin, int64_t end) {
    begin += (begin ^ phase) & 1;
    return begin + 1 < end &&
           own->kernels->phase(sy_run_cut(own->run, own->kernels->word_bytes, begin, end));
}

/* After two quiet phases, what is left of the tile is sorted. */
static void run_tile(void *arg, int64_t index, int lane) {
    (void)lane;
    sweep *own = arg;
    int swapped = 0;
    for (int phase = 0; phase < own->phases && phase < swapped + 2; phase++)
        if (run_phase(own, phase, index ? index * own->tile + phase : 0,
                      index + 1 < own->tiles ? (index + 1) * own->tile - phase : own->run.count))
            swapped = phase + 1;
    sy_raise_to(&own->swapped, swapped);
}

static void run_wedge(void *arg, int64_t index, int lane) {
    (void)lane;
    sweep *own = arg;
    int64_t middle = (index + 1) * own->tile;
    int swapped = 0;
    for (int phase = 1; phase < own->phases; phase++)
        if (run_phase(own, phase, middle - phase, middle + phase))
            swapped = phase + 1;
    sy_raise_to(&own->swapped, swapped);
}

bool sy_odd_even(const sy_sort_work *work, sy_run run, int width, int64_t *phases) {
    const sy_sort_kernels *kernels = sy_kernels_for(work, run);
    int64_t tile = TILE_BYTES / kernels->word_bytes / (run.places ? 2 : 1);
    sweep own = {kernels, run, tile, sy_max(run.count / tile, 1), FIRST_PHASES};
    *phases = 0;
    for (int64_t done = 0;;) {
        atomic_store(&own.swapped, 0);
        sy_sched_loop(work->sched, own.tiles, width, run_tile, &own);
        sy_sched_loop(work->sched, own.tiles - 1, width, run_wedge, &own);
        *phases = own.swapped ? done + own.swapped : *phases;
        done += own.phases;
        if (*phases + 2 <= done)
            return true;
        if (own.phases == MOST_PHASES && !sy_sort_keeps_going(work->job, done))
            return false;
        own.phases = (int)sy_min(done, MOST_PHASES);
    }
}

typedef struct check {
    const sy_sort_kernels *kernels;
    const char *words;
    int64_t count, parts;
    atomic_bool has_failed;
} check;

static void check_part(void *arg, int64_t index, int lane) {
    (void)lane;
    check *own = arg;
    int64_t begin = index * CHECKED_WORDS;
    int64_t count = index + 1 < own->parts ? CHECKED_WORDS : own->count - begin;
    if (!atomic_load(&own->has_failed) &&
        !own->kernels->is_nearly_sorted(own->words + begin * own->kernels->word_bytes, count))
        atomic_store(&own->has_failed, true);
}

/* The last words have none so far ahead, and so are not checked. They have few places to go even
 * so, since each word well before them is at most those in between. */
bool sy_is_nearly_sorted(const sy_sort_work *work, sy_run run, int width) {
    const sy_sort_kernels *kernels = work->kernels[0];
    int64_t count = run.count - SY_NEAR;
    check own = {kernels, run.words, count, sy_max(count / CHECKED_WORDS, 1)};
    if (!kernels->is_nearly_sorted(run.words, kernels->lanes))
        return false;
    sy_sched_loop(work->sched, own.parts, width, check_part, &own);
    return !atomic_load(&own.has_failed);
}
