/* The harness. */
#include "support.h"

#include <ftw.h>
#include <math.h>
#include <unistd.h>

enum {
    EXIT_SKIPPED = 77,
    MOST_KEPT = 1 << 16
};

sy_runtime *runtime;
sy_queue *queue;
bool on_gpu, on_cuda, on_fake_gpu, on_emulated_gpu;
char device_name[16];

static struct {
    void (*destroy)(void *);
    void *object;
} kept[MOST_KEPT];
static size_t kept_count;
static uint64_t seed;
static char folder[64];
static sy_runtime *anchor; /* keeps the GPU's context from being made again for each case */

void give_up(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

static void skip_program(const char *reason) {
    printf("skipped: %s\n", reason);
    exit(EXIT_SKIPPED);
}

static void end_program(void) {
    sy_runtime_destroy(anchor);
}

void begin_program(const char *filter) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (filter)
        cmocka_set_test_filter(filter);
    setenv("SYSTOLE_DEVICE", "cpu", false);
    const char *device = getenv("SYSTOLE_DEVICE");
    on_gpu = device && strcmp(device, "cpu") != 0;
    on_cuda = on_gpu && strcmp(device, "cuda") == 0;
    snprintf(device_name, sizeof device_name, "%s%s", on_gpu ? device : "cpu", on_gpu ? ":0" : "");
    if (sy_runtime_create(&(sy_runtime_desc){.threads = 1}, &anchor) != SY_OK)
        abort();
    atexit(end_program);
    runtime = anchor;
    queue = sy_queue_create(runtime, NULL);
    if (!queue)
        skip_program(sy_last_error());
    sy_queue_destroy(queue);

    sy_device_info info = device_info();
    const char *tier = getenv(on_gpu ? "SYSTOLE_GPU_TIER" : "SYSTOLE_CPU_TIER");
    if (tier && strcmp(tier, info.tier) != 0)
        skip_program("the device lacks this tier");
    on_fake_gpu = strncmp(info.model, "Fake", 4) == 0;
    on_emulated_gpu = on_fake_gpu || (on_gpu && !info.is_gpu);
    runtime = NULL;
    queue = NULL;
}

static void *hold(void (*destroy)(void *), void *object) {
    REQUIRE(object, "%s", sy_last_error());
    REQUIRE(kept_count < MOST_KEPT, "too many objects are kept");
    kept[kept_count].destroy = destroy;
    return kept[kept_count++].object = object;
}

static void destroy_array(void *array) {
    sy_array_destroy(array);
}

static void destroy_graph(void *graph) {
    sy_graph_destroy(graph);
}

static void destroy_queue(void *other) {
    sy_queue_destroy(other);
}

void *memory(size_t bytes) {
    return hold(free, calloc(1, bytes + 1));
}

sy_array *keep(sy_array *array) {
    return hold(destroy_array, array);
}

sy_graph *new_graph(const char *name) {
    return hold(destroy_graph, sy_graph_create(runtime, name));
}

sy_queue *new_queue(const char *device) {
    return hold(destroy_queue, sy_queue_create(runtime, device));
}

void clean_up(void) {
    while (kept_count > 0) {
        kept_count--;
        kept[kept_count].destroy(kept[kept_count].object);
    }
}

static void stop(void) {
    clean_up();
    sy_queue_destroy(queue);
    sy_runtime_destroy(runtime);
    queue = NULL;
    runtime = NULL;
}

void restart(const sy_runtime_desc *desc) {
    stop();
    OK(sy_runtime_create(desc, &runtime));
    queue = sy_queue_create(runtime, NULL);
    REQUIRE(queue, "%s", sy_last_error());
}

int begin_case(void **state) {
    (void)state;
    const char *given = getenv("TEST_SEED");
    seed = given ? strtoull(given, NULL, 10) : 1;
    restart(&(sy_runtime_desc){.threads = 4});
    return 0;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int end_case(void **state) {
    (void)state;
    stop();
    if (folder[0])
        nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    folder[0] = '\0';
    return 0;
}

int peek(sy_array *array, int64_t i, int64_t j) {
    sy_view view;
    OK(sy_array_map(array, SY_READ, &view));
    int value = SY_ELEMENT(int, view, i, j);
    sy_array_unmap(array);
    return value;
}

sy_device_info device_info(void) {
    sy_device_info info;
    int index = 0;
    do
        OK(sy_device_describe(runtime, index++, &info));
    while (strcmp(info.name, device_name) != 0);
    return info;
}

void compile_for_cuda(sy_kernel *const *kernels) {
    for (; *kernels; kernels++) {
        sy_status status = sy_kernel_check(*kernels, "cuda");
        if (status == SY_UNAVAILABLE)
            skip();
        OK(status);
    }
}

uint64_t random_bits(void) {
    uint64_t bits = seed += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    bits = (bits ^ bits >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return bits ^ bits >> 32;
}

int64_t random_in(int64_t least, int64_t most) {
    return least + (int64_t)(random_bits() % (uint64_t)(most - least + 1));
}

float random_normal(void) {
    double radius = sqrt(-2 * log((double)random_in(1, 1 << 30) / (1 << 30)));
    return (float)(radius * cos((double)random_in(0, 1 << 20)));
}

bool one_in(int count) {
    return random_in(1, count) == 1;
}

const char *temporary_path(const char *name) {
    if (!folder[0]) {
        snprintf(folder, sizeof folder, "%s/systole-XXXXXX", P_tmpdir);
        assert_non_null(mkdtemp(folder));
    }
    char *path = NULL;
    assert_true(asprintf(&path, "%s/%s", folder, name) > 0);
    return hold(free, path);
}

char *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file, "cannot open %s", path);
    fseek(file, 0, SEEK_END);
    size_t bytes = (size_t)ftell(file);
    rewind(file);
    char *text = memory(bytes);
    assert_int_equal(fread(text, 1, bytes, file), bytes);
    fclose(file);
    return text;
}

const char *drawing_of(sy_graph *graph) {
    const char *path = temporary_path("graph.dot");
    OK(sy_graph_write_dot(graph, path));
    return read_file(path);
}

int count_of(const char *text, const char *part) {
    int count = 0;
    size_t length = strlen(part);
    for (; *text; text++)
        count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

bool await_count(atomic_int *counter, int value) {
    for (int naps = 0; naps < 200000 && atomic_load(counter) < value; naps++)
        usleep(100);
    return atomic_load(counter) >= value;
}

sy_status count_task(sy_context *context, void *counter) {
    (void)context;
    atomic_fetch_add((atomic_int *)counter, 1);
    return SY_OK;
}

sy_status fail_if(sy_context *context, void *flag) {
    return *(bool *)flag ? sy_task_fail(context, "no frame %d", 7) : SY_OK;
}
