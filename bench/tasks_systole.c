/* Systole as one of the task libraries. */
#include "tasks.h"

#include <stdlib.h>

sy_runtime *task_runtime;

static void start(int threads) {
    bench_require(sy_runtime_create(&(sy_runtime_desc){.threads = threads}, &task_runtime));
}

static void stop(void) {
    sy_runtime_destroy(task_runtime);
}

static sy_status run_task(sy_context *context, void *own) {
    (void)context;
    run_cell(own);
    return SY_OK;
}

static void *build(const task_shape *shape) {
    sy_graph *graph = sy_graph_create(task_runtime, "shape");
    sy_task *tasks = malloc((size_t)shape->count * sizeof *tasks);
    for (int i = 0; tasks && i < shape->count; i++) {
        tasks[i] = sy_graph_add(graph, &(sy_task_desc){.run = run_task, .arg = &shape->cells[i]});
        for (int k = 0; k < MOST_BEFORE && shape->before[i][k] >= 0; k++)
            sy_task_precede(tasks[shape->before[i][k]], tasks[i]);
    }
    free(tasks);
    return graph;
}

sy_graph *build_inferred(const task_shape *shape, sy_array *const *arrays) {
    sy_graph *graph = sy_graph_create(task_runtime, "shape");
    for (int i = 0; i < shape->count; i++) {
        sy_array *inputs[MOST_BEFORE];
        int count = 0;
        for (; count < MOST_BEFORE && shape->before[i][count] >= 0; count++)
            inputs[count] = arrays[shape->before[i][count]];
        sy_graph_add(graph, &(sy_task_desc){.run = run_task,
                                            .arg = &shape->cells[i],
                                            .reads = {count, inputs},
                                            .writes = {1, &arrays[i]}});
    }
    return graph;
}

static void run(void *graph) {
    bench_require(sy_graph_run(graph));
}

static void destroy(void *graph) {
    sy_graph_destroy(graph);
}

static sy_status fibonacci_task(sy_context *context, void *arg) {
    int64_t *number = arg, last = *number - 1, before_last = *number - 2;
    if (*number < 2)
        return SY_OK;
    sy_spawn(context, fibonacci_task, &last);
    sy_task_call(context, fibonacci_task, &before_last);
    sy_status status = sy_join(context);
    *number = last + before_last;
    return status;
}

static int64_t fibonacci(int n) {
    int64_t number = n;
    sy_graph *graph = sy_graph_create(task_runtime, "fibonacci");
    sy_graph_add(graph, &(sy_task_desc){.run = fibonacci_task, .arg = &number});
    run(graph);
    destroy(graph);
    return number;
}

typedef struct stream {
    int64_t items;
    cell *values;
    cell result;
} stream;

static sy_status make(sy_item *item, void *arg) {
    const stream *all = arg;
    all->values[item->slot].runs = 1;
    return item->number == all->items ? sy_item_end(item) : SY_OK;
}

static sy_status add(sy_item *item, void *arg) {
    ((stream *)arg)->values[item->slot].runs++;
    return SY_OK;
}

static sy_status collect(sy_item *item, void *arg) {
    stream *all = arg;
    all->result.runs += all->values[item->slot].runs + 1;
    return SY_OK;
}

static int64_t pipeline(int64_t items, int slots) {
    stream all = {items, aligned_alloc(sizeof(cell), (size_t)slots * sizeof(cell)), {0}};
    bench_require(
        sy_pipeline_run(task_runtime, slots,
                        SY_STAGES({"make", make, &all}, {"add", add, &all, .parallel = true},
                                  {"add", add, &all}, {"collect", collect, &all})));
    free(all.values);
    return all.result.runs;
}

const task_library systole_tasks = {"Systole", start,   stop,      build,
                                    run,       destroy, fibonacci, pipeline};
