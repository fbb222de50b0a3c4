/* The public parallel loop. */
#include "device/device.h"

#include <systole/parallel.h>

typedef struct range_loop {
    sy_range_fn body;
    void *arg;
    int64_t begin;
    uint64_t length, longer; /* of a part; the first longer parts have one more index */
} range_loop;

static int64_t part_begin(const range_loop *loop, uint64_t part) {
    return (int64_t)((uint64_t)loop->begin + part * loop->length +
                     (part < loop->longer ? part : loop->longer));
}

static void run_part(void *arg, int64_t part, int lane) {
    (void)lane;
    const range_loop *loop = arg;
    loop->body(loop->arg, part_begin(loop, (uint64_t)part), part_begin(loop, (uint64_t)part + 1));
}

sy_status sy_parallel_for(sy_runtime *runtime, int64_t begin, int64_t end, sy_range_fn body,
                          void *arg) {
    enum {
        PARTS_A_THREAD = 8 /* enough to even out parts of unequal cost */
    };
    SY_TRY(sy_in_call("parallel_for", sy_runtime_check(runtime)));
    if (!body)
        return sy_fail(SY_INVALID, "parallel_for: body is NULL");
    if (begin >= end)
        return SY_OK;

    int threads = sy_sched_threads(runtime->sched);
    uint64_t count = (uint64_t)end - (uint64_t)begin, parts = (uint64_t)threads * PARTS_A_THREAD;
    parts = count < parts ? count : parts;
    range_loop loop = {body, arg, begin, count / parts, count % parts};
    sy_sched_loop(runtime->sched, (int64_t)parts, threads, run_part, &loop);
    return SY_OK;
}
