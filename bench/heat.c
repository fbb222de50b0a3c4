/* The heat benchmark: sy_stencil beside plain loops, Devito and the roofline. Times are a
 * step's. */
#include "heat.h"
#include "peers/heat.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct place {
    sy_runtime *runtime;
    sy_device_info info;
    const heat_peer *peer;
    int ordinal;
    child *devito; /* or NULL */
} place;

typedef enum rival {
    LOOP,
    ROOFLINE,
    DEVITO
} rival;

typedef struct contest {
    const place *on;
    heat_job job;
    double *start, *found;
    sy_array *u, *spare;
    sy_queue *queue;
    sy_graph *graph;
} contest;

static int64_t cells_of(const heat_job *job) {
    return (int64_t)job->shape[0] * job->shape[1] * job->shape[2];
}

/* The reference wave on a constant, which keeps it from decaying into subnormals. */
static void make_start(void *arg, int64_t begin, int64_t end) {
    const contest *own = arg;
    const int *n = own->job.shape;
    for (int64_t row = begin; row < end; row++)
        for (int64_t x = 0, z = row / n[1], y = row % n[1]; x < n[2]; x++)
            own->start[row * n[2] + x] =
                1 + cos(2 * M_PI * ((double)z / n[0] + (double)y / n[1] + (double)x / n[2]));
}

static bool has_decayed(const contest *own, const double *field) {
    double gain = 1;
    for (int axis = 0; axis < 3; axis++)
        gain -= 4 * own->job.weights[axis] * pow(sin(M_PI / own->job.shape[axis]), 2);
    gain = pow(gain, own->job.steps);
    bool is_right = true;
    for (int64_t i = 0; i < cells_of(&own->job); i++)
        is_right &= fabs(field[i] - 1 - gain * (own->start[i] - 1)) < 1e-12;
    return is_right;
}

static void submit(const contest *own) {
    const double *weights = own->job.weights;
    sy_stencil(own->queue, own->u, own->u,
               &(sy_stencil_desc){
                   own->job.steps, {weights[0], weights[1], weights[2]}, .spare = own->spare});
}

static void run_ours(void *arg) {
    const contest *own = arg;
    if (!own->graph)
        submit(own);
    bench_require(own->graph ? sy_graph_run(own->graph) : sy_queue_wait(own->queue));
}

static bool check_ours(const contestant *self) {
    const contest *own = self->arg;
    sy_view view;
    bench_require(sy_array_map(own->u, SY_WRITE, &view));
    memcpy(view.data, own->start, (size_t)cells_of(&own->job) * sizeof(double));
    sy_array_unmap(own->u);
    run_ours(self->arg);
    bench_require(sy_array_map(own->u, SY_READ, &view));
    bool is_right = has_decayed(own, view.data);
    sy_array_unmap(own->u);
    return is_right;
}

static bool check_loop(const contestant *self) {
    contest *own = self->arg;
    own->on->peer->step(&own->job);
    own->on->peer->read(&own->job, own->found);
    return has_decayed(own, own->found);
}

static double time_a_step(const contest *own, void (*run)(void *arg), void *arg) {
    return bench_time(run, arg, 0.02) / own->job.steps;
}

static double measure_ours(void *arg) {
    return time_a_step(arg, run_ours, arg);
}

static double measure_loop(void *arg) {
    contest *own = arg;
    return time_a_step(own, own->on->peer->step, &own->job);
}

static double measure_roofline(void *arg) {
    contest *own = arg;
    return time_a_step(own, own->on->peer->copy, &own->job);
}

static double measure_devito(void *arg) {
    const contest *own = arg;
    const int *n = own->job.shape;
    char line[64];
    fprintf(own->on->devito->input, "%d %d %d %d\n", n[0], n[1], n[2], own->job.steps);
    fflush(own->on->devito->input);
    return fgets(line, sizeof line, own->on->devito->output) ? strtod(line, NULL) / own->job.steps
                                                             : 0;
}

static void compare(const place *on, const int xyz[3], rival against, bool recorded) {
    char name[64];
    snprintf(name, sizeof name, "%dx%dx%d%s%s", xyz[0], xyz[1], xyz[2], recorded ? " graph" : "",
             (const char *[]){"", " roofline", " Devito"}[against]);
    if (!bench_wants(name, on->info.name))
        return;
    contest own = {on, {{xyz[2], xyz[1], xyz[0]}, 0, {0.11, 0.1, 0.09}}};
    bool is_large = cells_of(&own.job) > 1 << 24;
    own.job.steps = on->info.is_gpu ? (is_large ? 48 : 480) : (is_large ? 12 : 120);
    own.start = malloc((size_t)cells_of(&own.job) * sizeof(double));
    own.found = malloc((size_t)cells_of(&own.job) * sizeof(double));
    bench_require(sy_parallel_for(on->runtime, 0, xyz[1] * xyz[2], make_start, &own));
    own.u = sy_array_create(on->runtime, SY_F64, SY_SHAPE(xyz[2], xyz[1], xyz[0]));
    own.spare = sy_array_create(on->runtime, SY_F64, SY_SHAPE(xyz[2], xyz[1], xyz[0]));
    own.graph = recorded ? sy_graph_create(on->runtime, "steps") : NULL;
    own.queue = recorded ? sy_graph_queue(own.graph, on->info.name)
                         : sy_queue_create(on->runtime, on->info.name);
    if (recorded)
        submit(&own);

    const contestant rivals[] = {
        {on->info.is_gpu ? "CUDA" : "OpenMP", NULL, &own, check_loop, measure_loop},
        {"copy", NULL, &own, NULL, measure_roofline},
        {"Devito", NULL, &own, NULL, measure_devito}};
    on->peer->begin(&own.job, own.start, on->ordinal);
    bench_compare(
        name, on->info.name, sy_runtime_threads(on->runtime),
        (contestant[]){{"Systole", NULL, &own, check_ours, measure_ours}, rivals[against], {0}});
    on->peer->end();
    sy_queue_destroy(own.queue);
    sy_graph_destroy(own.graph);
    sy_array_destroy(own.spare);
    sy_array_destroy(own.u);
    free(own.found);
    free(own.start);
}

static void sweep(const place *on) {
    for (int left = bench_sweep(); left > 0; left--) {
        int x = bench_draw_size(8, 500), y = bench_draw_size(8, 500), z = bench_draw_size(8, 500);
        compare(on, (int[]){x, y, z}, LOOP, left % 2);
    }
}

static void compare_listed(const place *on) {
    static const int large[][3] = {{512, 512, 512}, {300, 417, 250}, {417, 300, 250}};
    static const int small[][3] = {
        {32, 32, 32}, {64, 64, 64}, {101, 75, 90}, {128, 128, 128}, {1000, 1000, 8}};
    for (size_t i = 0; i < sizeof large / sizeof *large; i++) {
        compare(on, large[i], on->peer->copy ? ROOFLINE : LOOP, false);
        if (on->devito)
            compare(on, large[i], DEVITO, false);
    }
    compare(on, large[0], on->peer->copy ? ROOFLINE : LOOP, true);
    for (size_t i = 0; i < sizeof small / sizeof *small; i++)
        compare(on, small[i], LOOP, false);
    compare(on, small[1], LOOP, true);
    compare(on, small[3], LOOP, true);
    compare_slices(&on->info);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    place on = {.peer = &openmp_heat};
    bench_require(sy_runtime_create(NULL, &on.runtime));
    bench_require(sy_device_describe(on.runtime, 0, &on.info));
    char greeting[16];
    child devito = child_start((const char *[]){"python3", "bench/peers/devito_heat.py", NULL});
    on.devito = fgets(greeting, sizeof greeting, devito.output) ? &devito : NULL;
    void (*compare_all)(const place *) = bench_sweep() ? sweep : compare_listed;
    compare_all(&on);
    child_end(&devito);
    if (!bench_sweep())
        compare_ranks(on.info.units);

#ifdef BENCH_WITH_CUDA
    /* An OpenCL device has a peer only if it is also the last CUDA device. */
    int gpus = bench_cuda_devices(on.runtime);
    for (int index = 1; gpus > 0 && index < sy_device_count(on.runtime); index++) {
        place gpu = {on.runtime, .peer = &cuda_heat, .ordinal = (index < gpus ? index : gpus) - 1};
        bench_require(sy_device_describe(on.runtime, index, &gpu.info));
        if (index <= gpus)
            on = gpu;
        if (strcmp(gpu.info.model, on.info.model) == 0)
            compare_all(&gpu);
    }
#endif
    sy_runtime_destroy(on.runtime);
    return bench_end();
}
