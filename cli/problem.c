/* Random matrices, and Freivalds's check. */
#include "problem.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* An error of 2^31 escapes half of all vectors, so there are many. */
enum {
    VECTORS = 16
};

static bool is_float(sy_type type) {
    return type == SY_F32 || type == SY_F64;
}

/* The finaliser of SplitMix64. */
static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static double to_unit(uint64_t bits) {
    return (double)(int64_t)bits * 0x1p-63;
}

typedef struct filling {
    const sy_view *matrix;
    int bits;
    uint64_t seed;
} filling;

static void fill_rows(void *arg, int64_t begin, int64_t end) {
    const filling *job = arg;
    const sy_view *x = job->matrix;
    for (int64_t i = begin; i < end; i++)
        for (int64_t j = 0; j < x->shape[1]; j++) {
            uint64_t random = scramble(job->seed + (uint64_t)(i * x->shape[1] + j));
            int64_t at = i * x->strides[0] + j * x->strides[1];
            if (x->type == SY_F32)
                ((float *)x->data)[at] = (float)to_unit(random);
            else if (x->type == SY_F64)
                ((double *)x->data)[at] = to_unit(random);
            else if (x->type == SY_I32)
                ((int32_t *)x->data)[at] = (int32_t)((int64_t)random >> (64 - job->bits));
            else
                ((int64_t *)x->data)[at] = (int64_t)random >> (64 - job->bits);
        }
}

void problem_randomise(sy_runtime *runtime, const sy_view *matrix, int bits, uint64_t seed) {
    sy_parallel_for(runtime, 0, matrix->shape[0], fill_rows,
                    &(filling){matrix, bits, scramble(seed)});
}

/* One element of each vector. For floats there is one vector, and the sum of its terms' squares. */
typedef struct entry {
    uint64_t integers[VECTORS];
    long double real;
    double squares;
} entry;

typedef struct application {
    const sy_view *matrix;
    const entry *from;
    entry *to;
} application;

static void apply_rows(void *arg, int64_t begin, int64_t end) {
    const application *job = arg;
    const sy_view *x = job->matrix;
    for (int64_t i = begin; i < end; i++) {
        entry sum = {{0}, 0, 0};
        for (int64_t j = 0, at = i * x->strides[0]; j < x->shape[1]; j++, at += x->strides[1]) {
            if (is_float(x->type)) {
                double value = x->type == SY_F32 ? ((float *)x->data)[at] : ((double *)x->data)[at];
                sum.real += value * job->from[j].real;
                sum.squares += value * value * job->from[j].squares;
                continue;
            }
            uint64_t value =
                x->type == SY_I32 ? ((uint32_t *)x->data)[at] : ((uint64_t *)x->data)[at];
            for (int v = 0; v < VECTORS; v++)
                sum.integers[v] += value * job->from[j].integers[v];
        }
        job->to[i] = sum;
    }
}

static void apply(sy_runtime *runtime, const sy_view *matrix, const entry *from, entry *to) {
    sy_parallel_for(runtime, 0, matrix->shape[0], apply_rows, &(application){matrix, from, to});
}

static bool agree(sy_type type, int64_t depth, const entry *expected, const entry *found) {
    if (is_float(type)) {
        /* Roundings add up as a random walk, of about the square root of their number. */
        double epsilon = type == SY_F32 ? FLT_EPSILON : DBL_EPSILON;
        return fabsl(expected->real - found->real) <=
               4 * epsilon * sqrt((double)(depth + 4) * expected->squares);
    }
    uint64_t difference = 0;
    for (int v = 0; v < VECTORS; v++)
        difference |= expected->integers[v] ^ found->integers[v];
    return (type == SY_I32 ? (uint32_t)difference : difference) == 0;
}

bool problem_is_product(sy_runtime *runtime, const sy_view *a, const sy_view *b, const sy_view *c) {
    int64_t m = c->shape[0], n = c->shape[1], k = a->shape[1];
    entry *x = calloc((size_t)(n + k + 2 * m + 1), sizeof *x);
    if (!x)
        return false;
    entry *bx = x + n, *abx = bx + k, *cx = abx + m;
    for (int64_t j = 0; j < n; j++) {
        for (int v = 0; v < VECTORS; v++)
            x[j].integers[v] = scramble((uint64_t)(j * VECTORS + v + 1));
        x[j].real = x[j].integers[0] >> 63 ? -1 : 1;
        x[j].squares = 1;
    }
    apply(runtime, b, x, bx);
    apply(runtime, a, bx, abx);
    apply(runtime, c, x, cx);
    bool right = true;
    for (int64_t i = 0; i < m; i++)
        right &= agree(c->type, k, &abx[i], &cx[i]);
    free(x);
    return right;
}
