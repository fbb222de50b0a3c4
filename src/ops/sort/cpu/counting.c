/* Sorting one row without indices by counting its keys: any bytes, or a few distinct wider ones. */
#include "ops/sort/cpu/cpu.h"

#include "base/walk.h"

enum {
    BYTE_VALUES = 256,
    TALLIES = 4, /* a run of equal bytes would otherwise wait for one counter */
    CHUNK_BYTES = 1 << 17
};

typedef struct counting {
    const sy_sort_work *work;
    sy_row row;
    int64_t chunk, chunks;
    sy_lock lock;
    sy_count *counts; /* in the end, in their order */
    /* For wider keys: those of the first chunk, which the others start from, and those of all. */
    sy_tally first, all;
    atomic_bool has_too_many;
} counting;

static void begin(counting *own, const sy_sort_work *work, sy_row row, sy_count *counts) {
    own->work = work;
    own->row = row;
    own->chunk = CHUNK_BYTES >> __builtin_ctz((unsigned)work->job->rows.key_bytes);
    own->chunks = sy_divide_up(work->job->rows.length, own->chunk);
    own->counts = counts;
    atomic_init(&own->lock, NULL);
    atomic_init(&own->has_too_many, false);
}

static int64_t end_of(const counting *own, int64_t index) {
    return sy_min((index + 1) * own->chunk, own->work->job->rows.length);
}

static void fill_chunk(void *arg, int64_t index, int lane) {
    (void)lane;
    const counting *own = arg;
    const sy_rows *rows = &own->work->job->rows;
    int64_t step = rows->arrays[SY_KEYS_OUT].step, at = index * own->chunk, passed = 0;
    for (const sy_count *next = own->counts; at < end_of(own, index); next++) {
        passed += next->count;
        int64_t count = sy_max(sy_min(passed, end_of(own, index)) - at, 0);
        sy_copy_plane(own->row.to + at * step, (const char *)&next->key, rows->key_bytes,
                      (sy_walk_axis){1}, (sy_walk_axis){count, step});
        at += count;
    }
}

static void count_bytes(void *arg, int64_t index, int lane) {
    (void)lane;
    counting *own = arg;
    int64_t step = own->work->job->rows.arrays[SY_KEYS_IN].step;
    int64_t at = index * own->chunk, end = end_of(own, index);
    const uint8_t *from = (const uint8_t *)own->row.from;
    uint32_t tallies[TALLIES][BYTE_VALUES] = {0};
    for (; at + TALLIES <= end; at += TALLIES)
        for (int i = 0; i < TALLIES; i++)
            tallies[i][from[(at + i) * step]]++;
    for (; at < end; at++)
        tallies[0][from[at * step]]++;
    sy_lock_take(&own->lock);
    for (sy_count *next = own->counts; next < own->counts + BYTE_VALUES; next++)
        for (int i = 0; i < TALLIES; i++)
            next->count += tallies[i][next->key];
    sy_lock_give(&own->lock);
}

void sy_counting_sort(const sy_sort_work *work, sy_row row, int width) {
    sy_count counts[BYTE_VALUES];
    for (int i = 0; i < BYTE_VALUES; i++)
        counts[i] = (sy_count){work->job->given->descending ? BYTE_VALUES - 1 - i : i};
    counting own;
    begin(&own, work, row, counts);
    sy_sched_loop(work->sched, own.chunks, width, count_bytes, &own);
    sy_sched_loop(work->sched, own.chunks, width, fill_chunk, &own);
}

static bool tally_chunk(const counting *own, int64_t index, sy_tally *tally) {
    const sy_sort_kernels *kernels = own->work->kernels[0];
    return kernels->tally(own->row.from + index * own->chunk * kernels->word_bytes,
                          end_of(own, index) - index * own->chunk, tally);
}

static bool add_up(sy_tally *all, const sy_tally *some) {
    for (const sy_count *next = some->counts; next < some->counts + some->kinds; next++) {
        int kind = sy_tally_find(all, next->key);
        if (kind == all->kinds && !sy_tally_add(all, next->key))
            return false;
        all->counts[kind].count += next->count;
    }
    return true;
}

static void tally_later_chunk(void *arg, int64_t index, int lane) {
    (void)lane;
    counting *own = arg;
    sy_tally tally = own->first;
    for (int i = 0; i < tally.kinds; i++)
        tally.counts[i].count = 0;
    bool fits = !atomic_load(&own->has_too_many) && tally_chunk(own, index + 1, &tally);
    sy_lock_take(&own->lock);
    if (!fits || !add_up(&own->all, &tally))
        atomic_store(&own->has_too_many, true);
    sy_lock_give(&own->lock);
}

bool sy_sort_few_keys(const sy_sort_work *work, sy_row row, int width) {
    counting own;
    begin(&own, work, row, own.all.counts);
    own.first.kinds = 0;
    if (!tally_chunk(&own, 0, &own.first))
        return false;
    own.all = own.first;
    sy_sched_loop(work->sched, own.chunks - 1, width, tally_later_chunk, &own);
    if (atomic_load(&own.has_too_many) || !work->kernels[0]->order_tally(&work->order, &own.all))
        return false;
    sy_sched_loop(work->sched, own.chunks, width, fill_chunk, &own);
    return true;
}
