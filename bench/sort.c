/* The sort's benchmark: on the CPU beside vqsort, NumPy and a copy; on CUDA beside CUB, PyTorch and
 * a fixed network; OpenCL beside our own CUDA; and odd-even beside the textbook loops. */
#include "peers/sort.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum {
    KEYS = 1 << 24,
    GPU_KEYS = 1 << 26,
    BY_VQSORT = 1,
    BY_NUMPY = 2,
    BY_COPY = 4,
    BY_SWAPS = 8,
    BY_CUB = 16,
    BY_TORCH = 32,
    BY_NETWORK = 64,
    BY_LAUNCHES = 128,
    BY_OUR_CUDA = 256
};

typedef struct task {
    sy_type type;
    int64_t rows, length;
    const char *keys; /* random, sorted, reversed, few or near */
    const char *way;  /* any of indices, columns, graph and odd-even */
    int peers;
} task;

typedef struct problem {
    task given;
    sort_rows plain;
    char *expected;
    size_t bytes;
    sy_array *wraps[2], *owned[2], *indices;
    sy_queue *queue, *cuda;
    sy_graph *graph;
    const struct peer *peer;
} problem;

/* It has a sort of plain rows, or a run of the problem, or a library in Python. */
typedef struct peer {
    int flag;
    const char *name;
    void (*sort)(const sort_rows *job);
    void (*run)(void *arg);
    const char *library; /* Python's */
    child python;
} peer;

static sy_runtime *runtime;
static char keys_file[4096];

static bool is(const task *given, const char *way) {
    return strstr(given->way, way);
}

static int64_t key_at(const char *order, int64_t i) {
    return strcmp(order, "random") == 0     ? mrand48()
           : strcmp(order, "sorted") == 0   ? i
           : strcmp(order, "reversed") == 0 ? -i
           : strcmp(order, "few") == 0      ? lrand48() % 8
                                            : i + lrand48() % 9;
}

static void make_keys(const task *given, char *keys) {
    for (int64_t row = 0, at = 0; row < given->rows; row++)
        for (int64_t i = 0; i < given->length; i++, at++) {
            int64_t key = key_at(given->keys, i);
            if (given->type == SY_I32)
                ((int32_t *)keys)[at] = (int32_t)key;
            else if (given->type == SY_F32)
                ((float *)keys)[at] = (float)key;
            else if (given->type == SY_I64)
                ((int64_t *)keys)[at] = key * 1000003;
            else
                ((double *)keys)[at] = (double)key;
        }
}

static void submit(const problem *own, sy_queue *queue) {
    sy_sort(queue, own->owned[0], own->owned[1], is(&own->given, "columns") ? 0 : 1,
            &(sy_sort_options){.indices = own->indices,
                               .algorithm = is(&own->given, "odd-even") ? "odd-even" : NULL});
}

static void run_ours(void *arg) {
    const problem *own = arg;
    if (!own->graph)
        submit(own, own->queue);
    bench_require(own->graph ? sy_graph_run(own->graph) : sy_queue_wait(own->queue));
}

static void run_peer(void *arg) {
    const problem *own = arg;
    own->peer->sort(&own->plain);
}

static void run_our_cuda(void *arg) {
    const problem *own = arg;
    submit(own, own->cuda);
    bench_require(sy_queue_wait(own->cuda));
}

static void run_copy(void *arg) {
    const problem *own = arg;
    sy_copy(own->queue, own->owned[0], own->owned[1]);
    bench_require(sy_queue_wait(own->queue));
}

static double measure_python(void *arg) {
    const problem *own = arg;
    const child *python = &own->peer->python;
    char answer[64];
    fprintf(python->input, "%d %d %s\n", !is(&own->given, "columns"), own->indices != NULL,
            keys_file);
    fflush(python->input);
    return fgets(answer, sizeof answer, python->output) ? strtod(answer, NULL) : 0;
}

static void copy_on_host(const sy_array *from, sy_array *to) {
    sy_queue *host = sy_queue_create(runtime, "cpu");
    sy_copy(host, from, to);
    bench_require(sy_queue_wait(host));
    sy_queue_destroy(host);
}

static bool check(const contestant *self) {
    const problem *own = self->arg;
    memset(own->plain.to, 0, own->bytes);
    self->run(self->arg);
    if (self->run == run_ours)
        copy_on_host(own->owned[1], own->wraps[1]);
#ifdef BENCH_WITH_CUDA
    else if (own->peer->flag >= BY_CUB)
        gpu_sort_read(&own->plain);
#endif
    return memcmp(own->plain.to, own->expected, own->bytes) == 0;
}

static void begin(problem *own, const char *device) {
    const task *given = &own->given;
    own->bytes = (size_t)(given->rows * given->length) * sy_type_size(given->type);
    char *keys[2] = {aligned_alloc(64, own->bytes + 64), aligned_alloc(64, own->bytes + 64)};
    if (!(own->expected = malloc(own->bytes)) || !keys[0] || !keys[1])
        abort();
    make_keys(given, keys[0]);
    own->plain =
        (sort_rows){sy_type_name(given->type),  keys[0], own->expected, given->rows, given->length,
                    sy_runtime_threads(runtime)};
    vqsort_rows(&own->plain);
    own->plain.to = keys[1];

    bool in_columns = is(given, "columns");
    sy_shape shape =
        in_columns ? SY_SHAPE(given->length, given->rows) : SY_SHAPE(given->rows, given->length);
    for (int i = 0; i < 2; i++) {
        own->wraps[i] = sy_array_wrap_with(
            runtime,
            &(sy_array_desc){given->type, shape, in_columns ? (int64_t[]){1, given->length} : NULL,
                             .data = keys[i]});
        own->owned[i] = sy_array_create(runtime, given->type, shape);
    }
    copy_on_host(own->wraps[0], own->owned[0]);
    own->indices = is(given, "indices") ? sy_array_create(runtime, SY_I64, shape) : NULL;
    own->graph = is(given, "graph") ? sy_graph_create(runtime, "sort") : NULL;
    own->queue = own->graph ? sy_graph_queue(own->graph, device) : sy_queue_create(runtime, device);
    if (own->graph)
        submit(own, own->queue);
    own->cuda = given->peers & BY_OUR_CUDA ? sy_queue_create(runtime, "cuda") : NULL;
#ifdef BENCH_WITH_CUDA
    if (given->peers & (BY_CUB | BY_LAUNCHES))
        gpu_sort_begin(&own->plain, 0, own->indices);
#endif
}

static void end(problem *own) {
#ifdef BENCH_WITH_CUDA
    if (own->given.peers & (BY_CUB | BY_LAUNCHES))
        gpu_sort_end();
#endif
    sy_queue_destroy(own->cuda);
    sy_queue_destroy(own->queue);
    sy_graph_destroy(own->graph);
    sy_array_destroy(own->indices);
    for (int i = 0; i < 2; i++) {
        sy_array_destroy(own->wraps[i]);
        sy_array_destroy(own->owned[i]);
    }
    free((void *)own->plain.from);
    free(own->plain.to);
    free(own->expected);
}

static peer peers[] = {{BY_VQSORT, "vqsort", vqsort_rows},
                       {BY_NUMPY, "NumPy", .library = "numpy"},
                       {BY_COPY, "a copy", .run = run_copy},
                       {BY_SWAPS, "bubble", bubble_sort},
                       {BY_SWAPS, "odd-even", serial_odd_even},
#ifdef BENCH_WITH_CUDA
                       {BY_CUB, "CUB", cub_sort},
                       {BY_TORCH, "PyTorch", .library = "torch"},
                       {BY_NETWORK, "network", fixed_network},
                       {BY_LAUNCHES, "launches", launch_each_phase},
#endif
                       {BY_OUR_CUDA, "our CUDA", .run = run_our_cuda}};

/* Starts a peer's Python when it is first needed. One that lacks the library is left out. */
static bool is_available(peer *own) {
    if (own->library && !own->python.input) {
        own->python = child_start(
            (const char *[]){"python3", "bench/peers/python_sort.py", own->library, NULL});
        own->flag = fgets((char[16]){0}, 16, own->python.output) ? own->flag : 0;
    }
    return own->flag;
}

/* Each peer gets a line of its own. */
static void compare(const char *device, task given) {
    char name[96];
    snprintf(name, sizeof name, "%s %ldx%ld %s%s%s", sy_type_name(given.type), given.rows,
             given.length, given.keys, *given.way ? " " : "", given.way);
    if (!bench_wants(name, device))
        return;
    problem own = {given};
    begin(&own, device);
    for (peer *each = peers; each < peers + LENGTH(peers); each++) {
        if (!(each->flag & given.peers) || !is_available(each))
            continue;
        if (each->library)
            bench_require(sy_npy_save(own.owned[0], keys_file));
        own.peer = each;
        bench_compare(
            name, device, sy_runtime_threads(runtime),
            (contestant[]){{"Systole", run_ours, &own, check},
                           {each->name, each->sort ? run_peer : each->run, &own,
                            each->sort ? check : NULL, each->library ? measure_python : NULL},
                           {0}});
    }
    end(&own);
}

static void compare_on_cpu(void) {
    static const int lengths[] = {8,   9,   16,   25,   32,   64,   100,
                                  256, 300, 1000, 1024, 1500, 5000, 70000};
    static const int some_lengths[] = {9, 32, 256, 1000, 5000, KEYS};
    static const char *const orders[] = {"sorted", "reversed", "few", "near"};
    static const sy_type types[] = {SY_F32, SY_I64, SY_F64};
    for (size_t i = 0; i < LENGTH(lengths); i++)
        compare("cpu", (task){SY_I32, KEYS / lengths[i], lengths[i], "random", "",
                              BY_VQSORT | BY_NUMPY | (lengths[i] <= 32 ? BY_COPY : 0)});
    for (int64_t length = 64; length <= KEYS; length *= 8)
        compare("cpu", (task){SY_I32, 1, length, "random", "", BY_VQSORT});
    for (size_t i = 0; i < LENGTH(some_lengths); i++) {
        int64_t length = some_lengths[i], rows = KEYS / length, fewer = rows / 8 + (rows == 1);
        for (size_t j = 0; j < LENGTH(orders); j++)
            compare("cpu", (task){SY_I32, rows, length, orders[j], "", BY_VQSORT});
        for (size_t j = 0; j < LENGTH(types); j++)
            compare("cpu", (task){types[j], rows, length, "random", "", BY_VQSORT});
        compare("cpu", (task){SY_I32, rows / 256 + 1, length, "random", "graph", BY_VQSORT});
        compare("cpu", (task){SY_F32, fewer, length, "random", "indices", BY_NUMPY});
        if (rows > 1)
            compare("cpu", (task){SY_F32, rows, length, "random", "columns", BY_NUMPY});
    }
}

static void compare_on_gpu(const char *device, bool is_cuda) {
    static const int lengths[] = {8, 9, 16, 25, 32, 64, 100, 256, 300, 1000, 1024, 5000, 70000};
    static const char *const orders[] = {"sorted", "reversed", "few"};
    int for_rows = is_cuda ? BY_CUB | BY_TORCH : BY_OUR_CUDA,
        for_one = is_cuda ? BY_CUB : BY_OUR_CUDA;
    for (size_t i = 0; i < LENGTH(lengths); i++) {
        int length = lengths[i], rows = GPU_KEYS / length;
        bool is_fixed = is_cuda && (length == 32 || length == 256 || length == 1024);
        compare(device,
                (task){SY_I32, rows, length, "random", "", for_rows | is_fixed * BY_NETWORK});
        compare(device, (task){SY_F32, rows / 4, length, "random", "indices", for_rows});
        if (is_cuda && (length == 25 || length == 256)) {
            compare(device, (task){SY_F32, rows, length, "random", "", for_rows});
            compare(device, (task){SY_F32, rows / 4, length, "random", "columns", BY_TORCH});
            compare(device, (task){SY_F64, rows / 4, length, "random", "", BY_TORCH});
            compare(device, (task){SY_I32, 1000, length, "random", "graph", for_rows});
            for (size_t j = 0; j < LENGTH(orders); j++)
                compare(device, (task){SY_I32, rows, length, orders[j], "", BY_CUB});
        }
    }
    for (int length = 1 << 11; length <= GPU_KEYS; length *= 8) {
        compare(device, (task){SY_I32, 1, length, "random", "", for_one});
        compare(device, (task){SY_F32, 1, length, "random", "", for_one});
    }
    compare(device, (task){SY_I32, 1, 5000001, "random", "graph", for_one});
    compare(device, (task){SY_F32, 1, KEYS, "random", "indices", for_one});
    compare(device, (task){SY_I32, 1, KEYS, "near", "odd-even", for_one});
}

static void compare_listed(const char *device, bool is_cuda) {
    if (strcmp(device, "cpu") == 0)
        compare_on_cpu();
    else
        compare_on_gpu(device, is_cuda);
    for (int length = 10; length <= 10000; length *= 10) {
        compare(device,
                (task){SY_I32, 1, length, "random", "odd-even", BY_SWAPS | is_cuda * BY_LAUNCHES});
        compare(device, (task){SY_I32, 1, length, "random", "", BY_SWAPS});
    }
}

/* CUB's peer takes only 32-bit keys. */
static void sweep(const char *device, bool is_cuda) {
    static const sy_type types[] = {SY_I32, SY_F32, SY_I64, SY_F64};
    static const char *const orders[] = {"random",   "random", "random", "sorted",
                                         "reversed", "few",    "near"};
    int rival = is_cuda ? BY_CUB : strcmp(device, "cpu") == 0 ? BY_VQSORT : BY_OUR_CUDA;
    for (int left = bench_sweep(); left > 0; left--) {
        sy_type type = types[bench_draw_below(is_cuda ? 2 : 4)];
        int length = bench_draw_size(2, KEYS / 4), rows = bench_draw_size(1, KEYS / 2 / length);
        compare(device, (task){type, rows, length, orders[bench_draw_below(LENGTH(orders))],
                               left % 2              ? "graph"
                               : is_cuda && left % 4 ? "indices"
                                                     : "",
                               rival});
    }
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    bench_require(sy_runtime_create(NULL, &runtime));
    snprintf(keys_file, sizeof keys_file, "%s.npy", argv[1]);
    int gpus = bench_cuda_devices(runtime);
    sy_device_info info, cuda = {0};
    for (int index = 0; sy_device_describe(runtime, index, &info) == SY_OK; index++) {
        bool is_cuda = index == 1 && gpus > 0;
        cuda = is_cuda ? info : cuda;
        if (index == 0 || is_cuda ||
            (gpus > 0 && index > gpus && strcmp(info.model, cuda.model) == 0))
            (bench_sweep() ? sweep : compare_listed)(info.name, is_cuda);
    }
    for (peer *each = peers; each < peers + LENGTH(peers); each++)
        if (each->python.input)
            child_end(&each->python);
    remove(keys_file);
    sy_runtime_destroy(runtime);
    return bench_end();
}
