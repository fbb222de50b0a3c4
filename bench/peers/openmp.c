/* OpenMP's tasks with dependences, and its parallel loop. */
#include "tasks.h"

void openmp_depend(const task_shape *shape, int threads) {
#pragma omp parallel num_threads(threads)
#pragma omp single
    for (int i = 0; i < shape->count; i++) {
        cell *cells = shape->cells;
        const int *before = shape->before[i];
        int count = 0;
        while (count < MOST_BEFORE && before[count] >= 0)
            count++;
#pragma omp task depend(iterator(k = 0 : count), in : cells[before[k]]) depend(out : cells[i])
        run_cell(&cells[i]);
    }
}

void axpy_range(void *arg, int64_t begin, int64_t end) {
    const vectors *both = arg;
    const float *restrict x = both->x;
    float *restrict y = both->y;
    for (int64_t i = begin; i < end; i++)
        y[i] += 3 * x[i];
}

void openmp_axpy(const vectors *both, int threads) {
    const float *restrict x = both->x;
    float *restrict y = both->y;
#pragma omp parallel for simd num_threads(threads) schedule(static)
    for (int64_t i = 0; i < both->length; i++)
        y[i] += 3 * x[i];
}
