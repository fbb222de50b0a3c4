/* The matmul benchmark: each device beside its peers, and "auto" beside the named devices. */
#include "matmul.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char COLD[] = "--cold";

typedef struct cold_run {
    const char *device;
    sy_type type;
    int64_t n;
} cold_run;

/* In a process of its own: the time from creating a queue to having one product. */
static int run_cold(char **words) {
    sy_runtime *runtime = NULL;
    bench_require(sy_runtime_create(NULL, &runtime));
    int64_t n = strtoll(words[2], NULL, 10);
    operands x = operands_make(runtime, (sy_type)strtol(words[1], NULL, 10), n, n, n, 32, 0);
    double start = bench_now();
    entry own = entry_make(&x, NULL, words[0], false);
    entry_run(&own);
    printf("%g\n", bench_now() - start);
    fflush(stdout);
    _exit(0);
}

static double measure_cold(void *arg) {
    const cold_run *run = arg;
    char type[8], n[24], line[64];
    snprintf(type, sizeof type, "%d", (int)run->type);
    snprintf(n, sizeof n, "%d", (int)run->n);
    child process =
        child_start((const char *[]){"/proc/self/exe", COLD, run->device, type, n, NULL});
    double seconds = fgets(line, sizeof line, process.output) ? strtod(line, NULL) : 0;
    child_end(&process);
    return seconds;
}

static void compare_cold(sy_runtime *runtime, sy_type type, int64_t n) {
    char name[64];
    snprintf(name, sizeof name, "%s %d cold", sy_type_name(type), (int)n);
    if (!bench_wants(name, "auto"))
        return;
    bench_compare(
        name, "auto", sy_runtime_threads(runtime),
        (contestant[]){{"auto", .arg = &(cold_run){"auto", type, n}, .measure = measure_cold},
                       {"cpu", .arg = &(cold_run){"cpu", type, n}, .measure = measure_cold},
                       {bench_cuda_devices(runtime) ? "cuda:0" : NULL,
                        .arg = &(cold_run){"cuda", type, n}, .measure = measure_cold},
                       {0}});
}

static void compare_series(sy_runtime *runtime, sy_type type, int64_t n, bool recorded) {
    char name[64];
    snprintf(name, sizeof name, "%s %d series%s", sy_type_name(type), (int)n,
             recorded ? " graph" : "");
    if (!bench_wants(name, "auto"))
        return;
    static const char *const devices[] = {"auto", "cpu", "cuda:0"};
    int count = bench_cuda_devices(runtime) ? 3 : 2;
    operands x = operands_make(runtime, type, n, n, n, 32, 0);
    entry entries[3];
    contestant contestants[4] = {{0}};
    for (int i = 0; i < count; i++) {
        entries[i] = entry_make(&x, NULL, devices[i], recorded);
        contestants[i] = (contestant){devices[i], entry_run, &entries[i], operands_check};
    }
    bench_compare(name, "auto", sy_runtime_threads(runtime), contestants);
    for (int i = 0; i < count; i++)
        entry_free(&entries[i]);
    operands_free(&x);
}

static void compare_auto(sy_runtime *runtime, sy_type type) {
    static const int64_t series_sizes[] = {10, 100, 300, 600, 1000, 2000},
                         cold_sizes[] = {100, 3000, 9000};
    for (size_t i = 0; i < LENGTH(series_sizes); i++)
        compare_series(runtime, type, series_sizes[i], false);
    compare_series(runtime, type, 1000, true);
    /* Without a GPU there is no choice for a large product to show. */
    for (size_t i = 0; i < (bench_cuda_devices(runtime) ? LENGTH(cold_sizes) : 1); i++)
        compare_cold(runtime, type, cold_sizes[i]);
}

static void sweep_auto(sy_runtime *runtime, sy_type type) {
    for (int left = bench_sweep() / 8; left > 0; left--)
        compare_series(runtime, type, bench_draw_size(8, 3000), left % 2);
}

int main(int argc, char **argv) {
    if (argc == 5 && strcmp(argv[1], COLD) == 0)
        return run_cold(argv + 2);
    bench_begin(argc, argv);
    sy_runtime *runtime = NULL;
    bench_require(sy_runtime_create(NULL, &runtime));
    (bench_sweep() ? sweep_on_cpu : compare_on_cpu)(runtime);
#ifdef BENCH_WITH_CUDA
    for (int index = 1; index <= bench_cuda_devices(runtime); index++)
        (bench_sweep() ? sweep_on_gpu : compare_on_gpu)(runtime, index);
#endif
    for (sy_type type = SY_I32; type <= SY_F32; type += SY_F32 - SY_I32)
        (bench_sweep() ? sweep_auto : compare_auto)(runtime, type);
    sy_runtime_destroy(runtime);
    return bench_end();
}
