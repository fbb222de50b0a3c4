/* The peers that need C++, behind C functions. Matrices are n x n and row-major. */
#ifndef BENCH_PEERS_PEERS_H
#define BENCH_PEERS_PEERS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void eigen_multiply(const int *a, const int *b, int *c, int n);

/* The tutorial's whole GPU program, from host memory to host memory. */
void tutorial_multiply(int device, const int *a, const int *b, int *c, int n);

/* Memory that is a device's own, as a CUDA program would have it. */
void *device_allocate(int device, size_t bytes);
void device_free(void *data);

#ifdef __cplusplus
}
#endif

#endif
