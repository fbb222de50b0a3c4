/* Memory stays flat however long a program runs, and sizes past the limits are refused at once. */
#include "support.h"

#include <malloc.h>

static size_t bytes_in_use(void) {
    struct mallinfo2 now = mallinfo2();
    return now.uordblks + now.hblkhd;
}

/* The first tenth fills the caches. A leak of one block in each turn would be at least 16 bytes. */
static void stays_flat(void (*turn)(void *), void *arg, int turns) {
    size_t early = 0;
    for (int i = 0; i < turns; i++) {
        early = i == turns / 10 ? bytes_in_use() : early;
        turn(arg);
    }
    REQUIRE(bytes_in_use() <= early + 4 * (size_t)turns + 32768, "%zu bytes grew to %zu", early,
            bytes_in_use());
}

static void run_graph(void *graph) {
    OK(sy_graph_run(graph));
}

TEST(a_million_runs_of_a_graph) {
    int turns = is_slow() || on_gpu ? 10000 : 1000000, values[16] = {0};
    atomic_int count = 0;
    sy_array *a = wrap_ints(values, SY_SHAPE(4, 4)), *c = owned_ints("c", SY_SHAPE(4, 4));
    sy_graph *graph = new_graph("again");
    OK(sy_matmul(sy_graph_queue(graph, NULL), a, a, c, NULL));
    sy_graph_add(graph, &(sy_task_desc){"count", count_task, &count, .reads = SY_ARRAYS(c)});
    stays_flat(run_graph, graph, turns);
    assert_int_equal(count, turns);
}

static void live_briefly(void *arg) {
    (void)arg;
    restart(&(sy_runtime_desc){.threads = 2});
    sy_array *a = owned_ints("a", SY_SHAPE(4, 4));
    OK(sy_fill(queue, a, sy_int(7)));
    assert_int_equal(peek(a, 3, 3), 7);
}

TEST(ten_thousand_runtimes) {
    if (on_fake_gpu) /* which keeps every stream, since events refer to them */
        skip();
    stays_flat(live_briefly, NULL, is_slow() || on_gpu ? 200 : 10000);
}

TEST(sizes_past_the_limits_are_refused_without_memory) {
    REFUSED(sy_array_create(runtime, SY_F32, SY_SHAPE(1 << 30, 1 << 30)), "2^56");
    REFUSED(sy_array_create(runtime, SY_U8, SY_SHAPE(INT64_MAX, INT64_MAX, 2)), "2^56");
    REFUSED(sy_array_create(runtime, SY_U8, (sy_shape){SY_MAX_RANK + 1}), "rank");
    if (UNDER_SANITIZER) /* whose allocators end the program instead */
        return;
    sy_array *vast = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(1 << 24, 1 << 24)));
    sy_fill(queue, vast, sy_int(1));
    FAILS(sy_queue_wait(queue), SY_NO_MEMORY, "memory");
    assert_in_range(device_info().used_bytes, 0, 1 << 20);
}

RUN_CASES(CASE(a_million_runs_of_a_graph), CASE(ten_thousand_runtimes),
          CASE(sizes_past_the_limits_are_refused_without_memory))
