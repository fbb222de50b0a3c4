/* Sorting one row of bytes by counting them. */
#include "ops/sort/cpu/cpu.h"

#include <string.h>

enum {
    VALUES = 256,
    TALLIES = 4, /* a run of equal bytes would otherwise wait for one counter */
    CHUNK = 1 << 18
};

typedef struct counting {
    const sy_sort_job *job;
    sy_row row;
    _Atomic int64_t counts[VALUES];
} counting;

static void count_chunk(void *arg, int64_t index, int lane) {
    (void)lane;
    counting *own = arg;
    int64_t step = own->job->rows.arrays[SY_KEYS_IN].step, at = index * CHUNK;
    int64_t end = sy_min(at + CHUNK, own->job->rows.length);
    const uint8_t *from = (const uint8_t *)own->row.from;
    uint32_t tallies[TALLIES][VALUES] = {0};
    for (; at + TALLIES <= end; at += TALLIES)
        for (int i = 0; i < TALLIES; i++)
            tallies[i][from[(at + i) * step]]++;
    for (; at < end; at++)
        tallies[0][from[at * step]]++;
    for (int value = 0; value < VALUES; value++)
        atomic_fetch_add_explicit(&own->counts[value],
                                  tallies[0][value] + tallies[1][value] + tallies[2][value] +
                                      tallies[3][value],
                                  memory_order_relaxed);
}

static void fill_chunk(void *arg, int64_t index, int lane) {
    (void)lane;
    counting *own = arg;
    int64_t step = own->job->rows.arrays[SY_KEYS_OUT].step, at = index * CHUNK, passed = 0;
    int64_t end = sy_min(at + CHUNK, own->job->rows.length);
    for (int i = 0; at < end; i++) {
        int value = own->job->given->descending ? VALUES - 1 - i : i;
        passed += atomic_load_explicit(&own->counts[value], memory_order_relaxed);
        int64_t count = sy_max(sy_min(passed, end) - at, 0);
        if (step == 1)
            memset(own->row.to + at, value, (size_t)count);
        else
            for (int64_t j = at; j < at + count; j++)
                own->row.to[j * step] = (char)value;
        at += count;
    }
}

void sy_counting_sort(const sy_sort_work *work, sy_row row, int width) {
    counting own = {work->job, row};
    int64_t chunks = sy_divide_up(work->job->rows.length, CHUNK);
    sy_sched_loop(work->sched, chunks, width, count_chunk, &own);
    sy_sched_loop(work->sched, chunks, width, fill_chunk, &own);
}
