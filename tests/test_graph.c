/* Graphs of host tasks and operations: order, failure, misuse and drawing. */
#include "support.h"

static sy_status increment(sy_context *context, void *array) {
    sy_view view = sy_task_view(context, array);
    SY_ELEMENT(int, view, 0, 0)++;
    return SY_OK;
}

TEST(host_tasks_and_operations_take_turns_on_an_array) {
    int results[4] = {0};
    sy_array *x = owned_ints("x", SY_SHAPE(2, 2)), *y = wrap_ints(results, SY_SHAPE(2, 2));
    sy_graph *graph = new_graph("turns");
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    sy_graph_add(graph, &(sy_task_desc){"x++", increment, x, .writes = SY_ARRAYS(x)});
    sy_matmul(recorder, x, x, y, NULL);
    sy_graph_add(graph, &(sy_task_desc){"y++", increment, y, .writes = SY_ARRAYS(y)});
    for (int run = 1; run <= 5; run++) {
        OK(sy_graph_run(graph));
        assert_int_equal(results[0], run * run + 1);
    }
    assert_string_equal(sy_queue_device(recorder), device_name);
    sy_fill(recorder, y, sy_int(-1));
    OK(sy_graph_run(graph));
    assert_int_equal(results[3], -1);
    clean_up();
}

/* On the CPU, the later runs of such a graph go the way of an eager queue's. */
TEST(a_graph_of_one_small_operation_keeps_every_promise) {
    int values[2][4] = {{1, 0, 0, 1}, {0}};
    sy_array *x = sy_array_wrap(runtime, values[0], SY_I32, SY_SHAPE(2, 2));
    sy_array *y = owned_ints("y", SY_SHAPE(2, 2));
    sy_graph *graph = new_graph("lone");
    sy_matmul(sy_graph_queue(graph, NULL), x, x, y, NULL);
    for (int run = 1; run <= 4; run++) {
        values[0][0] = run;
        OK(sy_graph_run(graph));
        assert_int_equal(peek(y, 0, 0), run * run);
    }
    OK(sy_array_map(y, SY_READ, &(sy_view){0}));
    FAILS(sy_graph_run(graph), SY_INVALID, "y is mapped");
    sy_array_unmap(y);

    OK(sy_graph_rebind(graph, y, keep(sy_array_transpose(wrap_ints(values[1], SY_SHAPE(2, 2))))));
    for (int run = 1; run <= 3; run++) {
        values[0][1] = run;
        OK(sy_graph_run(graph));
        assert_int_equal(values[1][2], 5 * run);
    }

    sy_graph *fill = new_graph("fill");
    sy_fill(sy_graph_queue(fill, NULL), x, sy_int(7));
    OK(sy_graph_run(fill));
    OK(sy_graph_run(fill));
    sy_array_destroy(x);
    values[0][0] = 0;
    FAILS(sy_graph_run(fill), SY_INVALID, "destroyed");
    assert_int_equal(values[0][0], 0);
    clean_up();
}

static sy_status store_argument(sy_context *context, void *arg) {
    (void)context;
    **(int **)arg = 5;
    return SY_OK;
}

TEST(recording_copies_values) {
    int first = 0, second = 0, *where = &first;
    char name[] = "early";
    sy_array *one = wrap_ints((int[]){1}, SY_SHAPE(1, 1)), *c = owned_ints("c", SY_SHAPE(1, 1));
    sy_graph *graph = new_graph("copies");
    sy_matmul_options options = {.alpha = sy_int(3)};
    sy_matmul(sy_graph_queue(graph, NULL), one, one, c, &options);
    sy_graph_add(graph, &(sy_task_desc){name, store_argument, (void *)&where, sizeof where});
    options.alpha = sy_int(4);
    where = &second;
    name[0] = 'X';
    OK(sy_graph_run(graph));
    assert_int_equal(peek(c, 0, 0), 3);
    assert_int_equal(first, 5);
    assert_non_null(strstr(drawing_of(graph), "early"));
    clean_up();
}

TEST(a_failure_skips_only_what_follows_it) {
    bool fails = true;
    atomic_int followers = 0, others = 0;
    sy_array *frame = owned_ints("frame", SY_SHAPE(2, 2)),
             *result = owned_ints("result", SY_SHAPE(2, 2));
    sy_graph *graph = new_graph("failing");
    sy_graph_add(graph, &(sy_task_desc){"load", fail_if, &fails, .writes = SY_ARRAYS(frame)});
    sy_copy(sy_graph_queue(graph, NULL), frame, result);
    sy_task follower = sy_graph_add(
        graph, &(sy_task_desc){"show", count_task, &followers, .reads = SY_ARRAYS(result)});
    sy_task_precede(sy_graph_add(graph, &(sy_task_desc){"log", count_task, &others}), follower);
    for (int run = 1; run <= 6; run++) {
        sy_view view;
        fails = run % 3 != 0;
        if (fails) {
            FAILS(sy_graph_run(graph), SY_TASK_FAILED, "graph_run: \"load\" failed: no frame 7");
            FAILS(sy_array_map(result, SY_READ, &view), SY_TASK_FAILED, "result cannot be read");
        } else {
            OK(sy_graph_run(graph));
            assert_int_equal(peek(result, 1, 1), 0);
        }
        assert_int_equal(others, run);
        assert_int_equal(followers, run / 3);
    }
}

TEST(a_cycle_is_refused_with_its_tasks) {
    atomic_int runs = 0;
    sy_array *x = owned_ints("x", SY_SHAPE(1));
    sy_graph *graph = new_graph("loop");
    sy_task first =
        sy_graph_add(graph, &(sy_task_desc){"write", count_task, &runs, .writes = SY_ARRAYS(x)});
    sy_task second =
        sy_graph_add(graph, &(sy_task_desc){"read", count_task, &runs, .reads = SY_ARRAYS(x)});
    sy_task third = sy_graph_add(graph, &(sy_task_desc){.run = count_task, .arg = &runs});
    sy_task_precede(second, third);
    sy_task_precede(third, first);
    sy_task_precede(third, sy_graph_add(graph, &(sy_task_desc){"bystander", count_task, &runs}));
    FAILS(sy_graph_run(graph), SY_INVALID, "the edges form a cycle: ");
    SAYS("\"write\" -> \"read\"");
    SAYS("\"read\" -> \"task 2\"");
    SAYS("\"task 2\" -> \"write\"");
    assert_null(strstr(sy_last_error(), "bystander"));
    assert_int_equal(runs, 0);
}

TEST(a_failed_constructor_poisons_its_graph) {
    sy_graph *graph = new_graph("first"), *other = new_graph("second"), *third = new_graph("third");
    sy_fill(sy_graph_queue(third, "cuda:99"), owned_ints("x", SY_SHAPE(1)), sy_int(1));
    FAILS(sy_graph_run(third), SY_UNAVAILABLE, "cuda:99 is not available");

    sy_task_precede(sy_graph_add(graph, &(sy_task_desc){0}),
                    sy_graph_add(other, &(sy_task_desc){0}));
    FAILS(sy_graph_run(graph), SY_INVALID,
          "before is a task of \"first\", but after is one of \"second\"");
    FAILS(sy_graph_write_dot(other, temporary_path("x")), SY_INVALID, "task_precede");
    FAILS(sy_graph_run(sy_graph_create(NULL, "orphan")), SY_INVALID,
          "the graph is NULL, after graph_create");
    OK(sy_graph_run(new_graph("empty")));
}

static sy_status meddle(sy_context *context, void *graph) {
    if (sy_graph_run(graph) != SY_INVALID || !strstr(sy_last_error(), "is running already"))
        return sy_task_fail(context, "a second run was let through");
    sy_graph_add(graph, &(sy_task_desc){0});
    return strstr(sy_last_error(), "cannot be changed")
               ? SY_OK
               : sy_task_fail(context, "a change was let through");
}

TEST(a_running_graph_is_left_alone) {
    sy_graph *graph = new_graph("busy");
    sy_graph_add(graph, &(sy_task_desc){"meddle", meddle, graph});
    OK(sy_graph_run(graph));
    OK(sy_graph_run(graph));
}

typedef struct meeting {
    atomic_int arrived, workers;
    int needed;
} meeting;

static sy_status meet(sy_context *context, void *arg) {
    meeting *all = arg;
    atomic_fetch_or(&all->workers, 1 << sy_task_worker(context));
    atomic_fetch_add(&all->arrived, 1);
    return await_count(&all->arrived, all->needed) ? SY_OK : sy_task_fail(context, "nobody came");
}

/* Even after runs in which the tasks took no time at all. */
TEST(disjoint_slices_run_side_by_side) {
    meeting all = {0};
    sy_array *whole = owned_ints("whole", SY_SHAPE(4, 4));
    sy_graph *graph = new_graph("quarters");
    for (int64_t i = 0; i < 4; i++) {
        sy_array *quarter = keep(sy_array_slice(
            whole, SY_SPANS({i / 2 * 2, i / 2 * 2 + 2}, {i % 2 * 2, i % 2 * 2 + 2})));
        sy_graph_add(graph, &(sy_task_desc){"quarter", meet, &all, .writes = SY_ARRAYS(quarter)});
    }
    for (int run = 0; run < 60; run++) {
        all = (meeting){.needed = run % 20 == 19 || run == 0 ? 4 : 0};
        OK(sy_graph_run(graph));
        assert_true(!all.needed || all.workers == 0xF);
    }
}

static sy_status run_nested(sy_context *context, void *graph) {
    (void)context;
    return sy_graph_run(graph);
}

TEST(a_task_waits_for_a_nested_graph) {
    for (int threads = 1; threads <= 3; threads++) {
        restart(&(sy_runtime_desc){.threads = threads});
        sy_graph *outer = new_graph("outer");
        sy_array *sums[5];
        for (int i = 0; i < 5; i++) {
            sy_array *sum = sums[i] = owned_ints("sum", SY_SHAPE(1, 1)),
                     *spare = owned_ints("spare", SY_SHAPE(1, 1));
            sy_graph *inner = new_graph("inner");
            sy_graph_add(inner, &(sy_task_desc){"sum++", increment, sum, .writes = SY_ARRAYS(sum)});
            sy_copy(sy_graph_queue(inner, NULL), sum, spare);
            sy_graph_add(outer,
                         &(sy_task_desc){"nest", run_nested, inner, .writes = SY_ARRAYS(sum)});
        }
        for (int run = 0; run < 20; run++)
            OK(sy_graph_run(outer));
        assert_int_equal(peek(sums[4], 0, 0), 20);
    }
}

static sy_status set_directly(sy_context *context, void *element) {
    (void)context;
    *(int *)element += 10;
    return SY_OK;
}

TEST(an_explicit_edge_takes_in_the_transfers) {
    int input = 0, output = 0;
    sy_graph *graph = new_graph("by hand");
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    sy_task after = sy_graph_add(graph, &(sy_task_desc){"after", set_directly, &output});
    sy_copy(recorder, wrap_ints(&input, SY_RANK_0), wrap_ints(&output, SY_RANK_0));
    sy_task_precede(sy_graph_add(graph, &(sy_task_desc){"before", set_directly, &input}),
                    sy_queue_last_task(recorder));
    sy_task_precede(sy_queue_last_task(recorder), after);
    for (int run = 1; run <= 3; run++) {
        OK(sy_graph_run(graph));
        assert_int_equal(output, 10 * run + 10);
    }
    clean_up();
}

TEST(an_empty_operation_keeps_its_neighbours_in_order) {
    atomic_int runs = 0;
    bool fails = true;
    sy_array *none = owned_ints("none", SY_SHAPE(0, 3)), *x = owned_ints("x", SY_SHAPE(1)),
             *y = owned_ints("y", SY_SHAPE(1));
    sy_graph *graph = new_graph("gap");
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    sy_task tasks[5] = {sy_graph_add(graph, &(sy_task_desc){"gate", fail_if, &fails})};
    sy_fill(recorder, x, sy_int(1));
    tasks[1] = sy_queue_last_task(recorder);
    sy_copy(recorder, none, owned_ints("other", SY_SHAPE(0, 3)));
    tasks[2] = sy_queue_last_task(recorder);
    sy_fill(recorder, y, sy_int(2));
    tasks[3] = sy_queue_last_task(recorder);
    tasks[4] = sy_graph_add(graph, &(sy_task_desc){"end", count_task, &runs});
    for (int i = 0; i < 4; i++)
        sy_task_precede(tasks[i], tasks[i + 1]);
    FAILS(sy_graph_run(graph), SY_TASK_FAILED, "gate");
    assert_int_equal(runs, 0);
    fails = false;
    OK(sy_graph_run(graph));
    assert_int_equal(peek(y, 0, 0), 2);
    const char *drawing = drawing_of(graph);
    assert_true(strstr(drawing, "n1 -> n2") && strstr(drawing, "n2 -> n3"));
}

TEST(a_graph_reserves_its_memory_before_any_task_runs) {
    atomic_int runs = 0;
    sy_graph *graph = new_graph("too large");
    sy_graph_add(graph, &(sy_task_desc){"first", count_task, &runs});
    sy_fill(sy_graph_queue(graph, NULL), owned_ints("vast", SY_SHAPE(1 << 24, 1 << 24)), sy_int(0));
    FAILS(sy_graph_run(graph), SY_NO_MEMORY, "is out of memory");
    assert_int_equal(runs, 0);
}

TEST(names_stay_text_in_a_drawing) {
    sy_array *x = owned_ints("<x>&amp;", SY_SHAPE(1));
    sy_graph *graph = new_graph("say \"hi\"");
    sy_graph_add(graph, &(sy_task_desc){"two\nlines\\", .writes = SY_ARRAYS(x)});
    sy_graph_add(graph, &(sy_task_desc){"\"]; evil [\"", .reads = SY_ARRAYS(x)});
    const char *drawing = drawing_of(graph);
    assert_non_null(strstr(drawing, "label=\"say \\\"hi\\\"\""));
    assert_non_null(strstr(drawing, "label=\"two\\nlines\\\\\""));
    assert_non_null(strstr(drawing, "label=\"\\\"]; evil [\\\"\""));
    assert_non_null(strstr(drawing, "n0 -> n1 [label=\" <x>&amp;amp;\"]"));
    FAILS(sy_graph_write_dot(graph, temporary_path("absent/graph.dot")), SY_FILE_ERROR,
          "No such file");
}

RUN_CASES(CASE(host_tasks_and_operations_take_turns_on_an_array),
          CASE(a_graph_of_one_small_operation_keeps_every_promise), CASE(recording_copies_values),
          CASE(a_failure_skips_only_what_follows_it), CASE(a_cycle_is_refused_with_its_tasks),
          CASE(a_failed_constructor_poisons_its_graph), CASE(a_running_graph_is_left_alone),
          CASE(disjoint_slices_run_side_by_side), CASE(a_task_waits_for_a_nested_graph),
          CASE(an_explicit_edge_takes_in_the_transfers),
          CASE(an_empty_operation_keeps_its_neighbours_in_order),
          CASE(a_graph_reserves_its_memory_before_any_task_runs),
          CASE(names_stay_text_in_a_drawing))
