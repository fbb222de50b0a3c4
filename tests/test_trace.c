/* Traces and summaries. test_cli.py reads a trace with a JSON parser. */
#include "support.h"

#include <unistd.h>

static char path[256];

static void restart_tracing(void) {
    snprintf(path, sizeof path, "%s", temporary_path("trace.json"));
    restart(&(sy_runtime_desc){.threads = 3, .trace = path});
}

static sy_status meet(sy_context *context, void *arrived) {
    count_task(context, arrived);
    return await_count(arrived, 3) ? SY_OK : sy_task_fail(context, "nobody came");
}

TEST(each_worker_and_stream_has_a_lane_and_names_stay_text) {
    restart_tracing();
    atomic_int arrived = 0;
    sy_graph *graph = new_graph("frame");
    for (int i = 0; i < 3; i++)
        sy_graph_add(graph, &(sy_task_desc){"say \"hi\"\n\\", meet, &arrived});
    sy_fill(sy_graph_queue(graph, NULL), wrap_ints(memory(1 << 20), SY_SHAPE(1 << 18)), sy_int(1));
    OK(sy_graph_run(graph));
    OK(sy_runtime_write_trace(runtime));

    const char *trace = read_file(path);
    assert_int_equal(count_of(trace, "\"name\":\"say \\u0022hi\\u0022\\u000a\\u005c\""), 3);
    assert_true(strstr(trace, "\"systole 1\"") && strstr(trace, "\"systole 2\"") &&
                strstr(trace, "\"runs of frame\""));
    assert_int_equal(count_of(trace, ":0 stream") + count_of(trace, ":0 downloads\""),
                     on_gpu ? 2 : 0);
}

static sy_status nap(sy_context *context, void *microseconds) {
    (void)context;
    usleep(*(useconds_t *)microseconds);
    return SY_OK;
}

/* A nap never ends early, so the bounds here do not depend on the machine's speed. */
TEST(a_summary_finds_the_critical_path) {
    sy_summary summary;
    FAILS(sy_graph_summarise(new_graph("untraced"), &summary), SY_INVALID,
          "in a runtime that traces");
    restart_tracing();
    sy_graph *graph = new_graph("triangle");
    sy_task tasks[3];
    static const char *const names[] = {"load", "solve", "store"};
    for (int i = 0; i < 3; i++)
        tasks[i] = sy_graph_add(
            graph, &(sy_task_desc){names[i], nap, &(useconds_t){2000}, sizeof(useconds_t)});
    sy_task_precede(tasks[0], tasks[2]);
    sy_task_precede(tasks[0], tasks[1]);
    sy_task_precede(tasks[1], tasks[2]);
    OK(sy_graph_run(graph));
    OK(sy_graph_summarise(graph, &summary));
    assert_string_equal(summary.critical_path, "load -> solve -> store");
    assert_int_equal(summary.critical_tasks, 3);
    assert_true(0.006 <= summary.critical_seconds && summary.critical_seconds <= summary.seconds);
    assert_true(2 * summary.seconds <= summary.idle_seconds &&
                summary.idle_seconds <= 3 * summary.seconds - 0.006);
}

TEST(a_trace_that_could_not_be_written_is_refused_at_once) {
    sy_runtime *refused = NULL;
    FAILS(sy_runtime_create(&(sy_runtime_desc){.trace = temporary_path("absent/trace.json")},
                            &refused),
          SY_FILE_ERROR, "No such file");
    FAILS(sy_runtime_write_trace(runtime), SY_INVALID, "is not tracing");
}

RUN_CASES(CASE(each_worker_and_stream_has_a_lane_and_names_stay_text),
          CASE(a_summary_finds_the_critical_path),
          CASE(a_trace_that_could_not_be_written_is_refused_at_once))
