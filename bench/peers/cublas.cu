/* cuBLAS's products. */
#include "peers.h"

#include <cublas_v2.h>

template <typename T, typename Single, typename Batched>
static void multiply(cublasHandle_t handle, const cublas_job &job, Single single, Batched batched) {
    const T one = 1, zero = 0, *a = (T *)job.matrices[0], *b = (T *)job.matrices[1];
    T *c = (T *)job.matrices[2];
    int64_t m = job.sizes[0], n = job.sizes[1], k = job.sizes[2], batch = job.sizes[3];
    cublasOperation_t on_a = job.transposed & 1 ? CUBLAS_OP_T : CUBLAS_OP_N,
                      on_b = job.transposed & 2 ? CUBLAS_OP_T : CUBLAS_OP_N;
    int64_t a_lead = on_a == CUBLAS_OP_T ? m : k, b_lead = on_b == CUBLAS_OP_T ? k : n;
    if (batch == 1)
        single(handle, on_b, on_a, n, m, k, &one, b, b_lead, a, a_lead, &zero, c, n);
    else
        batched(handle, on_b, on_a, n, m, k, &one, b, b_lead, k * n, a, a_lead, m * k, &zero, c, n,
                m * n, batch);
}

void cublas_multiply(const cublas_job *job, int times) {
    static cublasHandle_t handle;
    if (!handle)
        cublasCreate(&handle);
    cublasSetMathMode(handle, job->in_tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
    for (int i = 0; i < times; i++)
        if (job->in_f64)
            multiply<double>(handle, *job, cublasDgemm, cublasDgemmStridedBatched);
        else
            multiply<float>(handle, *job, cublasSgemm, cublasSgemmStridedBatched);
    cudaStreamSynchronize(nullptr);
}
