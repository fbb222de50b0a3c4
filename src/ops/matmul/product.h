/* A batch of matrix products as kernels see it, on the host and on devices. */
#ifndef SY_OPS_MATMUL_PRODUCT_H
#define SY_OPS_MATMUL_PRODUCT_H

#include "base/number.h"

#include <systole/array.h>

#ifdef __CUDACC__
#define SY_EVERYWHERE static inline __host__ __device__
#else
#define SY_EVERYWHERE static inline
#endif

typedef struct sy_matrix {
    char *data;
    int64_t batch, row, column; /* strides in bytes */
} sy_matrix;

/* c = alpha a b + beta c, where a is m x k and b is k x n. */
typedef struct sy_product {
    sy_type type;
    int size; /* of an element */
    int64_t batch, m, n, k;
    sy_matrix a, b, c;
    sy_number alpha, beta; /* a beta of zero has no bit set */
} sy_product;

/* With a beta of 0, c is not read. */
SY_EVERYWHERE void sy_update_f32(float *c, float alpha, float sum, float beta) {
    *c = beta != 0 ? alpha * sum + beta * *c : alpha * sum;
}

SY_EVERYWHERE sy_matrix sy_matrix_transposed(sy_matrix matrix) {
    sy_matrix transposed = {matrix.data, matrix.batch, matrix.column, matrix.row};
    return transposed;
}

/* Turns it into the product that gives c's transpose, in the same memory. */
SY_EVERYWHERE void sy_product_transpose(sy_product *product) {
    sy_matrix a = product->a;
    int64_t m = product->m;
    product->a = sy_matrix_transposed(product->b);
    product->b = sy_matrix_transposed(a);
    product->c = sy_matrix_transposed(product->c);
    product->m = product->n;
    product->n = m;
}

#endif
