/* f32 products on OpenCL, on resident data, beside CLBlast. */
#include "launch.h"
#include "operands.h"

static void run_clblast(void *arg) {
    (void)arg;
    clblast_multiply();
}

static void run_and_fetch(void *arg) {
    clblast_multiply();
    clblast_fetch((*(operands **)arg)->views[2].data);
}

static bool check_clblast(const contestant *self) {
    return operands_check(&(contestant){"", run_and_fetch, self->arg});
}

static void compare_product(const target *on, int n, bool is_tuned) {
    char name[64];
    snprintf(name, sizeof name, "f32 product %d%s", n, is_tuned ? ", peer tuned" : "");
    if (!bench_wants(name, on->info.name))
        return;
    operands x = operands_make(on->runtime, SY_F32, n, n, n, 32, 0);
    clblast_load(x.views[0].data, x.views[1].data, n, is_tuned);
    sy_array *arrays[3];
    for (int i = 0; i < 3; i++)
        arrays[i] = sy_array_create(on->runtime, SY_F32, SY_SHAPE(n, n));
    entry own = entry_make(&x, arrays, on->info.name, false);
    for (int i = 0; i < 2; i++)
        sy_copy(own.queue, x.wraps[i], arrays[i]);
    bench_compare(name, on->info.name, sy_runtime_threads(on->runtime),
                  (contestant[]){{"Systole", entry_run, &own, entry_check_resident},
                                 {"CLBlast", run_clblast, &(operands *){&x}, check_clblast},
                                 {0}});
    entry_free(&own);
    for (int i = 0; i < 3; i++)
        sy_array_destroy(arrays[i]);
    operands_free(&x);
}

void compare_products(const target *on) {
    static const int sizes[] = {1000, 1501, 2048, 3000, 4096};
    for (int is_tuned = 0; is_tuned <= on->info.is_gpu; is_tuned++)
        for (size_t i = 0; i < (on->info.is_gpu ? sizeof sizes / sizeof *sizes : 2); i++)
            compare_product(on, sizes[i], is_tuned);
}
