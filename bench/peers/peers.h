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

/* A batch of row-major products on the current device, so many times, and the wait. The sizes are
 * m, n, k and the batch. */
void cublas_multiply(const float *a, const float *b, float *c, const int64_t sizes[4], bool in_tf32,
                     int times);

/* Memory that is a device's own, as a CUDA program would have it. */
void *device_allocate(int device, size_t bytes);
void device_free(void *data);

#ifdef __cplusplus
}
#endif

#endif
