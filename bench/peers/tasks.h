/* What each task library is asked to do, behind one table of C functions. */
#ifndef BENCH_PEERS_TASKS_H
#define BENCH_PEERS_TASKS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MOST_BEFORE = 4,
    PIPELINE_STAGES = 4 /* serial, parallel, serial, serial */
};

/* A task's own cache line. */
typedef struct __attribute__((aligned(64))) cell {
    int64_t runs;
    int64_t steps; /* of work */
    uint64_t state;
} cell;

typedef struct task_shape {
    int count;
    cell *cells;
    int (*before)[MOST_BEFORE]; /* each task's predecessors, and then -1 */
} task_shape;

/* A chain of dependent multiplications, which takes as long beside another thread as alone. */
static inline void run_cell(cell *own) {
    own->runs++;
    for (int64_t step = 0; step < own->steps; step++)
        own->state = own->state * own->state + 1;
}

typedef struct task_library {
    const char *name;
    void (*start)(int threads);
    void (*stop)(void);
    void *(*build)(const task_shape *shape);
    void (*run)(void *graph);
    void (*destroy)(void *graph);
    int64_t (*fibonacci)(int n); /* with one child a call, and no cut-off */
    /* Each stage adds 1 to its item's value, and the last adds that to the result. */
    int64_t (*pipeline)(int64_t items, int slots);
} task_library;

extern const task_library systole_tasks, taskflow_tasks, tbb_tasks;

/* Builds and runs the shape, with edges from depend clauses. */
void openmp_depend(const task_shape *shape, int threads);

/* y = 3 x + y, on a range, and as OpenMP's parallel loop over that same code. */
typedef struct vectors {
    float *x, *y;
    int64_t length;
} vectors;

void axpy_range(void *arg, int64_t begin, int64_t end);
void openmp_axpy(const vectors *both, int threads);

#ifdef __cplusplus
}
#endif

#endif
