/* Work that is made as it runs: children, and one-off tasks. */
#include "support.h"

#include <unistd.h>

static const int thread_counts[] = {1, 2, 5};

static sy_status run_alone(sy_task_fn run, void *arg) {
    sy_graph *graph = new_graph("alone");
    sy_graph_add(graph, &(sy_task_desc){"root", run, arg});
    return sy_graph_run(graph);
}

typedef struct fibonacci {
    int n, failing;
    int64_t result;
} fibonacci;

static sy_status compute(sy_context *context, void *arg) {
    fibonacci *own = arg, first = {own->n - 1, own->failing}, second = {own->n - 2, own->failing};
    own->result = own->n;
    if (own->n == own->failing)
        return sy_task_fail(context, "%d is unlucky", own->n);
    if (own->n < 2)
        return SY_OK;
    sy_spawn(context, compute, &first);
    if (own->n % 2)
        sy_spawn(context, compute, &second);
    sy_status called = own->n % 2 ? SY_OK : sy_task_call(context, compute, &second),
              status = sy_join(context);
    status = status == SY_OK ? called : status;
    own->result = first.result + second.result;
    return status;
}

TEST(children_are_joined_with_their_results_and_failures) {
    for (size_t t = 0; t < LENGTH(thread_counts); t++) {
        restart(&(sy_runtime_desc){.threads = thread_counts[t]});
        for (int round = 0; round < 5; round++) {
            fibonacci root = {22, -1};
            OK(run_alone(compute, &root));
            assert_int_equal(root.result, 17711);
            FAILS(run_alone(compute, &(fibonacci){20, 13}), SY_TASK_FAILED,
                  "\"root\" failed: 13 is unlucky");
        }
    }
}

static sy_status spawn_many(sy_context *context, void *counter) {
    for (int i = 0; i < 5000; i++)
        sy_spawn(context, count_task, counter);
    return SY_OK;
}

static sy_status expect_many(sy_context *context, void *counter) {
    return atomic_load((atomic_int *)counter) == 5000 ? SY_OK
                                                      : sy_task_fail(context, "some are missing");
}

TEST(a_task_ends_only_when_its_children_have) {
    atomic_int count = 0;
    sy_graph *graph = new_graph("family");
    sy_task parent = sy_graph_add(graph, &(sy_task_desc){"parent", spawn_many, &count});
    sy_task_precede(parent, sy_graph_add(graph, &(sy_task_desc){"after", expect_many, &count}));
    for (int run = 0; run < 6; run++) {
        count = 0;
        OK(sy_graph_run(graph));
    }
}

typedef struct standoff {
    atomic_int child_started, strangers, joined;
} standoff;

static sy_status slow_child(sy_context *context, void *arg) {
    (void)context;
    atomic_store(&((standoff *)arg)->child_started, 1);
    await_count(&((standoff *)arg)->strangers, 1);
    usleep(20000);
    return SY_OK;
}

static sy_status stranger(sy_context *context, void *arg) {
    return await_count(&((standoff *)arg)->joined, 1)
               ? SY_OK
               : sy_task_fail(context, "it was run by the thread that it waits for");
}

static sy_status offer_strangers(sy_context *context, void *arg) {
    await_count(&((standoff *)arg)->child_started, 1);
    sy_spawn(context, stranger, arg);
    atomic_store(&((standoff *)arg)->strangers, 1);
    return stranger(context, arg);
}

static sy_status join_slow_child(sy_context *context, void *arg) {
    sy_spawn(context, slow_child, arg);
    await_count(&((standoff *)arg)->strangers, 1);
    sy_status status = sy_join(context);
    atomic_store(&((standoff *)arg)->joined, 1);
    return status;
}

TEST(a_join_helps_with_no_other_work) {
    restart(&(sy_runtime_desc){.threads = 3});
    standoff all = {0};
    sy_graph *graph = new_graph("standoff");
    sy_graph_add(graph, &(sy_task_desc){"joiner", join_slow_child, &all});
    sy_graph_add(graph, &(sy_task_desc){"other", offer_strangers, &all});
    OK(sy_graph_run(graph));
}

typedef struct link {
    uint64_t value;
    const struct link *left, *right;
} sum_link;

static sy_status add_up(sy_context *context, void *arg) {
    (void)context;
    sum_link *own = arg;
    own->value = 1 + (own->left ? own->left->value + own->right->value : 0);
    return SY_OK;
}

TEST(futures_follow_each_other) {
    enum {
        COUNT = 400
    };
    for (size_t t = 0; t < LENGTH(thread_counts); t++) {
        restart(&(sy_runtime_desc){.threads = thread_counts[t]});
        sum_link *links = memory(COUNT * sizeof *links);
        sy_future *futures[COUNT] = {
            sy_async(runtime, &(sy_task_desc){.run = add_up, .arg = links}, SY_NOW)};
        for (int i = 1; i < COUNT; i++) {
            int64_t other = random_in(0, i - 1);
            links[i] = (sum_link){0, &links[i - 1], &links[other]};
            futures[i] = sy_async(runtime, &(sy_task_desc){.run = add_up, .arg = &links[i]},
                                  SY_AFTER(futures[i - 1], futures[other]));
        }
        OK(sy_future_wait(futures[COUNT - 1], SY_FOREVER));
        OK(sy_future_wait(futures[COUNT - 1], 0));
        for (int i = 0; i < COUNT; i++) {
            assert_true(i == 0 ||
                        links[i].value == 1 + links[i].left->value + links[i].right->value);
            sy_future_destroy(futures[i]);
        }
    }
}

TEST(a_future_after_a_failure_is_skipped_with_it) {
    atomic_int runs = 0;
    sy_future *first = sy_async(runtime, &(sy_task_desc){"load", fail_if, &(bool){true}}, SY_NOW);
    sy_future *second =
        sy_async(runtime, &(sy_task_desc){"use", count_task, &runs}, SY_AFTER(first));
    sy_future_destroy(first);
    FAILS(sy_future_wait(second, SY_FOREVER), SY_TASK_FAILED, "\"load\" failed: no frame 7");
    sy_future_destroy(second);
    assert_int_equal(runs, 0);
    REFUSED(sy_async(runtime, &(sy_task_desc){0}, SY_AFTER(sy_async(runtime, NULL, SY_NOW))),
            "desc is NULL");
}

typedef struct digit {
    sy_array *number;
    int value;
} digit;

static sy_status append_digit(sy_context *context, void *arg) {
    const digit *next = arg;
    uint32_t *number = sy_task_view(context, next->number).data;
    *number = *number * 10 + (uint32_t)next->value;
    return SY_OK;
}

TEST(futures_on_one_array_keep_their_order) {
    sy_array *number = owned_ints("number", SY_SHAPE(1));
    sy_future *futures[300];
    uint32_t expected = 0;
    for (size_t i = 0; i < LENGTH(futures); i++) {
        digit next = {number, (int)random_in(0, 9)};
        expected = expected * 10 + (uint32_t)next.value;
        futures[i] = sy_async(runtime,
                              &(sy_task_desc){"append", append_digit, &next, sizeof next,
                                              .writes = SY_ARRAYS(number)},
                              SY_NOW);
    }
    assert_int_equal(peek(number, 0, 0), (int)expected);
    for (size_t i = 0; i < LENGTH(futures); i++)
        sy_future_destroy(futures[i]);
}

static sy_status wait_for_a_chain(sy_context *context, void *counter) {
    (void)context;
    sy_future *first =
        sy_async(runtime, &(sy_task_desc){.run = count_task, .arg = counter}, SY_NOW);
    sy_future *second =
        sy_async(runtime, &(sy_task_desc){.run = count_task, .arg = counter}, SY_AFTER(first));
    sy_status status = sy_future_wait(second, SY_FOREVER);
    sy_future_destroy(first);
    sy_future_destroy(second);
    return status;
}

TEST(all_threads_may_wait_for_futures_at_once) {
    for (size_t t = 0; t < LENGTH(thread_counts); t++) {
        restart(&(sy_runtime_desc){.threads = thread_counts[t]});
        atomic_int count = 0;
        sy_graph *graph = new_graph("waiters");
        for (int i = 0; i < 50; i++)
            sy_graph_add(graph, &(sy_task_desc){"waiter", wait_for_a_chain, &count});
        OK(sy_graph_run(graph));
        OK(sy_graph_start(graph));
        OK(sy_graph_wait(graph, SY_FOREVER));
        assert_int_equal(count, 200);
    }
}

RUN_CASES(CASE(children_are_joined_with_their_results_and_failures),
          CASE(a_task_ends_only_when_its_children_have), CASE(a_join_helps_with_no_other_work),
          CASE(futures_follow_each_other), CASE(a_future_after_a_failure_is_skipped_with_it),
          CASE(futures_on_one_array_keep_their_order),
          CASE(all_threads_may_wait_for_futures_at_once))
