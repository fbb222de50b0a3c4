/* Products on a GPU, beside CuPy on resident data and the tutorial's program on the host's. */
#include "matmul.h"
#include "peers/peers.h"

#include <stdlib.h>

typedef struct gpu {
    sy_runtime *runtime;
    sy_device_info info;
    int ordinal;
    child cupy;
    bool has_cupy;
} gpu;

typedef struct call {
    operands *x;
    const gpu *on;
} call;

static double measure_cupy(void *arg) {
    const call *p = arg;
    char line[64];
    fprintf(p->on->cupy.input, "%d %s %d\n", p->on->ordinal, sy_type_name(p->x->views[2].type),
            (int)p->x->views[2].shape[0]);
    fflush(p->on->cupy.input);
    return fgets(line, sizeof line, p->on->cupy.output) ? strtod(line, NULL) : 0;
}

static void run_tutorial(void *arg) {
    const call *p = arg;
    const sy_view *views = p->x->views;
    tutorial_multiply(p->on->ordinal, views[0].data, views[1].data, views[2].data,
                      (int)views[2].shape[0]);
}

/* Wraps of device memory may change between runs, so every run pays for its packing. */
static void compare_resident(const gpu *on, sy_type type, int64_t n, bool recorded) {
    char name[64];
    snprintf(name, sizeof name, "%s %d resident%s", sy_type_name(type), (int)n,
             recorded ? " graph" : "");
    if (!bench_wants(name, on->info.name))
        return;
    operands x = operands_make(on->runtime, type, n, n, n, 32, 0);
    sy_queue *queue = sy_queue_create(on->runtime, on->info.name);
    void *data[3];
    sy_array *arrays[3];
    for (int i = 0; i < 3; i++) {
        data[i] = device_allocate(on->ordinal, (size_t)(n * n) * sy_type_size(type));
        arrays[i] =
            sy_array_wrap_with(on->runtime, &(sy_array_desc){type, SY_SHAPE(n, n), .data = data[i],
                                                             .device = on->info.name});
        sy_copy(queue, x.wraps[i], arrays[i]);
    }
    bench_require(sy_queue_wait(queue));
    entry own = entry_make(&x, arrays, on->info.name, recorded);
    bench_compare(name, on->info.name, sy_runtime_threads(on->runtime),
                  (contestant[]){{"Systole", entry_run, &own, entry_check_resident},
                                 {on->has_cupy ? "CuPy" : NULL, .arg = &(call){&x, on},
                                  .measure = measure_cupy},
                                 {0}});
    entry_free(&own);
    sy_queue_destroy(queue);
    for (int i = 0; i < 3; i++) {
        sy_array_destroy(arrays[i]);
        device_free(data[i]);
    }
    operands_free(&x);
}

static void compare_from_host(const gpu *on, int64_t n, bool recorded) {
    char name[64];
    snprintf(name, sizeof name, "i32 %d host to host%s", (int)n, recorded ? " graph" : "");
    if (!bench_wants(name, on->info.name))
        return;
    operands x = operands_make(on->runtime, SY_I32, n, n, n, 32, 0);
    entry own = entry_make(&x, NULL, on->info.name, recorded);
    bench_compare(name, on->info.name, sy_runtime_threads(on->runtime),
                  (contestant[]){{"Systole", entry_run, &own, operands_check},
                                 {"tutorial", run_tutorial, &(call){&x, on}, operands_check},
                                 {0}});
    entry_free(&own);
    operands_free(&x);
}

void compare_on_gpu(sy_runtime *runtime, int index) {
    static const int64_t resident_sizes[] = {500, 1000, 2000, 2501, 3000, 4000, 6000};
    static const int64_t table_sizes[] = {10, 100, 1000, 2000, 3000, 4000};
    gpu on = {.runtime = runtime, .ordinal = index - 1};
    bench_require(sy_device_describe(runtime, index, &on.info));
    char greeting[16];
    on.cupy = child_start((const char *[]){"python3", "bench/peers/cupy_matmul.py", NULL});
    on.has_cupy = fgets(greeting, sizeof greeting, on.cupy.output);
    for (int recorded = 0; recorded < 2; recorded++) {
        for (size_t i = 0; i < LENGTH(resident_sizes); i++)
            compare_resident(&on, SY_I32, resident_sizes[i], recorded);
        for (size_t i = 0; i < LENGTH(table_sizes); i++)
            compare_from_host(&on, table_sizes[i], recorded);
    }
    compare_f32_on_gpu(runtime, index);
    compare_resident(&on, SY_F64, 4000, false);
    child_end(&on.cupy);
}
