/* Hand-written loops and raw launches, behind C functions. Each returns when its work is done. */
#ifndef BENCH_PEERS_LOOPS_H
#define BENCH_PEERS_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BUMPED 1024 /* elements of the small launch */
#define TRIAD_FACTOR 3.0

/* Arrays are in the peer's own memory, and row-major. */
typedef struct loop_arrays {
    int64_t shape[3]; /* the stencil's, faces included; the others take all the elements in a row */
    double *out, *first, *second;
} loop_arrays;

/* There may be two ways of writing a loop, and the faster counts. */
typedef struct loop_peer {
    const char *name;
    int ways;
    void *(*allocate)(size_t bytes);
    void (*copy)(void *to, const void *from, size_t bytes);
    void (*release)(void *data);

    void (*triad)(const loop_arrays *arrays, int way);   /* out = first + TRIAD_FACTOR second */
    void (*dot)(const loop_arrays *arrays, int way);     /* out[0] = first . second */
    void (*stencil)(const loop_arrays *arrays, int way); /* out = first's neighbours - 6 first */

    /* The solve of examples/conjugate_gradient.c. Gives its iterations and the time of its best
     * run.
     */
    double (*solve)(int n, int *iterations);
} loop_peer;

extern const loop_peer openmp_loops, cuda_loops;

/* a[i] += 1 on BUMPED floats, as separate launches of a fixed size. */
void openmp_bump(int times);
void cuda_begin(int ordinal);
void cuda_bump(int times);

/* These take the first OpenCL device of the model. */
void opencl_begin(const char *model);
void opencl_bump(int times);
void opencl_end(void);

/* CLBlast's product of row-major n x n matrices. Once it has been tuned, it stays so. */
void clblast_load(const float *a, const float *b, int n, bool is_tuned);
void clblast_multiply(void);
void clblast_fetch(float *c);

#ifdef __cplusplus
}
#endif

#endif
