/* Matrix products. */
#ifndef SYSTOLE_MATMUL_H
#define SYSTOLE_MATMUL_H

#include <systole/array.h>
#include <systole/queue.h>

typedef struct sy_matmul_options {
    sy_scalar alpha; /* default 1; with 0, a and b are not read */
    sy_scalar beta;  /* default 0; with 0, c is not read */
    /* "direct" (any type and device) or "limbs" (i32). On CUDA also "split" (f32) and "wide"
     * (f32 and f64), on tensor cores with no loss; "cublas" or "cublas-panels" (plain f32 and f64);
     * and "tf32" (f32 cut to 11 bits). The default, "auto", takes the fastest, but never "tf32". */
    const char *algorithm;
} sy_matmul_options;

/* Equals
 *
 *     for (i = 0; i < m; i++)
 *         for (j = 0; j < n; j++) {
 *             sum = 0;
 *             for (p = 0; p < k; p++) sum += a[i][p] * b[p][j];
 *             c[i][j] = alpha * sum + beta * c[i][j];
 *         }
 *
 * for i32, i64, f32 or f64 arrays with any strides. Integers are exact modulo 2^32 or 2^64. Floats
 * are summed in their own precision or better, in an order that does not depend on the number of
 * threads. A c of rank 3 is a batch of products; a and b each have the batch axis too, or serve all
 * of them. c shares no element with a or b. options may be NULL. */
SY_API sy_status sy_matmul(sy_queue *queue, const sy_array *a, const sy_array *b, sy_array *c,
                           const sy_matmul_options *options);

#endif
