/* The benchmark harness. It times Systole and its peers in turn, several times over, so that a
 * change in the machine's speed falls on all of them. Each result goes to a table and to a CSV
 * file. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdio.h>
#include <systole/systole.h>

typedef struct contestant {
    const char *name; /* NULL ends a list */
    void (*run)(void *arg);
    void *arg;
    /* Optional: makes one untimed run, and says whether its result is right. */
    bool (*check)(const struct contestant *self);
    /* For a peer that times itself, in place of run. */
    double (*measure)(void *arg);
} contestant;

/* The command line is the CSV's path, and perhaps a pattern for the lines to run, "CASE DEVICE". */
void bench_begin(int argc, char **argv);
int bench_end(void);

bool bench_wants(const char *name, const char *device);

/* A sweep times drawn cases in place of the listed ones. This gives their number, BENCH_DRAWS, or 0
 * outside a sweep. It also starts the draws again from BENCH_SEED. */
int bench_sweep(void);
/* From least to most, with each doubling as likely as the next. */
int bench_draw_size(int64_t least, int64_t most);
int bench_draw_below(int count);

/* The first contestant is Systole, and is compared with the fastest of the others. */
void bench_compare(const char *name, const char *device, int threads,
                   const contestant *contestants);

/* From a check: a relative L2 error, which the next line of the table shows. */
void bench_report_error(const char *name, double error);

/* For a peer too slow to run more than once. */
void bench_record(const char *name, const char *device, int threads, const char *peer,
                  double seconds, double peer_seconds);

/* The median time of one call, over about budget seconds. */
double bench_time(void (*run)(void *arg), void *arg, double budget);
double bench_now(void);
double bench_median(double *samples, size_t count);

/* They have the indices from 1. */
int bench_cuda_devices(sy_runtime *runtime);

/* Another program, with pipes to its standard input and from its standard output. */
typedef struct child {
    int id;
    FILE *input, *output;
    long peak_kib; /* of memory, once it has ended */
} child;

child child_start(const char *const *words);
bool child_end(child *process); /* whether it succeeded */

/* Ends the program if a call failed. */
void bench_require(sy_status status);

#endif
