/* The sort's benchmark: on the CPU beside vqsort, NumPy and a copy; and odd-even on every device,
 * beside the textbook loops. */
#include "peers/sort.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum {
    KEYS = 1 << 24,
    BY_VQSORT = 1,
    BY_NUMPY = 2,
    BY_COPY = 4,
    BY_SWAPS = 8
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
    sy_queue *queue;
    sy_graph *graph;
    void (*peer)(const sort_rows *job);
} problem;

static sy_runtime *runtime;
static child numpy;
static char numpy_file[4096];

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

static void submit(const problem *own) {
    sy_sort(own->queue, own->owned[0], own->owned[1], is(&own->given, "columns") ? 0 : 1,
            &(sy_sort_options){.indices = own->indices,
                               .algorithm = is(&own->given, "odd-even") ? "odd-even" : NULL});
}

static void run_ours(void *arg) {
    const problem *own = arg;
    if (!own->graph)
        submit(own);
    bench_require(own->graph ? sy_graph_run(own->graph) : sy_queue_wait(own->queue));
}

static void run_peer(void *arg) {
    const problem *own = arg;
    own->peer(&own->plain);
}

static void run_copy(void *arg) {
    const problem *own = arg;
    sy_copy(own->queue, own->owned[0], own->owned[1]);
    bench_require(sy_queue_wait(own->queue));
}

static double measure_numpy(void *arg) {
    const problem *own = arg;
    char answer[64];
    fprintf(numpy.input, "%d %d %s\n", !is(&own->given, "columns"), own->indices != NULL,
            numpy_file);
    fflush(numpy.input);
    return fgets(answer, sizeof answer, numpy.output) ? strtod(answer, NULL) : 0;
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
        submit(own);
}

static void end(problem *own) {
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

/* Each peer gets a line of its own. */
static void compare(const char *device, task given) {
    char name[96];
    snprintf(name, sizeof name, "%s %ldx%ld %s%s%s", sy_type_name(given.type), given.rows,
             given.length, given.keys, *given.way ? " " : "", given.way);
    if (!bench_wants(name, device))
        return;
    problem own = {given};
    begin(&own, device);
    contestant pair[3] = {{"Systole", run_ours, &own, check}};
    const struct {
        int flag;
        contestant entry;
        void (*peer)(const sort_rows *job);
    } peers[] = {{BY_VQSORT, {"vqsort", run_peer, &own, check}, vqsort_rows},
                 {numpy.input ? BY_NUMPY : 0, {"NumPy", NULL, &own, NULL, measure_numpy}},
                 {BY_COPY, {"a copy", run_copy, &own}},
                 {BY_SWAPS, {"bubble", run_peer, &own, check}, bubble_sort},
                 {BY_SWAPS, {"odd-even", run_peer, &own, check}, serial_odd_even}};
    for (size_t i = 0; i < LENGTH(peers); i++) {
        if (!(peers[i].flag & given.peers))
            continue;
        if (peers[i].flag == BY_NUMPY)
            bench_require(sy_npy_save(own.owned[0], numpy_file));
        own.peer = peers[i].peer;
        pair[1] = peers[i].entry;
        bench_compare(name, device, sy_runtime_threads(runtime), pair);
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

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    bench_require(sy_runtime_create(NULL, &runtime));
    snprintf(numpy_file, sizeof numpy_file, "%s.npy", argv[1]);
    child python = child_start((const char *[]){"python3", "bench/peers/numpy_sort.py", NULL});
    if (fgets((char[16]){0}, 16, python.output))
        numpy = python;
    compare_on_cpu();
    sy_device_info info;
    for (int index = 0; sy_device_describe(runtime, index, &info) == SY_OK; index++)
        for (int length = 10; length <= 10000; length *= 10) {
            compare(info.name, (task){SY_I32, 1, length, "random", "odd-even", BY_SWAPS});
            compare(info.name, (task){SY_I32, 1, length, "random", "", BY_SWAPS});
        }
    child_end(&python);
    remove(numpy_file);
    sy_runtime_destroy(runtime);
    return bench_end();
}
