/* The loops in OpenMP. */
#include "loops.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20
};

void openmp_bump(int times) {
    static _Alignas(64) float a[BUMPED];
    for (int time = 0; time < times; time++) {
#pragma omp parallel for simd schedule(static)
        for (int i = 0; i < BUMPED; i++)
            a[i] += 1;
        __asm__ volatile("" : : "r"(a) : "memory");
    }
}

/* On huge pages, as Systole's arrays are. */
static void *allocate(size_t bytes) {
    void *data = aligned_alloc(HUGE_PAGE, (bytes / HUGE_PAGE + 1) * HUGE_PAGE);
    if (!data)
        abort();
    madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

static void copy(void *to, const void *from, size_t bytes) {
#pragma omp parallel for schedule(static)
    for (size_t at = 0; at < bytes; at += HUGE_PAGE)
        memcpy((char *)to + at, (const char *)from + at,
               bytes - at < HUGE_PAGE ? bytes - at : HUGE_PAGE);
}

static int64_t count_of(const loop_arrays *arrays) {
    return arrays->shape[0] * arrays->shape[1] * arrays->shape[2];
}

static void triad(const loop_arrays *arrays, int way) {
    (void)way;
    double *restrict a = arrays->out;
    const double *restrict b = arrays->first, *restrict c = arrays->second;
    int64_t count = count_of(arrays);
#pragma omp parallel for simd schedule(static)
    for (int64_t i = 0; i < count; i++)
        a[i] = b[i] + TRIAD_FACTOR * c[i];
}

static void dot(const loop_arrays *arrays, int way) {
    (void)way;
    const double *b = arrays->first, *c = arrays->second;
    int64_t count = count_of(arrays);
    double sum = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += b[i] * c[i];
    arrays->out[0] = sum;
}

static inline double neighbours(const double *u, int64_t row, int64_t plane) {
    return u[-plane] + u[plane] + u[-row] + u[row] + u[-1] + u[1];
}

static void stencil(const loop_arrays *arrays, int way) {
    (void)way;
    double *restrict v = arrays->out;
    const double *restrict u = arrays->first;
    int64_t nz = arrays->shape[0], ny = arrays->shape[1], nx = arrays->shape[2];
#pragma omp parallel for collapse(2) schedule(static)
    for (int64_t z = 1; z < nz - 1; z++)
        for (int64_t y = 1; y < ny - 1; y++)
#pragma omp simd
            for (int64_t at = (z * ny + y) * nx + 1; at < (z * ny + y + 1) * nx - 1; at++)
                v[at] = neighbours(u + at, nx, nx * ny) - 6 * u[at];
}

/* at counts the points inside, and padded those of p, which has faces. */
#define EACH_POINT(sum, ...)                                                                       \
    _Pragma("omp parallel for collapse(2) schedule(static) reduction(+ : sum)") for (              \
        int64_t i = 0; i < n; i++) for (int64_t j = 0; j < n; j++)                                 \
        _Pragma("omp simd reduction(+ : sum)") for (int64_t k = 0; k < n; k++) {                   \
        int64_t at = (i * n + j) * n + k, padded = ((i + 1) * side + j + 1) * side + k + 1;        \
        __VA_ARGS__                                                                                \
    }

static int solve_once(int64_t n, double *restrict u, double *restrict r, double *restrict q,
                      double *restrict p) {
    int64_t side = n + 2;
    double h = 1 / (double)(n + 1), sum = 0;
    EACH_POINT(sum, {
        double x = (double)((i + 1) * (n - i)), y = (double)((j + 1) * (n - j)),
               z = (double)((k + 1) * (n - k));
        u[at] = 0;
        r[at] = p[padded] = 2 * (x * y + y * z + z * x) * pow(h, 6);
        sum += r[at] * r[at];
    })
    int iterations = 0;
    for (double rr = sum, goal = 1e-16 * rr; rr > goal; iterations++) {
        sum = 0;
        EACH_POINT(sum, sum += p[padded] *
                               (q[at] = 6 * p[padded] - neighbours(p + padded, side, side * side));)
        double alpha = rr / sum;
        sum = 0;
        EACH_POINT(sum, (void)padded; r[at] -= alpha * q[at]; sum += r[at] * r[at];)
        double beta = sum / rr;
        rr = sum;
        EACH_POINT(sum, u[at] += alpha * p[padded]; p[padded] = r[at] + beta * p[padded];)
    }
    return iterations;
}

static double solve(int n, int *iterations) {
    size_t padded = (size_t)(n + 2) * (size_t)(n + 2) * (size_t)(n + 2);
    double *all = allocate(4 * padded * sizeof *all), least = INFINITY;
    memset(all, 0, padded * sizeof *all);
    for (int run = 0; run < 4; run++) {
        double start = omp_get_wtime();
        *iterations = solve_once(n, all + padded, all + 2 * padded, all + 3 * padded, all);
        least = fmin(least, omp_get_wtime() - start);
    }
    free(all);
    return least;
}

const loop_peer openmp_loops = {"OpenMP", 1, allocate, copy, free, triad, dot, stencil, solve};
