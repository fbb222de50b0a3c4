/* cuBLAS's f32 product. */
#include "peers.h"

#include <cublas_v2.h>

void cublas_multiply(const float *a, const float *b, float *c, const int64_t sizes[4], bool in_tf32,
                     int times) {
    static cublasHandle_t handle;
    if (!handle)
        cublasCreate(&handle);
    const float one = 1, zero = 0;
    int64_t m = sizes[0], n = sizes[1], k = sizes[2], batch = sizes[3];
    cublasSetMathMode(handle, in_tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
    for (int i = 0; i < times; i++)
        if (batch == 1)
            cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n);
        else
            cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, k * n,
                                      a, k, m * k, &zero, c, n, m * n, batch);
    cudaStreamSynchronize(nullptr);
}
