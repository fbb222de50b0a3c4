/* Float products on a GPU, beside cuBLAS, with each one's error. The operands are wraps of device
 * memory, so every run in f32 pays for splitting them. */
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
    cublas_job job;
    sy_view host[3];
    sy_array *wraps[3], *arrays[3];
    sy_queue *queue, *copier;
    sy_graph *graph;
    bool is_positive;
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
    cublas_multiply(&own->job, CALLS);
}

static double measure_ours(void *arg) {
    return bench_time(run_ours, arg, 0.02) / CALLS;
}

static double measure_cublas(void *arg) {
    return bench_time(run_cublas, arg, 0.02) / CALLS;
}

static double value_at(const sy_view *view, int64_t batch, int64_t row, int64_t column) {
    return view->type == SY_F64 ? SY_ELEMENT(double, *view, batch, row, column)
                                : SY_ELEMENT(float, *view, batch, row, column);
}

/* The relative L2 error of a run, on the same sample each time. */
static double error_of(problem *own, void (*run)(void *arg)) {
    sy_fill(own->copier, own->arrays[2], sy_real(NAN));
    bench_require(sy_queue_wait(own->copier));
    run(own);
    sy_copy(own->copier, own->arrays[2], own->wraps[2]);
    bench_require(sy_queue_wait(own->copier));
    const int64_t *sizes = own->job.sizes, m = sizes[0], n = sizes[1], count = sizes[3] * m * n;
    double wrong = 0, all = 0;
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        int64_t at = count - 1 - sample * 2654435761 % count, batch = at / (m * n), i = at / n % m,
                j = at % n;
        double sum = 0;
        for (int64_t p = 0; p < sizes[2]; p++)
            sum += value_at(&own->host[0], batch, i, p) * value_at(&own->host[1], batch, p, j);
        wrong += pow(value_at(&own->host[2], batch, i, j) - sum, 2);
        all += sum * sum;
    }
    return sqrt(wrong / all);
}

static bool check(const contestant *self) {
    problem *own = self->arg;
    double error = error_of(own, self->run);
    bench_report_error(self->name, error);
    if (self->run == run_cublas && own->job.in_tf32)
        return error < 1e-3;
    return error < (own->job.in_f64 ? 1e-15 : 1e-7) * sqrt((double)own->job.sizes[2]);
}

static void begin(problem *own, sy_runtime *runtime, const char *device, int ordinal) {
    own->copier = sy_queue_create(runtime, device);
    const int64_t *sizes = own->job.sizes;
    sy_type type = own->job.in_f64 ? SY_F64 : SY_F32;
    for (int i = 0; i < 3; i++) {
        int64_t rows = sizes[i == 1 ? 2 : 0], columns = sizes[i == 0 ? 2 : 1],
                count = sizes[3] * rows * columns;
        bool by_columns = own->job.transposed >> i & 1;
        size_t bytes = (size_t)count * sy_type_size(type);
        sy_view *host = &own->host[i];
        *host = (sy_view){malloc(bytes),
                          type,
                          3,
                          {sizes[3], rows, columns},
                          {rows * columns, by_columns ? 1 : columns, by_columns ? rows : 1}};
        if (!host->data)
            abort();
        problem_randomise(runtime,
                          &(sy_view){host->data, type, 2, {sizes[3] * rows, columns}, {columns, 1}},
                          32, (uint64_t)i + 1);
        for (float *at = host->data; own->is_positive && at < (float *)host->data + count; at++)
            *at = fabsf(*at);
        sy_array_desc desc = {type, SY_SHAPE(sizes[3], rows, columns), host->strides,
                              .data = host->data};
        own->wraps[i] = sy_array_wrap_with(runtime, &desc);
        desc.data = own->job.matrices[i] = device_allocate(ordinal, bytes);
        desc.device = device;
        own->arrays[i] = sy_array_wrap_with(runtime, &desc);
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
        device_free(own->job.matrices[i]);
        free(own->host[i].data);
    }
}

static void compare(sy_runtime *runtime, int index, cublas_job job, const char *way) {
    const int64_t *sizes = job.sizes;
    sy_device_info info;
    bench_require(sy_device_describe(runtime, index, &info));
    char name[96];
    snprintf(name, sizeof name, "%s %ld of %ldx%ldx%ld%s %s", job.in_f64 ? "f64" : "f32", sizes[3],
             sizes[0], sizes[1], sizes[2], turn_names[job.transposed], way);
    if (!bench_wants(name, info.name))
        return;
    job.in_tf32 = strcmp(way, "tf32") == 0;
    problem own = {job,
                   .graph = strcmp(way, "graph") == 0 ? sy_graph_create(runtime, "matmul") : NULL,
                   .is_positive = strcmp(way, "positive") == 0};
    begin(&own, runtime, info.name, index - 1);
    bench_compare(
        name, info.name, sy_runtime_threads(runtime),
        (contestant[]){{"Systole", run_ours, &own, check, measure_ours},
                       {job.in_tf32 ? "TF32" : "cuBLAS", run_cublas, &own, check, measure_cublas},
                       {0}});
    end(&own);
}

void sweep_on_gpu(sy_runtime *runtime, int index) {
    for (int left = bench_sweep(); left > 0; left--) {
        int m = bench_draw_size(8, 9000), n = bench_draw_size(8, 9000),
            k = bench_draw_size(8, 9000);
        int transposed = bench_draw_below(4);
        compare(runtime, index, (cublas_job){{m, n, k, 1}, transposed, bench_draw_below(3) == 0},
                left % 2 ? "graph" : "queue");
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
            compare(runtime, index,
                    (cublas_job){{shapes[i][0], shapes[i][1], shapes[i][2], shapes[i][3]}},
                    ways[way]);
}
