/* Tasks with bodies. */
#include "support.h"

#include <unistd.h>

static int read_int(void *value) {
    return *(int *)value;
}

static int count_down(void *value) {
    return --*(int *)value >= 0;
}

static sy_graph *counting_body(atomic_int *counter) {
    sy_graph *body = new_graph("count");
    sy_graph_add(body, &(sy_task_desc){"count", count_task, counter});
    return body;
}

/* A body that adds a number to a 1 x 1 array, on the device under test. */
static sy_graph *adding_body(sy_array *sum, int amount) {
    static int one = 1;
    sy_array *unit = keep(sy_array_wrap_with(
        runtime, &(sy_array_desc){SY_I32, SY_SHAPE(1, 1), .data = &one, .constant = true}));
    sy_graph *body = new_graph("add");
    sy_matmul(sy_graph_queue(body, NULL), unit, unit, sum,
              &(sy_matmul_options){sy_int(amount), sy_int(1), NULL});
    return body;
}

static sy_array *as_scalar(const sy_array *matrix) {
    return keep(sy_array_select(keep(sy_array_select(matrix, 0, 0)), 0, 0));
}

TEST(the_task_after_a_branch_runs_once_whichever_is_taken) {
    int choice = 0;
    atomic_int taken[5] = {0}, after = 0;
    sy_graph *graph = new_graph("branches"),
             *cases[] = {counting_body(&taken[2]), counting_body(&taken[3])};
    sy_condition condition = {read_int, &choice};
    sy_task end = sy_graph_add(graph, &(sy_task_desc){"after", count_task, &after});
    sy_task_precede(
        sy_graph_add_if(graph, condition, counting_body(&taken[0]), counting_body(&taken[1])), end);
    sy_task_precede(sy_graph_add_switch(graph, condition, 2, cases), end);
    sy_task_precede(sy_graph_add_if(graph, condition, counting_body(&taken[4]), NULL), end);
    static const int choices[] = {0, 1, 2, -1, 0};
    for (size_t run = 0; run < LENGTH(choices); run++) {
        choice = choices[run];
        OK(sy_graph_run(graph));
        assert_int_equal(after, run + 1);
    }
    assert_memory_equal(taken, ((int[]){3, 2, 2, 1, 3}), sizeof taken);
}

TEST(loops_nest_and_a_million_passes_need_no_stack) {
    int left = 0;
    atomic_int count = 0;
    sy_graph *inner = new_graph("inner"), *outer = new_graph("outer"),
             *body = counting_body(&count);
    int passes = UNDER_SANITIZER ? 10000 : 500000;
    sy_graph_add_repeat(inner, passes, body);
    sy_graph_add_repeat(inner, 0, body);
    sy_graph_add_graph(inner, new_graph("empty"));
    sy_graph_add_while(outer, (sy_condition){count_down, &left}, inner);
    for (int run = 0; run < 3; run++) {
        left = run;
        count = 0;
        OK(sy_graph_run(outer));
        assert_int_equal(count, run * passes);
    }
}

TEST(edges_and_transfers_around_a_body_are_inferred) {
    int left = 0, total = 0, result = 0;
    sy_array *counter = wrap_ints(&left, SY_SHAPE(1, 1)), *sum = wrap_ints(&total, SY_SHAPE(1, 1));
    sy_graph *pass = new_graph("pass"), *graph = new_graph("solver");
    sy_graph_add_graph(pass, adding_body(counter, -1));
    sy_graph_add_repeat(pass, 3, adding_body(sum, 2));
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    sy_fill(recorder, sum, sy_int(100));
    sy_graph_add_while(graph, (sy_condition){.value = as_scalar(counter)}, pass);
    sy_graph_add_if(graph, (sy_condition){.value = as_scalar(counter)}, adding_body(sum, 1000),
                    NULL);
    sy_copy(recorder, sum, wrap_ints(&result, SY_SHAPE(1, 1)));
    for (int run = 0; run < 4; run++) {
        left = 5 * run;
        OK(sy_graph_run(graph));
        assert_int_equal(left, 0);
        assert_int_equal(result, 100 + 30 * run);
        assert_int_equal(total, result);
    }
    const char *drawing = drawing_of(graph);
    assert_int_equal(count_of(drawing, "subgraph cluster_body"), 4);
    assert_non_null(strstr(drawing, "repeat 3 times"));
    clean_up();
}

static sy_status work_alone(sy_context *context, void *inside) {
    if (atomic_fetch_add((atomic_int *)inside, 1) % 2)
        return sy_task_fail(context, "it is running twice");
    usleep(300);
    return count_task(context, inside);
}

TEST(tasks_that_share_a_body_run_it_in_turn) {
    atomic_int steps = 0;
    sy_graph *body = sy_graph_create(runtime, "shared"),
             *graphs[] = {new_graph("first"), new_graph("second")};
    sy_graph_add(body, &(sy_task_desc){"alone", work_alone, &steps});
    for (int i = 0; i < 12; i++)
        sy_graph_add_repeat(graphs[i % 2], 2, body);
    OK(sy_graph_run(body));
    sy_graph_destroy(body);
    for (int run = 0; run < 3; run++) {
        OK(sy_graph_start(graphs[0]));
        OK(sy_graph_run(graphs[1]));
        OK(sy_graph_wait(graphs[0], SY_FOREVER));
    }
    assert_int_equal(steps, 2 * (1 + 3 * 24));
}

TEST(a_failure_in_a_body_ends_the_loop_and_frees_the_body) {
    bool fails = true;
    atomic_int after = 0;
    sy_array *sum = owned_ints("sum", SY_SHAPE(1, 1));
    sy_graph *body = adding_body(sum, 1), *graph = new_graph("loop");
    sy_graph_add(body, &(sy_task_desc){"check", fail_if, &fails, .reads = SY_ARRAYS(sum)});
    sy_task loop = sy_graph_add_repeat(graph, 4, body);
    sy_task_precede(loop, sy_graph_add(graph, &(sy_task_desc){"after", count_task, &after}));
    FAILS(sy_graph_run(graph), SY_TASK_FAILED,
          "\"repeat 4 times\" failed: \"check\" failed: no frame 7");
    fails = false;
    FAILS(sy_graph_run(graph), SY_TASK_FAILED, "sum cannot be read");
    OK(sy_fill(queue, sum, sy_int(10)));
    OK(sy_graph_run(graph));
    assert_int_equal(peek(sum, 0, 0), 14);
    assert_int_equal(after, 1);
}

TEST(an_endless_loop_can_be_cancelled) {
    sy_array *sum = owned_ints("sum", SY_SHAPE(1, 1)), *always = wrap_ints((int[]){1}, SY_RANK_0);
    sy_graph *graph = new_graph("endless");
    sy_graph_add_while(graph, (sy_condition){.value = always}, adding_body(sum, 1));
    for (int run = 0; run < 2; run++) {
        OK(sy_fill(queue, sum, sy_int(0)));
        OK(sy_graph_start(graph));
        FAILS(sy_graph_wait(graph, 0.05), SY_PENDING, "\"endless\" is still running");
        sy_graph_cancel(graph);
        FAILS(sy_graph_wait(graph, SY_FOREVER), SY_CANCELLED, "it was cancelled");
    }
    clean_up();
}

static sy_graph *poisoned_by(sy_task task, const char *text) {
    FAILS(sy_graph_run(task.graph), SY_INVALID, text);
    return new_graph("next");
}

TEST(misuse_is_refused) {
    atomic_int count = 0;
    sy_graph *graph = new_graph("outer"), *body = counting_body(&count),
             *holder = new_graph("holder");
    graph = poisoned_by(sy_graph_add_graph(graph, graph), "\"outer\" cannot be its own body");
    graph = poisoned_by(sy_graph_add_repeat(graph, -1, body), "graph_add_repeat: count is -1");
    graph = poisoned_by(sy_graph_add_while(graph, (sy_condition){0}, body),
                        "the condition's value is NULL");
    graph = poisoned_by(
        sy_graph_add_if(graph, (sy_condition){.value = owned_ints("x", SY_SHAPE(1))}, body, NULL),
        "is i32 of rank 1");
    poisoned_by(
        sy_graph_add_switch(graph, (sy_condition){read_int, &count}, 2, (sy_graph *[]){body, NULL}),
        "a body is NULL");

    sy_graph_add_graph(holder, body);
    sy_graph_add_graph(body, holder);
    SAYS("\"count\" is a body, and cannot be changed");
    OK(sy_graph_run(holder));
    assert_int_equal(count, 1);
}

RUN_CASES(CASE(the_task_after_a_branch_runs_once_whichever_is_taken),
          CASE(loops_nest_and_a_million_passes_need_no_stack),
          CASE(edges_and_transfers_around_a_body_are_inferred),
          CASE(tasks_that_share_a_body_run_it_in_turn),
          CASE(a_failure_in_a_body_ends_the_loop_and_frees_the_body),
          CASE(an_endless_loop_can_be_cancelled), CASE(misuse_is_refused))
