/* The convolution benchmark: beside oneDNN and cuDNN, and OpenCL beside our own CUDA. */
#include "peers/conv.h"
#include "harness.h"
#include "problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum {
    SAMPLES = 300
};

/* Channels, side, filters, window, stride and groups: VGG's and ResNet's 3 x 3 layers, odd ones,
 * and the other kinds. */
static const int layers[][6] = {
    {64, 224, 64, 3, 1, 1},    {128, 112, 128, 3, 1, 1}, {256, 56, 256, 3, 1, 1},
    {512, 28, 512, 3, 1, 1},   {512, 14, 512, 3, 1, 1},  {64, 56, 64, 3, 1, 1},
    {128, 28, 128, 3, 1, 1},   {256, 14, 256, 3, 1, 1},  {512, 7, 512, 3, 1, 1},
    {3, 224, 64, 3, 1, 1},     {48, 75, 80, 3, 1, 1},    {100, 37, 150, 3, 1, 1},
    {333, 19, 217, 3, 1, 1},   {128, 56, 128, 3, 2, 1},  {64, 56, 256, 1, 1, 1},
    {1024, 14, 256, 1, 1, 1},  {48, 35, 64, 5, 1, 1},    {3, 224, 64, 7, 2, 1},
    {144, 56, 144, 3, 1, 144}, {576, 14, 576, 3, 1, 576}};

typedef struct place {
    sy_runtime *runtime;
    const char *device;
    const conv_peer *peer; /* or NULL for our own, without tensor cores, on the other device */
    const char *other_device;
    int ordinal;
    const char *only_way; /* or NULL for all */
} place;

/* A layer's data on the host, which stays mapped. */
typedef struct problem {
    conv_layer layer;
    const conv_peer *peer;
    sy_array *arrays[3];
    sy_view views[3];
    int calls; /* to a wait */
} problem;

typedef struct entry {
    const problem *given;
    bool is_plain;
    sy_array *storages[3], *arrays[3];
    sy_queue *queue;
    sy_graph *graph;
} entry;

static sy_shape shape_of(const conv_layer *layer, int array) {
    int side = conv_out_side(layer);
    return array == 0   ? SY_SHAPE(layer->images, layer->channels, layer->side, layer->side)
           : array == 1 ? SY_SHAPE(layer->filters, layer->channels / layer->groups, layer->window,
                                   layer->window)
                        : SY_SHAPE(layer->images, layer->filters, side, side);
}

/* Gives an output's error, and the root of the sum of its terms' squares. */
static double error_at(const problem *given, const sy_view *output, const int64_t at[4],
                       double *size) {
    const conv_layer *layer = &given->layer;
    int each = layer->channels / layer->groups, window = layer->window;
    int64_t first = at[1] / (layer->filters / layer->groups) * each;
    double sum = 0, squares = 0;
    for (int term = 0; term < each * window * window; term++) {
        int c = term / window / window, r = term / window % window, s = term % window;
        int64_t y = at[2] * layer->stride + r - window / 2,
                x = at[3] * layer->stride + s - window / 2;
        if (y < 0 || y >= layer->side || x < 0 || x >= layer->side)
            continue;
        double product = (double)SY_ELEMENT(float, given->views[0], at[0], first + c, y, x) *
                         SY_ELEMENT(float, given->views[1], at[1], c, r, s);
        sum += product;
        squares += product * product;
    }
    *size = sqrt(squares);
    return fabs(SY_ELEMENT(float, *output, at[0], at[1], at[2], at[3]) - sum);
}

static bool is_right(const char *name, const problem *given, const sy_view *output,
                     double tolerance) {
    bool all = true;
    double errors = 0, sizes = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        int64_t at[4];
        for (int axis = 0; axis < 4; axis++)
            at[axis] = sample ? lrand48() % output->shape[axis] : output->shape[axis] - 1;
        double size = 0, error = error_at(given, output, at, &size);
        all &= error <= tolerance * size;
        errors += error * error;
        sizes += size * size;
    }
    bench_report_error(name, sqrt(errors / sizes));
    return all;
}

static void submit(const entry *own) {
    const conv_layer *layer = &own->given->layer;
    int padding = layer->window / 2;
    sy_conv_options options = {{padding, padding},
                               {layer->stride, layer->stride},
                               .groups = layer->groups,
                               .no_tensor_cores = own->is_plain};
    for (int i = 0; i < own->given->calls; i++)
        sy_conv2d(own->queue, own->arrays[0], own->arrays[1], own->arrays[2], &options);
}

static void run_ours(void *arg) {
    const entry *own = arg;
    if (!own->graph)
        submit(own);
    bench_require(own->graph ? sy_graph_run(own->graph) : sy_queue_wait(own->queue));
}

static bool check_ours(const contestant *self) {
    const entry *own = self->arg;
    sy_view output;
    run_ours(self->arg);
    bench_require(sy_array_map(own->arrays[2], SY_READ, &output));
    bool matches = is_right(self->name, own->given, &output, 5e-5);
    sy_array_unmap(own->arrays[2]);
    return matches;
}

static double measure_ours(void *arg) {
    return bench_time(run_ours, arg, 0.02) / ((const entry *)arg)->given->calls;
}

static void run_peer(void *arg) {
    const problem *given = arg;
    given->peer->run(given->calls);
}

/* Neither TF32 nor cuDNN's fastest 5 x 5 is very accurate. */
static bool check_peer(const contestant *self) {
    const problem *given = self->arg;
    run_peer(self->arg);
    given->peer->read(given->views[2].data);
    return is_right(self->name, given, &given->views[2], 0.1);
}

static double measure_peer(void *arg) {
    return bench_time(run_peer, arg, 0.02) / ((const problem *)arg)->calls;
}

static void entry_begin(sy_runtime *runtime, const char *device, const char *way, entry *own) {
    sy_queue *host = sy_queue_create(runtime, "cpu");
    for (int i = 0; i < 3; i++) {
        sy_shape shape = shape_of(&own->given->layer, i);
        const int64_t *n = shape.extent;
        bool is_nhwc = i != 1 && strstr(way, "NHWC");
        own->storages[i] =
            sy_array_create(runtime, SY_F32, is_nhwc ? SY_SHAPE(n[0], n[2], n[3], n[1]) : shape);
        own->arrays[i] =
            sy_array_permute(own->storages[i], is_nhwc ? (int[]){0, 3, 1, 2} : (int[]){0, 1, 2, 3});
        if (i < 2)
            sy_copy(host, own->given->arrays[i], own->arrays[i]);
    }
    bench_require(sy_queue_wait(host));
    sy_queue_destroy(host);
    own->graph = strstr(way, "graph") ? sy_graph_create(runtime, "layer") : NULL;
    own->queue = own->graph ? sy_graph_queue(own->graph, device) : sy_queue_create(runtime, device);
    if (own->graph)
        submit(own);
}

static void entry_end(entry *own) {
    sy_queue_destroy(own->queue);
    sy_graph_destroy(own->graph);
    for (int i = 0; i < 3; i++) {
        sy_array_destroy(own->arrays[i]);
        sy_array_destroy(own->storages[i]);
    }
}

static void compare(const place *on, const int n[6], int images, const char *way) {
    char name[64];
    snprintf(name, sizeof name, "n%d %d>%d @%d %dx%d%s%s%s", images, n[0], n[2], n[1], n[3], n[3],
             n[4] > 1 ? "/2" : "", n[5] > 1 ? " depthwise" : "", way);
    if (!bench_wants(name, on->device))
        return;
    problem given = {{images, n[0], n[1], n[2], n[3], n[4], n[5]},
                     on->peer,
                     .calls = strcmp(on->device, "cpu") == 0 ? 1
                              : images > 1                   ? 4
                                                             : 20};
    for (int i = 0; i < 3; i++) {
        given.arrays[i] = sy_array_create(on->runtime, SY_F32, shape_of(&given.layer, i));
        bench_require(sy_array_map(given.arrays[i], SY_WRITE, &given.views[i]));
        const sy_view *all = &given.views[i];
        sy_view rows = {all->data,
                        SY_F32,
                        2,
                        {all->shape[0] * all->shape[1], all->strides[1]},
                        {all->strides[1], 1}};
        problem_randomise(on->runtime, &rows, 32, (uint64_t)i + 1);
        sy_array_unmap(given.arrays[i]);
    }
    entry ours = {&given}, other = {&given, true};
    entry_begin(on->runtime, on->device, way, &ours);
    for (int i = 0; i < 3; i++)
        bench_require(sy_array_map(given.arrays[i], i < 2 ? SY_READ : SY_WRITE, &given.views[i]));
    contestant rival = {"our CUDA", NULL, &other, check_ours, measure_ours};
    if (on->peer) {
        on->peer->begin(&given.layer, given.views[0].data, given.views[1].data, on->ordinal);
        rival = (contestant){on->peer->name, NULL, &given, check_peer, measure_peer};
    } else {
        entry_begin(on->runtime, on->other_device, way, &other);
    }
    bench_compare(name, on->device, sy_runtime_threads(on->runtime),
                  (contestant[]){{"Systole", NULL, &ours, check_ours, measure_ours}, rival, {0}});
    if (on->peer)
        on->peer->end();
    entry_end(&other);
    entry_end(&ours);
    for (int i = 0; i < 3; i++)
        sy_array_destroy(given.arrays[i]);
}

static const char *const ways[] = {"", " NHWC", " graph"};

static void sweep(const place *on, int batch) {
    for (int left = bench_sweep(); left > 0; left--) {
        int channels = bench_draw_size(3, 512), filters = bench_draw_size(8, 512);
        int side = bench_draw_size(7, 4096 / (int64_t)sqrt(8 * fmax(channels, filters)));
        int window = (int[]){1, 3, 3, 3, 5}[bench_draw_below(5)], stride = 1 + !bench_draw_below(4);
        int groups = window == 1 || bench_draw_below(6) ? 1 : channels;
        compare(on, (int[]){channels, side, groups > 1 ? groups : filters, window, stride, groups},
                bench_draw_size(1, batch), on->only_way ? on->only_way : ways[left % 3]);
    }
}

static void compare_listed(const place *on, int batch) {
    for (size_t way = 0; way < (on->only_way ? 1 : LENGTH(ways)); way++)
        for (int images = 1; images <= batch; images += batch - 1)
            for (size_t i = 0; i < LENGTH(layers); i++)
                compare(on, layers[i], images, on->only_way ? on->only_way : ways[way]);
}

static void compare_all(const place *on, int batch) {
    (bench_sweep() ? sweep : compare_listed)(on, batch);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    sy_runtime *runtime = NULL;
    bench_require(sy_runtime_create(NULL, &runtime));
    compare_all(&(place){runtime, "cpu", &onednn_conv}, 8);

    /* An OpenCL device has a peer only if it is also the last CUDA device. */
    int gpus = bench_cuda_devices(runtime);
    sy_device_info cuda = {0}, info;
    for (int index = 1; gpus > 0 && sy_device_describe(runtime, index, &info) == SY_OK; index++) {
        if (index <= gpus)
            cuda = info;
#ifdef BENCH_WITH_CUDA
        if (index <= gpus) {
            compare_all(&(place){runtime, info.name, &cudnn_conv, .ordinal = index - 1}, 32);
            compare_all(
                &(place){runtime, info.name, &cudnn_tf32_conv, .ordinal = index - 1, " tf32"}, 32);
        }
#endif
        if (index > gpus && strcmp(info.model, cuda.model) == 0)
            compare_all(&(place){runtime, info.name, .other_device = cuda.name, .only_way = ""},
                        32);
    }
    sy_runtime_destroy(runtime);
    return bench_end();
}
