/* The periodic 7-point stencil in f64, as it is usually written. Each keeps one field. */
#ifndef BENCH_PEERS_HEAT_H
#define BENCH_PEERS_HEAT_H

#include <stdint.h>

typedef struct heat_job {
    int shape[3], steps; /* z, y, x; the steps are even */
    double weights[3];
} heat_job;

typedef struct heat_peer {
    void (*begin)(const heat_job *job, const double *field, int ordinal);
    void (*step)(void *job);
    void (*copy)(void *job); /* copies the field once for each step: the roofline. Optional */
    void (*read)(const heat_job *job, double *field);
    void (*end)(void);
} heat_peer;

#ifdef __cplusplus
extern "C" {
#endif

extern const heat_peer openmp_heat, cuda_heat;

#ifdef __cplusplus
}
#endif

#endif
