/* Eager queues: their devices, their poison, and their order among threads. */
#include "support.h"

#include <pthread.h>

TEST(a_named_device_is_used_or_refused) {
    REFUSED(sy_queue_create(runtime, "cuda:99"), "queue_create: cuda:99 is not available");
    REFUSED(sy_queue_create(runtime, "cuda:-1"),
            "the device is \"cuda:-1\", not auto, cpu, cuda, cuda:N, opencl or opencl:N");
    sy_queue *absent = sy_queue_create(runtime, "abacus");
    sy_array *x = owned_ints("x", SY_SHAPE(2));
    FAILS(sy_fill(absent, x, sy_int(1)), SY_INVALID, "abacus");
    FAILS(sy_queue_wait(absent), SY_INVALID, "abacus");

    OK(sy_fill(queue, x, sy_int(1)));
    assert_string_equal(sy_queue_device(queue), device_name);
    assert_non_null(new_queue("CPU"));
}

TEST(a_failure_skips_the_rest_until_the_wait) {
    int before = 0, after = 0;
    sy_array *result = owned_ints("result", SY_SHAPE(2)),
             *untouched = owned_ints("untouched", SY_SHAPE(2));
    OK(sy_fill(queue, wrap_ints(&before, SY_RANK_0), sy_int(1)));
    OK(sy_fill(queue, untouched, sy_int(2)));
    sy_fill(queue, untouched, sy_real(0.5));
    FAILS(sy_fill(queue, wrap_ints(&after, SY_RANK_0), sy_int(1)), SY_INVALID, "value is 0.5");
    sy_fill(queue, result, sy_int(3));
    FAILS(sy_queue_wait(queue), SY_INVALID, "fill: value is 0.5");
    assert_int_equal(before, 1);
    assert_int_equal(after, 0);
    assert_int_equal(peek(untouched, 0, 0), 2);

    FAILS(sy_copy(queue, result, untouched), SY_TASK_FAILED, "result cannot be read");
    FAILS(sy_queue_wait(queue), SY_TASK_FAILED, "failed or was skipped");
    OK(sy_fill(queue, result, sy_int(3)));
    OK(sy_queue_wait(queue));
    assert_int_equal(peek(result, 1, 0), 3);
    clean_up();
}

TEST(an_array_of_another_runtime_is_refused) {
    sy_runtime *other = NULL;
    OK(sy_runtime_create(&(sy_runtime_desc){.threads = 1}, &other));
    sy_array *foreign = keep(sy_array_create(other, SY_I32, SY_SHAPE(1)));
    sy_runtime_destroy(other);
    FAILS(sy_fill(queue, foreign, sy_int(1)), SY_INVALID, "array belongs to another runtime");
}

enum {
    SIDE = 70,
    THREADS = 4,
    ADDITIONS = 40
};

typedef struct adder {
    sy_array *ones, *sum;
    int index;
    sy_status status;
} adder;

static void *add(void *arg) {
    adder *own = arg;
    const char *device = own->index % 2 ? "cpu" : NULL;
    sy_graph *graph = own->index >= 2 ? sy_graph_create(runtime, "add") : NULL;
    sy_queue *own_queue = graph ? sy_graph_queue(graph, device) : sy_queue_create(runtime, device);
    for (int i = 0; i < ADDITIONS && own->status == SY_OK; i++) {
        if (!graph || i == 0)
            sy_matmul(own_queue, own->ones, own->ones, own->sum,
                      &(sy_matmul_options){.beta = sy_int(1)});
        if (graph || i % 4 == 3)
            own->status = graph ? sy_graph_run(graph) : sy_queue_wait(own_queue);
    }
    sy_queue_destroy(own_queue);
    sy_graph_destroy(graph);
    return NULL;
}

TEST(submissions_of_many_threads_take_turns) {
    for (int trial = 0; trial < 4; trial++) {
        int side = trial < 2 ? SIDE : 4;
        sy_array *ones = owned_ints("ones", SY_SHAPE(side, side));
        sy_array *sum = trial % 2
                            ? owned_ints("sum", SY_SHAPE(side, side))
                            : wrap_ints(memory(sizeof(int) * SIDE * SIDE), SY_SHAPE(side, side));
        OK(sy_fill(queue, ones, sy_int(1)));
        pthread_t threads[THREADS];
        adder adders[THREADS];
        for (int i = 0; i < THREADS; i++) {
            adders[i] = (adder){ones, sum, i, SY_OK};
            assert_int_equal(pthread_create(&threads[i], NULL, add, &adders[i]), 0);
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        for (int i = 0; i < THREADS; i++)
            assert_int_equal(adders[i].status, SY_OK);
        assert_int_equal(peek(sum, side - 1, 0), THREADS * ADDITIONS * side);
    }
}

RUN_CASES(CASE(a_named_device_is_used_or_refused), CASE(a_failure_skips_the_rest_until_the_wait),
          CASE(an_array_of_another_runtime_is_refused),
          CASE(submissions_of_many_threads_take_turns))
