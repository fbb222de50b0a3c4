/* The fake cuBLAS: it checks a product's arguments as the real one does, and runs the plain
 * kernel. */
#include "fake.h"

#include "ops/matmul/cuda/kernels.h"

#include <cublas_v2.h>
#include <stdlib.h>

struct cublasContext {
    CUstream stream;
    bool has_workspace;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    *handle = calloc(1, sizeof **handle);
    return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_INVALID_VALUE ? "an invalid value" : "a fake error";
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    *handle = (struct cublasContext){streamId, false};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
    handle->has_workspace =
        workspace && workspaceSizeInBytes > 0 && (uintptr_t)workspace % 256 == 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    (void)handle, (void)mode;
    return CUBLAS_STATUS_SUCCESS;
}

static sy_matrix matrix_of(const void *data, cublasOperation_t turn, int64_t lead, int64_t stride,
                           int64_t size) {
    sy_matrix matrix = {(char *)data, stride * size, size, lead * size};
    return turn == CUBLAS_OP_N ? matrix : sy_matrix_transposed(matrix);
}

#define DEFINE_GEMM(name, type, tag, field)                                                        \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, \
                        int64_t m, int64_t n, int64_t k, const type *alpha, const type *A,         \
                        int64_t lda, long long strideA, const type *B, int64_t ldb,                \
                        long long strideB, const type *beta, __typeof__(type) *C, int64_t ldc,     \
                        long long strideC, int64_t batchCount) {                                   \
        if (!handle->has_workspace || lda < (transa == CUBLAS_OP_N ? m : k) ||                     \
            ldb < (transb == CUBLAS_OP_N ? k : n) || ldc < m)                                      \
            return CUBLAS_STATUS_INVALID_VALUE;                                                    \
        sy_direct_arguments job = {{tag,                                                           \
                                    sizeof *C,                                                     \
                                    batchCount,                                                    \
                                    m,                                                             \
                                    n,                                                             \
                                    k,                                                             \
                                    matrix_of(A, transa, lda, strideA, sizeof *C),                 \
                                    matrix_of(B, transb, ldb, strideB, sizeof *C),                 \
                                    matrix_of(C, CUBLAS_OP_N, ldc, strideC, sizeof *C),            \
                                    {0},                                                           \
                                    {0}},                                                          \
                                   1,                                                              \
                                   k};                                                             \
        job.product.alpha.field = *alpha;                                                          \
        job.product.beta.field = *beta;                                                            \
        return fake_launch(handle->stream, fake_kernel_find("sy_matmul_"), &job, 1)                \
                   ? CUBLAS_STATUS_EXECUTION_FAILED                                                \
                   : CUBLAS_STATUS_SUCCESS;                                                        \
    }
DEFINE_GEMM(cublasSgemmStridedBatched_64, float, SY_F32, f32)
DEFINE_GEMM(cublasDgemmStridedBatched_64, double, SY_F64, f64)

#define DEFINE_SINGLE(name, batched, type)                                                         \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, \
                        int64_t m, int64_t n, int64_t k, const type *alpha, const type *A,         \
                        int64_t lda, const type *B, int64_t ldb, const type *beta,                 \
                        __typeof__(type) *C, int64_t ldc) {                                        \
        return batched(handle, transa, transb, m, n, k, alpha, A, lda, 0, B, ldb, 0, beta, C, ldc, \
                       0, 1);                                                                      \
    }
DEFINE_SINGLE(cublasSgemm_64, cublasSgemmStridedBatched_64, float)
DEFINE_SINGLE(cublasDgemm_64, cublasDgemmStridedBatched_64, double)
