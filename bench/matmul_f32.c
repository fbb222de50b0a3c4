/* f32 products on a GPU, beside cuBLAS in f32 and in TF32, with each one's error. The operands are
 * wraps of device memory, so every run pays for splitting them. */
#include "matmul.h"
#include "peers/peers.h"
#include "problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES = 2000,
    CALLS = 4 /* to a wait */
};

typedef struct problem {
    const int64_t *sizes; /* m, n, k and the batch */
    float *host[3], *device[3];
    sy_array *wraps[3], *arrays[3];
    sy_queue *queue, *copier;
    sy_graph *graph;
    bool in_tf32, is_positive;
} problem;

static void submit(const problem *own) {
    for (int i = 0; i < CALLS; i++)
        sy_matmul(own->queue, own->arrays[0], own->arrays[1], own->arrays[2], NULL);
}

static void run_ours(void *arg) {
    const problem *own = arg;
    if (!own->graph)
        submit(own);
    bench_require(own->graph ? sy_graph_run(own->graph) : sy_queue_wait(own->queue));
}

static void run_cublas(void *arg) {
    const problem *own = arg;
    cublas_multiply(own->device[0], own->device[1], own->device[2], own->sizes, own->in_tf32,
                    CALLS);
}

static double measure_ours(void *arg) {
    return bench_time(run_ours, arg, 0.02) / CALLS;
}

static double measure_cublas(void *arg) {
    return bench_time(run_cublas, arg, 0.02) / CALLS;
}

/* The relative L2 error of a run, on the same sample each time. */
static double error_of(problem *own, void (*run)(void *arg)) {
    sy_fill(own->copier, own->arrays[2], sy_real(NAN));
    bench_require(sy_queue_wait(own->copier));
    run(own);
    sy_copy(own->copier, own->arrays[2], own->wraps[2]);
    bench_require(sy_queue_wait(own->copier));
    int64_t m = own->sizes[0], n = own->sizes[1], k = own->sizes[2], count = own->sizes[3] * m * n;
    double wrong = 0, all = 0;
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        int64_t at = count - 1 - sample * 2654435761 % count;
        const float *a = own->host[0] + at / n * k,
                    *b = own->host[1] + at / (m * n) * k * n + at % n;
        double sum = 0;
        for (int64_t p = 0; p < k; p++)
            sum += (double)a[p] * b[p * n];
        wrong += pow(own->host[2][at] - sum, 2);
        all += sum * sum;
    }
    return sqrt(wrong / all);
}

static bool check(const contestant *self) {
    problem *own = self->arg;
    double error = error_of(own, self->run);
    bench_report_error(self->name, error);
    return error <
           (self->run == run_cublas && own->in_tf32 ? 1e-3 : 1e-7 * sqrt((double)own->sizes[2]));
}

static void begin(problem *own, sy_runtime *runtime, const char *device, int ordinal) {
    own->copier = sy_queue_create(runtime, device);
    for (int i = 0; i < 3; i++) {
        int64_t rows = own->sizes[i == 1 ? 2 : 0], columns = own->sizes[i == 0 ? 2 : 1];
        sy_shape shape = SY_SHAPE(own->sizes[3], rows, columns);
        size_t bytes = (size_t)(own->sizes[3] * rows * columns) * sizeof(float);
        if (!(own->host[i] = malloc(bytes)))
            abort();
        problem_randomise(
            runtime,
            &(sy_view){own->host[i], SY_F32, 2, {own->sizes[3] * rows, columns}, {columns, 1}}, 32,
            (uint64_t)i + 1);
        for (size_t at = 0; own->is_positive && at < bytes / sizeof(float); at++)
            own->host[i][at] = fabsf(own->host[i][at]);
        own->device[i] = device_allocate(ordinal, bytes);
        own->wraps[i] = sy_array_wrap(runtime, own->host[i], SY_F32, shape);
        own->arrays[i] = sy_array_wrap_with(
            runtime, &(sy_array_desc){SY_F32, shape, .data = own->device[i], .device = device});
        sy_copy(own->copier, own->wraps[i], own->arrays[i]);
    }
    bench_require(sy_queue_wait(own->copier));
    own->queue = own->graph ? sy_graph_queue(own->graph, device) : sy_queue_create(runtime, device);
    if (own->graph)
        submit(own);
}

static void end(problem *own) {
    sy_queue_destroy(own->queue);
    sy_queue_destroy(own->copier);
    sy_graph_destroy(own->graph);
    for (int i = 0; i < 3; i++) {
        sy_array_destroy(own->wraps[i]);
        sy_array_destroy(own->arrays[i]);
        device_free(own->device[i]);
        free(own->host[i]);
    }
}

static void compare(sy_runtime *runtime, int index, const int64_t sizes[4], const char *way) {
    sy_device_info info;
    bench_require(sy_device_describe(runtime, index, &info));
    char name[96];
    snprintf(name, sizeof name, "f32 %ld of %ldx%ldx%ld %s", sizes[3], sizes[0], sizes[1], sizes[2],
             way);
    if (!bench_wants(name, info.name))
        return;
    problem own = {
        sizes, .graph = strcmp(way, "graph") == 0 ? sy_graph_create(runtime, "matmul") : NULL,
        .is_positive = strcmp(way, "positive") == 0, .in_tf32 = strcmp(way, "tf32") == 0};
    begin(&own, runtime, info.name, index - 1);
    bench_compare(
        name, info.name, sy_runtime_threads(runtime),
        (contestant[]){{"Systole", run_ours, &own, check, measure_ours},
                       {own.in_tf32 ? "TF32" : "cuBLAS", run_cublas, &own, check, measure_cublas},
                       {0}});
    end(&own);
}

void sweep_on_gpu(sy_runtime *runtime, int index) {
    for (int left = bench_sweep(); left > 0; left--) {
        int m = bench_draw_size(8, 9000), n = bench_draw_size(8, 9000),
            k = bench_draw_size(8, 9000);
        compare(runtime, index, (int64_t[]){m, n, k, 1}, left % 2 ? "graph" : "queue");
    }
}

void compare_f32_on_gpu(sy_runtime *runtime, int index) {
    static const int64_t shapes[][4] = {
        {64, 64, 64, 1},       {256, 256, 256, 1},    {512, 512, 512, 1},    {768, 768, 768, 1},
        {950, 950, 950, 1},    {1024, 1024, 1024, 1}, {1501, 1501, 1501, 1}, {2048, 2048, 2048, 1},
        {3000, 3000, 3000, 1}, {4096, 4096, 4096, 1}, {5001, 5001, 5001, 1}, {8192, 8192, 8192, 1},
        {1237, 1531, 1009, 1}, {4000, 4000, 64, 1},   {4000, 64, 4000, 1},   {64, 4000, 4000, 1},
        {8191, 250, 3001, 1},  {300, 9000, 1100, 1},  {2999, 2001, 333, 1},  {50000, 128, 128, 1},
        {500, 500, 20000, 1},  {64, 64, 100000, 1},   {4000, 8, 4000, 1},    {512, 512, 512, 64},
        {128, 128, 64, 1000},  {49, 61, 1365, 1},     {140, 180, 2126, 1},   {300, 400, 5000, 1}};
    static const char *const ways[] = {"queue", "graph", "positive", "tf32"};
    for (size_t way = 0; way < LENGTH(ways); way++)
        for (size_t i = 0; i < LENGTH(shapes); i++)
            compare(runtime, index, shapes[i], ways[way]);
}
