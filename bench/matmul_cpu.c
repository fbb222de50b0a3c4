/* Products on the CPU, beside Eigen, OpenBLAS and oneDNN. */
#include "matmul.h"
#include "peers/peers.h"

#include <cblas.h>
#include <oneapi/dnnl/dnnl.h>
#include <stdio.h>

const char *const turn_names[4] = {"", " aT", " bT", " aT bT"};

typedef struct shape {
    int64_t m, n, k;
    int transposed;
} shape;

/* What a peer is called with, worked out beforehand so that only the call is timed. */
typedef struct call {
    operands *x;
    int m, n, k, a_lead, b_lead;
    bool a_turned, b_turned;
    void *a, *b, *c;
} call;

static void run_eigen(void *arg) {
    const call *p = arg;
    eigen_multiply(p->a, p->b, p->c, p->n);
}

static void run_openblas_f32(void *arg) {
    const call *p = arg;
    cblas_sgemm(CblasRowMajor, p->a_turned ? CblasTrans : CblasNoTrans,
                p->b_turned ? CblasTrans : CblasNoTrans, p->m, p->n, p->k, 1, p->a, p->a_lead, p->b,
                p->b_lead, 0, p->c, p->n);
}

static void run_openblas_f64(void *arg) {
    const call *p = arg;
    cblas_dgemm(CblasRowMajor, p->a_turned ? CblasTrans : CblasNoTrans,
                p->b_turned ? CblasTrans : CblasNoTrans, p->m, p->n, p->k, 1, p->a, p->a_lead, p->b,
                p->b_lead, 0, p->c, p->n);
}

static void run_onednn(void *arg) {
    const call *p = arg;
    dnnl_sgemm(p->a_turned ? 'T' : 'N', p->b_turned ? 'T' : 'N', p->m, p->n, p->k, 1, p->a,
               p->a_lead, p->b, p->b_lead, 0, p->c, p->n);
}

static void compare(sy_runtime *runtime, sy_type type, int bits, shape s, bool recorded) {
    char name[64];
    snprintf(name, sizeof name, "%s %dx%dx%d%s%s%s", sy_type_name(type), (int)s.m, (int)s.n,
             (int)s.k, turn_names[s.transposed], bits == 16 ? " 16-bit" : "",
             recorded ? " graph" : "");
    if (!bench_wants(name, "cpu"))
        return;
    operands x = operands_make(runtime, type, s.m, s.n, s.k, bits, s.transposed);
    bool a_turned = s.transposed & 1, b_turned = s.transposed & 2;
    call peer = {&x,
                 (int)s.m,
                 (int)s.n,
                 (int)s.k,
                 (int)(a_turned ? s.m : s.k),
                 (int)(b_turned ? s.k : s.n),
                 a_turned,
                 b_turned,
                 x.views[0].data,
                 x.views[1].data,
                 x.views[2].data};
    entry own = entry_make(&x, NULL, "cpu", recorded);
    contestant contestants[4] = {
        {"Systole", entry_run, &own, operands_check},
        {"OpenBLAS", type == SY_F32 ? run_openblas_f32 : run_openblas_f64, &peer, operands_check}};
    if (type == SY_I32)
        contestants[1] = (contestant){"Eigen", run_eigen, &peer, operands_check};
    if (type == SY_F32)
        contestants[2] = (contestant){"oneDNN", run_onednn, &peer, operands_check};
    bench_compare(name, "cpu", sy_runtime_threads(runtime), contestants);
    entry_free(&own);
    operands_free(&x);
}

/* Eigen's peer takes only squares in rows. */
void sweep_on_cpu(sy_runtime *runtime) {
    for (int left = bench_sweep(); left > 0; left--) {
        sy_type type = (sy_type[]){SY_F32, SY_F32, SY_F64, SY_F64, SY_I32}[bench_draw_below(5)];
        int m = bench_draw_size(2, 3000), n = bench_draw_size(2, 3000),
            k = bench_draw_size(2, 3000);
        int transposed = bench_draw_below(4);
        compare(runtime, type, 32, type == SY_I32 ? (shape){n, n, n} : (shape){m, n, k, transposed},
                left % 2);
    }
}

void compare_on_cpu(sy_runtime *runtime) {
    static const int64_t integer_sizes[] = {100, 173, 300, 500, 1000, 2000, 4000};
    static const int64_t real_sizes[] = {10,  16,  23,  32,  50,  64,   77,   100,  128,
                                         200, 333, 512, 750, 999, 1000, 2000, 2048, 4000};
    static const shape others[] = {{1237, 1531, 1009},    {4000, 4000, 64},     {4000, 64, 4000},
                                   {64, 4000, 4000},      {4000, 8, 4000},      {8, 4000, 4000},
                                   {4000, 1, 4000},       {1, 4000, 4000},      {64, 64, 100000},
                                   {1500, 1500, 1500, 1}, {1500, 1500, 1500, 2}};
    for (int bits = 32; bits >= 16; bits -= 16)
        for (size_t i = 0; i < LENGTH(integer_sizes); i++)
            compare(runtime, SY_I32, bits,
                    (shape){integer_sizes[i], integer_sizes[i], integer_sizes[i]}, false);
    for (sy_type type = SY_F32; type <= SY_F64; type++) {
        for (size_t i = 0; i < LENGTH(real_sizes); i++)
            compare(runtime, type, 0, (shape){real_sizes[i], real_sizes[i], real_sizes[i]}, false);
        for (size_t i = 0; i < LENGTH(others); i++)
            compare(runtime, type, 0, others[i], false);
    }
    for (int64_t n = 10; n <= 1000; n *= 10)
        compare(runtime, SY_F32, 0, (shape){n, n, n}, true);
}
