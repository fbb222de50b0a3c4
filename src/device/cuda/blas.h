/* cuBLAS, loaded on first use. A device has one handle, which one thread at a time uses. */
#ifndef SY_DEVICE_CUDA_BLAS_H
#define SY_DEVICE_CUDA_BLAS_H

#include "device/cuda/driver.h"

/* c = alpha op(a) op(b) + beta c, column-major, in the terms of cublasXgemmStridedBatched. */
typedef struct sy_blas_gemm {
    bool doubles, in_tf32;
    int64_t m, n, k, batch;
    double alpha, beta;
    struct sy_blas_matrix {
        char *data;
        bool transposed;
        int64_t lead, stride;
    } a, b, c;
    char *workspace;
    size_t workspace_bytes;
} sy_blas_gemm;

sy_status sy_blas_start(sy_device *device);
void sy_blas_stop(sy_device *device);
sy_status sy_blas_run(sy_device *device, void *stream, const sy_blas_gemm *gemm);

static inline bool sy_blas_is_started(const sy_device *device) {
    return atomic_load(&device->started) && atomic_load(&sy_cuda_of(device)->blas);
}

#endif
