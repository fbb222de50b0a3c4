/* The classic tutorial's table: one i32 product at each of its sizes, on everything that this
 * machine has, from host memory to host memory. Every result is checked. */
#include "operands.h"

#include <stdio.h>

static const int64_t sizes[] = {10, 100, 1000, 2000, 3000, 4000};

enum {
    LARGEST_PLAIN_SIZE = 1000,
    MOST_DEVICES = 17
};

static int wrong_results;

static void plain_loop(void *arg) {
    const sy_view *views = (*(operands **)arg)->views;
    const uint32_t *a = views[0].data, *b = views[1].data;
    uint32_t *c = views[2].data;
    int64_t n = views[2].shape[0];
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++) {
            uint32_t sum = 0;
            for (int64_t k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

static void print_time(void (*run)(void *), void *arg) {
    if (operands_check(&(contestant){"", run, arg}))
        printf(" %12.4f", 1e3 * bench_time(run, arg, 0.05));
    else
        wrong_results += printf(" %12s", "WRONG") > 0;
    fflush(stdout);
}

static void print_device(operands *x, const char *device, bool names_choice) {
    entry own = entry_make(x, NULL, device, false);
    print_time(entry_run, &own);
    if (names_choice)
        printf("  %s, %s\n", sy_queue_device(own.queue), sy_queue_algorithm(own.queue));
    entry_free(&own);
}

int main(int argc, char **argv) {
    sy_runtime *alone = NULL, *runtime = NULL;
    bench_require(sy_runtime_create(&(sy_runtime_desc){.threads = 1}, &alone));
    bench_require(sy_runtime_create(NULL, &runtime));
    sy_device_info devices[MOST_DEVICES] = {0};
    int count = 0;
    for (int i = 0; i < sy_device_count(runtime); i++) {
        sy_device_info *device = &devices[count];
        bench_require(sy_device_describe(runtime, i, device));
        printf("%-9s %s (%s)\n", device->name, device->model, device->tier);
        count += i == 0 || device->is_gpu;
    }

    printf("\nn x n int32 products, in milliseconds, each one checked\n\n%5s %12s %12s %4d threads",
           "n", "plain loop", "1 thread", sy_runtime_threads(runtime));
    for (int i = 1; i < count; i++)
        printf(" %12s", devices[i].name);
    printf(" %12s  which chose\n", "auto");
    for (size_t row = 0; row < sizeof sizes / sizeof sizes[0]; row++) {
        int64_t n = sizes[row];
        operands x = operands_make(alone, SY_I32, n, n, n, 32, 0);
        printf("%5d", (int)n);
        if (n <= LARGEST_PLAIN_SIZE)
            print_time(plain_loop, &(operands *){&x});
        else
            printf(" %12s", "-");
        print_device(&x, "cpu", false);
        operands_free(&x);

        x = operands_make(runtime, SY_I32, n, n, n, 32, 0);
        for (int i = 0; i < count; i++)
            print_device(&x, devices[i].name, false);
        print_device(&x, "auto", true);
        if (n == LARGEST_PLAIN_SIZE && argc > 1) {
            entry drawn = entry_make(&x, NULL, devices[count - 1].name, true);
            bench_require(sy_graph_write_dot(drawn.graph, argv[1]));
            entry_free(&drawn);
        }
        operands_free(&x);
    }
    sy_runtime_destroy(runtime);
    sy_runtime_destroy(alone);
    return wrong_results > 0;
}
