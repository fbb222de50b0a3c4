/* The peers that need C++, behind C functions. Matrices are n x n and row-major. */
#ifndef BENCH_PEERS_PEERS_H
#define BENCH_PEERS_PEERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void eigen_multiply(const int *a, const int *b, int *c, int n);

/* The tutorial's whole GPU program, from host memory to host memory. */
void tutorial_multiply(int device, const int *a, const int *b, int *c, int n);

/* A batch of products on the current device. The sizes are m, n, k and the batch. The matrices are
 * row-major, but for a if bit 0 of transposed is set, and b for bit 1. */
typedef struct cublas_job {
    int64_t sizes[4];
    int transposed;
    bool in_f64, in_tf32;
    void *matrices[3];
} cublas_job;

/* So many times, and the wait. */
void cublas_multiply(const cublas_job *job, int times);

/* Memory that is a device's own, as a CUDA program would have it. */
void *device_allocate(int device, size_t bytes);
void device_free(void *data);

#ifdef __cplusplus
}
#endif

#endif
