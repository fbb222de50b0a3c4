/* Starting, waiting, cancelling and rebinding; and tasks that are pending, or belong to the
 * waiter. */
#include "support.h"

#include <pthread.h>

static sy_status hand_off(sy_context *context, void *where) {
    atomic_store((_Atomic(sy_promise *) *)where, sy_task_defer(context));
    return SY_PENDING;
}

static sy_promise *promise_from(_Atomic(sy_promise *) *where) {
    sy_promise *promise = NULL;
    while (!(promise = atomic_exchange(where, NULL)))
        sched_yield();
    return promise;
}

TEST(a_pending_task_holds_no_thread_and_ends_with_its_promise) {
    for (int threads = 1; threads <= 2; threads++) {
        restart(&(sy_runtime_desc){.threads = threads});
        _Atomic(sy_promise *) promises[3] = {NULL};
        atomic_int after = 0;
        sy_graph *graph = new_graph("receives");
        sy_task end = sy_graph_add(graph, &(sy_task_desc){"after", count_task, &after});
        for (int i = 0; i < 3; i++)
            sy_task_precede(sy_graph_add(graph, &(sy_task_desc){"receive", hand_off, &promises[i]}),
                            end);
        for (int run = 0; run < 4; run++) {
            OK(sy_graph_start(graph));
            sy_promise *all[] = {promise_from(&promises[0]), promise_from(&promises[1]),
                                 promise_from(&promises[2])};
            FAILS(sy_graph_wait(graph, 0.001), SY_PENDING, "is still running after 0.001 seconds");
            FAILS(sy_graph_start(graph), SY_INVALID, "is running already");
            for (int i = 0; i < 3; i++)
                sy_promise_keep(all[i], run % 2 && i == 1 ? "the peer hung up" : NULL);
            if (run % 2)
                FAILS(sy_graph_wait(graph, SY_FOREVER), SY_TASK_FAILED,
                      "\"receive\" failed: the peer hung up");
            else
                OK(sy_graph_wait(graph, 60));
        }
        assert_int_equal(after, 2);
        FAILS(sy_graph_wait(graph, 0), SY_INVALID, "has not been started");
    }
}

static sy_status keep_at_once(sy_context *context, void *status) {
    sy_promise_keep(sy_task_defer(context), NULL);
    return *(sy_status *)status;
}

static sy_status claim_to_be_pending(sy_context *context, void *arg) {
    (void)context, (void)arg;
    return SY_PENDING;
}

TEST(a_promise_may_be_kept_before_its_task_returns) {
    sy_status status = SY_PENDING;
    sy_graph *graph = new_graph("quick");
    sy_graph_add(graph, &(sy_task_desc){"quick", keep_at_once, &status});
    OK(sy_graph_run(graph));
    status = SY_OK;
    OK(sy_graph_run(graph));
    sy_graph_add(graph, &(sy_task_desc){"liar", claim_to_be_pending});
    FAILS(sy_graph_run(graph), SY_INVALID,
          "\"liar\" failed: it returned SY_PENDING without a promise");
}

typedef struct awaited {
    atomic_int helped;
    const char *failure;
} awaited;

static bool has_been_helped(void *arg, const char **failure) {
    awaited *own = arg;
    *failure = own->failure;
    return atomic_exchange(&own->helped, 0);
}

static sy_status poll_for_help(sy_context *context, void *arg) {
    return sy_task_poll(context, has_been_helped, arg);
}

TEST(a_polled_task_holds_no_thread) {
    for (int threads = 1; threads <= 3; threads += 2) {
        restart(&(sy_runtime_desc){.threads = threads});
        awaited own = {0};
        atomic_int after = 0;
        sy_graph *graph = new_graph("polls");
        sy_task poller = sy_graph_add(graph, &(sy_task_desc){"poll", poll_for_help, &own});
        sy_graph_add(graph, &(sy_task_desc){"help", count_task, &own.helped});
        sy_task_precede(poller, sy_graph_add(graph, &(sy_task_desc){"after", count_task, &after}));
        for (int run = 0; run < 50; run++)
            OK(sy_graph_run(graph));
        own.failure = "the peer hung up";
        OK(sy_graph_start(graph));
        FAILS(sy_graph_wait(graph, SY_FOREVER), SY_TASK_FAILED,
              "\"poll\" failed: the peer hung up");
        assert_int_equal(after, 50);
    }
}

TEST(later_work_follows_a_started_graph) {
    _Atomic(sy_promise *) promise = NULL;
    int result = 0;
    sy_array *x = owned_ints("x", SY_SHAPE(1)), *y = wrap_ints(&result, SY_SHAPE(1));
    sy_graph *first = new_graph("first"), *second = new_graph("second");
    sy_graph_add(first, &(sy_task_desc){"gate", hand_off, &promise, .writes = SY_ARRAYS(x)});
    sy_fill(sy_graph_queue(first, NULL), x, sy_int(7));
    sy_copy(sy_graph_queue(second, NULL), x, y);
    OK(sy_graph_start(first));
    OK(sy_graph_start(second));
    assert_int_equal(sy_graph_wait(second, 0.002), SY_PENDING);
    sy_promise_keep(promise_from(&promise), NULL);
    OK(sy_fill(queue, x, sy_int(8)));
    OK(sy_graph_wait(second, SY_FOREVER));
    assert_int_equal(result, 7);
    assert_int_equal(peek(x, 0, 0), 8);

    sy_view view;
    OK(sy_array_map(x, SY_WRITE, &view));
    FAILS(sy_graph_start(second), SY_INVALID, "x is mapped");
    FAILS(sy_graph_wait(second, SY_FOREVER), SY_INVALID, "x is mapped");
    clean_up();
}

static sy_status spin_until_cancelled(sy_context *context, void *started) {
    atomic_store((atomic_int *)started, 1);
    while (!sy_task_is_cancelled(context))
        sched_yield();
    return SY_OK;
}

TEST(cancelling_skips_what_has_not_begun) {
    atomic_int started = 0;
    sy_array *x = owned_ints("x", SY_SHAPE(1));
    sy_graph *graph = new_graph("long");
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    sy_fill(recorder, x, sy_int(1));
    sy_task_precede(sy_graph_add(graph, &(sy_task_desc){"spin", spin_until_cancelled, &started}),
                    sy_queue_last_task(recorder));
    for (int run = 0; run < 3; run++) {
        sy_view view;
        started = 0;
        OK(sy_graph_start(graph));
        assert_true(await_count(&started, 1));
        sy_graph_cancel(graph);
        FAILS(sy_graph_wait(graph, SY_FOREVER), SY_CANCELLED, "graph_wait: it was cancelled");
        FAILS(sy_array_map(x, SY_READ, &view), SY_TASK_FAILED, "x cannot be read");
    }
}

static sy_status expect_thread(sy_context *context, void *thread) {
    return pthread_equal(*(pthread_t *)thread, pthread_self())
               ? SY_OK
               : sy_task_fail(context, "it is on another thread");
}

TEST(a_task_can_belong_to_the_waiting_thread) {
    for (int threads = 1; threads <= 4; threads += 3) {
        restart(&(sy_runtime_desc){.threads = threads});
        pthread_t self = pthread_self();
        atomic_int others = 0;
        sy_graph *graph = new_graph("window");
        for (int i = 0; i < 20; i++) {
            sy_task draw = sy_graph_add(
                graph, &(sy_task_desc){"draw", expect_thread, &self, .on_waiter = true});
            sy_task_precede(sy_graph_add(graph, &(sy_task_desc){"before", count_task, &others}),
                            draw);
            sy_task_precede(draw,
                            sy_graph_add(graph, &(sy_task_desc){"after", count_task, &others}));
        }
        for (int run = 0; run < 6; run++) {
            OK(run % 3 ? sy_graph_start(graph) : sy_graph_run(graph));
            if (run % 3)
                OK(sy_graph_wait(graph, run % 3 == 1 ? 60 : SY_FOREVER));
            assert_int_equal(others, 40 * (run + 1));
        }
    }
}

static sy_status negate_corner(sy_context *context, void *array) {
    *(int *)sy_task_view(context, array).data *= -1;
    return SY_OK;
}

TEST(a_graph_is_rebound_with_its_views_and_bodies) {
    int first[2][2] = {{1, 2}, {3, 4}}, second[2][2] = {{0}};
    sy_array *a = wrap_ints(first[0], SY_SHAPE(2, 2)), *b = wrap_ints(second[0], SY_SHAPE(2, 2));
    sy_graph *graph = new_graph("step"), *body = new_graph("body");
    sy_matmul(sy_graph_queue(graph, NULL), a, a, b, NULL);
    sy_fill(sy_graph_queue(body, NULL), keep(sy_array_select(b, 0, 1)), sy_int(1));
    sy_graph_add_repeat(graph, 2, body);
    sy_graph_add(graph, &(sy_task_desc){"negate", negate_corner, b, .writes = SY_ARRAYS(b)});
    OK(sy_graph_run(graph));
    assert_memory_equal(second, ((int[]){-7, 10, 1, 1}), sizeof second);

    OK(sy_graph_rebind(graph, a, b));
    FAILS(sy_graph_run(graph), SY_INVALID,
          "matmul: as it has been rebound, its output overlaps an input");
    OK(sy_graph_rebind(graph, b, a));
    OK(sy_graph_run(graph));
    assert_memory_equal(first, ((int[]){-59, -60, 1, 1}), sizeof first);

    sy_array *c = owned_ints("c", SY_SHAPE(2, 2));
    OK(sy_graph_rebind(graph, b, c));
    OK(sy_graph_run(graph));
    assert_int_equal(peek(c, 0, 1), -60);
    clean_up();
}

TEST(a_rebinding_that_cannot_hold_is_refused) {
    sy_array *x = owned_ints("x", SY_SHAPE(2, 2)), *y = owned_ints("y", SY_SHAPE(2, 2)),
             *row = keep(sy_array_select(x, 0, 0));
    const struct {
        sy_array *recorded, *now;
        const char *text;
    } cases[] = {
        {x, owned_ints("z", SY_SHAPE(4)), "recorded is i32 2 x 2 but now is i32 4"},
        {y, x, "no task of \"fill\" was recorded with y"},
        {x, keep(sy_array_transpose(y)), "now has other strides"},
        {keep(sy_array_select(x, 1, 0)), owned_ints("z", SY_SHAPE(2)), "partly outside recorded"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        sy_graph *graph = new_graph("fill");
        sy_fill(sy_graph_queue(graph, NULL), row, sy_int(1));
        FAILS(sy_graph_rebind(graph, cases[i].recorded, cases[i].now), SY_INVALID, cases[i].text);
        FAILS(sy_graph_run(graph), SY_INVALID, cases[i].text);
    }
}

RUN_CASES(CASE(a_pending_task_holds_no_thread_and_ends_with_its_promise),
          CASE(a_promise_may_be_kept_before_its_task_returns), CASE(a_polled_task_holds_no_thread),
          CASE(later_work_follows_a_started_graph), CASE(cancelling_skips_what_has_not_begun),
          CASE(a_task_can_belong_to_the_waiting_thread),
          CASE(a_graph_is_rebound_with_its_views_and_bodies),
          CASE(a_rebinding_that_cannot_hold_is_refused))
