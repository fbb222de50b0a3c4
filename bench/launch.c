/* The launch benchmark: what a small launch costs beside a raw one, on every device. */
#include "launch.h"

#include <stdlib.h>
#include <string.h>

enum {
    LAUNCHES = 500, /* to a wait */
    MOST_PAIRS = 101
};

static const double PAIRING_SECONDS = 0.25;

SY_KERNEL(bump, (SY_INOUT(float, 1, a)), (i), SY_AT(a, i) += 1;)

typedef struct bumper {
    sy_array *a;
    sy_queue *queue;
    sy_graph *graph;
    void (*raw)(int times);
    double raw_seconds;
} bumper;

static void submit(const bumper *own) {
    for (int i = 0; i < LAUNCHES; i++)
        bump(own->queue, SY_RANGE(BUMPED), own->a);
}

static void run_bumps(const bumper *own) {
    if (!own->graph)
        submit(own);
    bench_require(own->graph ? sy_graph_run(own->graph) : sy_queue_wait(own->queue));
}

static bool check_bumps(const contestant *self) {
    const bumper *own = self->arg;
    run_bumps(own);
    own->raw(1);
    sy_view view;
    bench_require(sy_array_map(own->a, SY_READ, &view));
    bool is_right = true;
    for (int i = 0; i < BUMPED; i++)
        is_right &= SY_ELEMENT(float, view, i) == LAUNCHES;
    sy_array_unmap(own->a);
    return is_right;
}

/* A driver's speed drifts by more than the difference that is looked for, so the two sides take
 * turns a batch at a time. */
static double measure_in_pairs(void *arg) {
    bumper *own = arg;
    double ours[MOST_PAIRS], differences[MOST_PAIRS], begun = bench_now();
    size_t count = 0;
    for (; count < MOST_PAIRS && (count < 5 || bench_now() - begun < PAIRING_SECONDS); count++) {
        double start = bench_now();
        run_bumps(own);
        double middle = bench_now();
        own->raw(LAUNCHES);
        ours[count] = (middle - start) / LAUNCHES;
        differences[count] = (bench_now() - middle) / LAUNCHES - ours[count];
    }
    double seconds = bench_median(ours, count);
    own->raw_seconds = seconds + bench_median(differences, count);
    return seconds;
}

static double recall_raw(void *arg) {
    return ((const bumper *)arg)->raw_seconds;
}

/* On the CPU the two sides' threads would disturb each other, so they are timed apart. */
static void run_ours(void *arg) {
    run_bumps(arg);
}

static void run_raw(void *arg) {
    ((const bumper *)arg)->raw(LAUNCHES);
}

static double measure_ours(void *arg) {
    return bench_time(run_ours, arg, 0.02) / LAUNCHES;
}

static double measure_raw(void *arg) {
    return bench_time(run_raw, arg, 0.02) / LAUNCHES;
}

static void compare_launches(sy_runtime *runtime, const char *name, const char *device,
                             void (*raw)(int times), bool recorded) {
    if (!bench_wants(name, device))
        return;
    bumper own = {sy_array_create(runtime, SY_F32, SY_SHAPE(BUMPED)), .raw = raw};
    own.graph = recorded ? sy_graph_create(runtime, "launches") : NULL;
    own.queue = recorded ? sy_graph_queue(own.graph, device) : sy_queue_create(runtime, device);
    if (recorded)
        submit(&own);
    bool on_cpu = raw == openmp_bump;
    bench_compare(
        name, device, sy_runtime_threads(runtime),
        (contestant[]){
            {"Systole", NULL, &own, check_bumps, on_cpu ? measure_ours : measure_in_pairs},
            {on_cpu ? "OpenMP" : "raw", NULL, &own, NULL, on_cpu ? measure_raw : recall_raw},
            {0}});
    sy_queue_destroy(own.queue);
    sy_graph_destroy(own.graph);
    sy_array_destroy(own.a);
}

static void compare_all(const target *on, void (*raw)(int times)) {
    const char *device = on->info.name;
    compare_launches(on->runtime, "launch eager", device, raw, false);
    compare_launches(on->runtime, "launch graph", device, raw, true);
    if (raw == openmp_bump) {
        compare_launches(on->runtime, "launch eager", "auto", raw, false);
    } else {
        sy_runtime *uncached = NULL;
        bench_require(sy_runtime_create(&(sy_runtime_desc){.no_launch_cache = true}, &uncached));
        compare_launches(uncached, "launch without the cache", device, raw, false);
        sy_runtime_destroy(uncached);
    }
    if (on->peer) {
        compare_loops(on);
        compare_solves(on);
    }
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    target on = {.peer = &openmp_loops};
    bench_require(sy_runtime_create(NULL, &on.runtime));
    bench_require(sy_device_describe(on.runtime, 0, &on.info));
    compare_all(&on, openmp_bump);
    on.peer = NULL;

    int gpus = bench_cuda_devices(on.runtime), index = 1;
#ifdef BENCH_WITH_CUDA
    for (; index <= gpus; index++) {
        bench_require(sy_device_describe(on.runtime, index, &on.info));
        on.peer = &cuda_loops;
        cuda_begin(index - 1);
        compare_all(&on, cuda_bump);
    }
#endif
    /* An OpenCL device has a peer for its loops only if it is also the last CUDA device. */
    const target last = on;
    for (index = gpus + 1; index < sy_device_count(on.runtime); index++) {
        bench_require(sy_device_describe(on.runtime, index, &on.info));
        on.peer = strcmp(on.info.model, last.info.model) == 0 ? last.peer : NULL;
#ifdef BENCH_WITH_OPENCL
        opencl_begin(on.info.model);
        compare_all(&on, opencl_bump);
        compare_products(&on);
        opencl_end();
#endif
    }
    sy_runtime_destroy(on.runtime);
    return bench_end();
}
