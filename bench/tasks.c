/* The tasks benchmark: Systole beside Taskflow, oneTBB and OpenMP, on one, two and all threads. */
#include "tasks.h"

#include <math.h>
#include <stdlib.h>

static const task_library *const libraries[] = {&systole_tasks, &tbb_tasks,
#ifdef BENCH_WITH_TASKFLOW
                                                &taskflow_tasks
#endif
};

enum {
    LIBRARIES = sizeof libraries / sizeof libraries[0],
    TASKS = 1 << 16,
    FIBONACCI_TERM = 27,
    FIBONACCI_VALUE = 196418,
    PIPELINE_ITEMS = 1 << 15
};

typedef enum form {
    CHAIN,
    TREE,
    WAVEFRONT,
    RANDOM,
    DIAMOND,
    INDEPENDENT
} form;

static const char *const form_names[] = {"chain",  "tree",    "wavefront",
                                         "random", "diamond", "independent"};
static int threads;

static double random_unit(void) {
    static unsigned short state[3] = {1, 2, 3};
    return erand48(state);
}

static void find_predecessors(form kind, int i, int side, int before[MOST_BEFORE]) {
    int count = 0;
    if (kind == CHAIN && i > 0)
        before[count++] = i - 1;
    if (kind == TREE && i > 0)
        before[count++] = (i - 1) / 2;
    if ((kind == WAVEFRONT || kind == DIAMOND) && i % side > 0)
        before[count++] = i - 1;
    if ((kind == WAVEFRONT || kind == DIAMOND) && i >= side)
        before[count++] = i - side;
    for (; kind == RANDOM && i > 512 && count < MOST_BEFORE; count++)
        before[count] = i - 1 - 128 * count - (int)(128 * random_unit());
    while (count < MOST_BEFORE)
        before[count++] = -1;
}

static task_shape shape_make(form kind, int count) {
    count = kind == DIAMOND ? 4 : count;
    task_shape shape = {count, aligned_alloc(sizeof(cell), (size_t)count * sizeof(cell)),
                        calloc((size_t)count, sizeof *shape.before)};
    if (!shape.cells || !shape.before)
        abort();
    for (int i = 0; i < count; i++) {
        shape.cells[i] = (cell){0};
        find_predecessors(kind, i, (int)sqrt(count), shape.before[i]);
    }
    return shape;
}

static void shape_free(const task_shape *shape) {
    free(shape->cells);
    free(shape->before);
}

typedef struct attempt {
    const task_library *library;
    const task_shape *shape;
    void *graph;
    sy_array **arrays;
    int64_t result, expected;
} attempt;

static void run_again(void *arg) {
    const attempt *own = arg;
    own->library->run(own->graph);
}

static void build_run_and_free(void *arg) {
    const attempt *own = arg;
    void *graph =
        own->arrays ? build_inferred(own->shape, own->arrays) : own->library->build(own->shape);
    own->library->run(graph);
    own->library->destroy(graph);
}

static void run_depend(void *arg) {
    openmp_depend(((attempt *)arg)->shape, threads);
}

static void run_fibonacci(void *arg) {
    attempt *own = arg;
    own->result = own->library->fibonacci(FIBONACCI_TERM);
}

static void run_pipeline(void *arg) {
    attempt *own = arg;
    own->result = own->library->pipeline(PIPELINE_ITEMS, 2 * threads);
}

static bool is_right(const contestant *self) {
    const attempt *own = self->arg;
    int count = own->shape ? own->shape->count : 0, right = 0;
    for (int i = 0; i < count; i++)
        own->shape->cells[i].runs = 0;
    self->run(self->arg);
    for (int i = 0; i < count; i++)
        right += own->shape->cells[i].runs == 1;
    return right == count && own->result == own->expected;
}

static bool is_wanted(const char *name) {
    char device[32];
    snprintf(device, sizeof device, "cpu %d", threads);
    return bench_wants(name, device);
}

static void compare_libraries(const char *name, void (*run)(void *), const task_shape *shape,
                              int64_t expected) {
    if (!is_wanted(name))
        return;
    attempt attempts[LIBRARIES];
    contestant contestants[LIBRARIES + 1] = {{0}};
    for (int i = 0; i < LIBRARIES; i++) {
        attempts[i] =
            (attempt){libraries[i], shape, run == run_again ? libraries[i]->build(shape) : NULL,
                      .expected = expected};
        contestants[i] = (contestant){libraries[i]->name, run, &attempts[i], is_right};
    }
    bench_compare(name, "cpu", threads, contestants);
    for (int i = 0; i < LIBRARIES && run == run_again; i++)
        libraries[i]->destroy(attempts[i].graph);
}

/* OpenMP has no graph to keep, so it infers the edges in every run. */
static void compare_inferred(const char *name, void (*run)(void *), const task_shape *shape) {
    if (!is_wanted(name))
        return;
    sy_array *all =
        sy_array_wrap(task_runtime, shape->cells, SY_U8, SY_SHAPE(shape->count, sizeof(cell)));
    attempt own = {&systole_tasks, shape,
                   .arrays = (sy_array **)calloc((size_t)shape->count, sizeof(sy_array *))};
    for (int i = 0; own.arrays && i < shape->count; i++)
        own.arrays[i] = sy_array_select(all, 0, i);
    own.graph = run == run_again ? build_inferred(shape, own.arrays) : NULL;
    bench_compare(name, "cpu", threads,
                  (contestant[]){{"Systole", run, &own, is_right},
                                 {"OpenMP", run_depend, &own, is_right},
                                 {0}});
    sy_graph_destroy(own.graph);
    for (int i = 0; own.arrays && i < shape->count; i++)
        sy_array_destroy(own.arrays[i]);
    sy_array_destroy(all);
    free((void *)own.arrays);
}

static void compare_shape(form kind) {
    task_shape shape = shape_make(kind, TASKS);
    char name[64];
    snprintf(name, sizeof name, "%s again", form_names[kind]);
    compare_libraries(name, run_again, &shape, 0);
    snprintf(name, sizeof name, "%s build", form_names[kind]);
    compare_libraries(name, build_run_and_free, &shape, 0);
    snprintf(name, sizeof name, "%s inferred again", form_names[kind]);
    compare_inferred(name, run_again, &shape);
    snprintf(name, sizeof name, "%s inferred build", form_names[kind]);
    compare_inferred(name, build_run_and_free, &shape);
    shape_free(&shape);
}

static void run_one_cell(void *own) {
    run_cell(own);
}

/* Uneven lengths are exponentially distributed. Each thread has about 4 ms of work. */
static void compare_lengths(form kind, int microseconds, bool is_uneven) {
    static double step_seconds;
    if (step_seconds == 0)
        step_seconds = bench_time(run_one_cell, &(cell){.steps = 100000}, 0.02) / 100000;
    int side = (int)sqrt(4000.0 * threads / microseconds);
    task_shape shape = shape_make(kind, side * side);
    for (int i = 0; i < shape.count; i++)
        shape.cells[i].steps = (int64_t)(1e-6 * microseconds / step_seconds *
                                         (is_uneven ? -log(1 - random_unit()) : 1));
    char name[64];
    snprintf(name, sizeof name, "%s of %d us%s", form_names[kind], microseconds,
             is_uneven ? " uneven" : "");
    compare_libraries(name, run_again, &shape, 0);
    shape_free(&shape);
}

static void run_loop(void *both) {
    sy_parallel_for(task_runtime, 0, ((vectors *)both)->length, axpy_range, both);
}

static void run_openmp_loop(void *both) {
    openmp_axpy(both, threads);
}

static bool loop_is_right(const contestant *self) {
    const vectors *both = self->arg;
    int64_t right = 0;
    for (int64_t i = 0; i < both->length; i++)
        both->x[i] = both->y[i] = (float)(i % 7);
    self->run(self->arg);
    for (int64_t i = 0; i < both->length; i++)
        right += both->y[i] == (float)(i % 7 * 4);
    return right == both->length;
}

static void compare_loop(int exponent) {
    char name[64];
    snprintf(name, sizeof name, "loop of 1e%d", exponent);
    if (!is_wanted(name))
        return;
    size_t length = (size_t)pow(10, exponent), bytes = (length + 15) / 16 * 64;
    vectors both = {aligned_alloc(64, bytes), aligned_alloc(64, bytes), (int64_t)length};
    bench_compare(name, "cpu", threads,
                  (contestant[]){{"Systole", run_loop, &both, loop_is_right},
                                 {"OpenMP", run_openmp_loop, &both, loop_is_right},
                                 {0}});
    free(both.x);
    free(both.y);
}

static void compare_all(void) {
    for (int i = 0; i < LIBRARIES; i++)
        libraries[i]->start(threads);
    for (form kind = CHAIN; kind <= DIAMOND; kind++)
        compare_shape(kind);
    compare_libraries("fibonacci", run_fibonacci, NULL, FIBONACCI_VALUE);
    compare_libraries("pipeline", run_pipeline, NULL, (int64_t)PIPELINE_STAGES * PIPELINE_ITEMS);
    for (int microseconds = 1; microseconds <= 100; microseconds *= 10)
        for (int variant = 0; variant < 4; variant++)
            compare_lengths(variant < 2 ? INDEPENDENT : WAVEFRONT, microseconds, variant % 2);
    for (int exponent = 3; exponent <= 8; exponent++)
        compare_loop(exponent);
    for (int i = 0; i < LIBRARIES; i++)
        libraries[i]->stop();
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    systole_tasks.start(0);
    int all = sy_runtime_threads(task_runtime);
    systole_tasks.stop();
    for (threads = 1; threads <= all; threads = threads < 2 || threads == all ? threads + 1 : all)
        compare_all();
    return bench_end();
}
