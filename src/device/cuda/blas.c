/* cuBLAS, loaded on first use. Its default maths mode keeps f32 products in f32. */
#include "device/cuda/blas.h"

#include <cublas_v2.h>

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(cublasCreate) X(cublasDestroy) X(cublasGetStatusString) X(cublasSetStream)                   \
    X(cublasSetWorkspace) X(cublasSetMathMode)                                                     \
    X(cublasSgemm_64) X(cublasDgemm_64) X(cublasSgemmStridedBatched_64) X(cublasDgemmStridedBatched_64)
/* clang-format on */

static struct functions { FUNCTIONS(SY_FUNCTION_FIELD) } blas;

#define SYMBOL(name) {SY_QUOTE(name), offsetof(struct functions, name)},
static const sy_symbol symbols[] = {FUNCTIONS(SYMBOL)};
static sy_library library =
    SY_LIBRARY("cuBLAS", "libcublas.so." SY_QUOTE(CUBLAS_VER_MAJOR), symbols, &blas);

static sy_status check(const sy_device *device, cublasStatus_t result) {
    if (result == CUBLAS_STATUS_SUCCESS)
        return SY_OK;
    return sy_fail(result == CUBLAS_STATUS_ALLOC_FAILED ? SY_NO_MEMORY : SY_DEVICE_FAULT,
                   "%s: cuBLAS: %s", device->name, blas.cublasGetStatusString(result));
}

sy_status sy_blas_start(sy_device *device) {
    sy_cuda_state *state = sy_cuda_of(device);
    if (atomic_load(&state->blas))
        return SY_OK;
    SY_TRY(sy_library_load(&library));

    sy_status status = SY_OK;
    pthread_mutex_lock(&state->blas_lock);
    if (!atomic_load(&state->blas)) {
        cublasHandle_t handle = NULL;
        sy_cuda_enter(device);
        status = sy_cuda_leave(check(device, blas.cublasCreate(&handle)));
        atomic_store(&state->blas, status == SY_OK ? handle : NULL);
    }
    pthread_mutex_unlock(&state->blas_lock);
    return status;
}

void sy_blas_stop(sy_device *device) {
    cublasHandle_t handle = atomic_load(&sy_cuda_of(device)->blas);
    if (!handle)
        return;
    sy_cuda_enter(device);
    blas.cublasDestroy(handle);
    sy_cuda_leave(SY_OK);
}

static sy_status enqueue(sy_device *device, cublasHandle_t handle, void *stream,
                         const sy_blas_gemm *g) {
    /* Setting the stream resets the workspace, so it comes first. */
    SY_TRY(check(device, blas.cublasSetStream(handle, stream)));
    SY_TRY(check(device, blas.cublasSetWorkspace(handle, g->workspace, g->workspace_bytes)));
    SY_TRY(check(device, blas.cublasSetMathMode(handle, g->in_tf32 ? CUBLAS_TF32_TENSOR_OP_MATH
                                                                   : CUBLAS_DEFAULT_MATH)));
#define FIRST_ARGUMENTS(type)                                                                      \
    handle, g->a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,                                           \
        g->b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, g->m, g->n, g->k, &(type) {                   \
        (type) g->alpha                                                                            \
    }
#define MATRIX(x) (void *)g->x.data, g->x.lead
    /* The batched call has fewer kernels to choose from. */
#define GEMM(letter, type)                                                                         \
    (g->batch == 1 ? blas.cublas##letter##gemm_v2_64(FIRST_ARGUMENTS(type), MATRIX(a), MATRIX(b),  \
                                                     &(type){(type)g->beta}, MATRIX(c))            \
                   : blas.cublas##letter##gemmStridedBatched_64(                                   \
                         FIRST_ARGUMENTS(type), MATRIX(a), g->a.stride, MATRIX(b), g->b.stride,    \
                         &(type){(type)g->beta}, MATRIX(c), g->c.stride, g->batch))
    return check(device, g->doubles ? GEMM(D, double) : GEMM(S, float));
}

sy_status sy_blas_run(sy_device *device, void *stream, const sy_blas_gemm *gemm) {
    sy_cuda_state *state = sy_cuda_of(device);
    pthread_mutex_lock(&state->blas_lock);
    sy_cuda_enter(device);
    sy_status status = sy_cuda_leave(enqueue(device, atomic_load(&state->blas), stream, gemm));
    pthread_mutex_unlock(&state->blas_lock);
    return status;
}
