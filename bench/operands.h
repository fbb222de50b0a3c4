/* A product's row-major operands in ordinary memory, and Systole as a contestant on them. */
#ifndef BENCH_OPERANDS_H
#define BENCH_OPERANDS_H

#include "harness.h"

typedef struct operands {
    sy_runtime *runtime;
    sy_view views[3]; /* a, b and c */
    sy_array *wraps[3];
} operands;

/* transposed has bit 0 for a column-major a, and bit 1 for b. */
operands operands_make(sy_runtime *runtime, sy_type type, int64_t m, int64_t n, int64_t k, int bits,
                       int transposed);
void operands_free(operands *x);

/* A contestant's check, for one whose argument starts with a pointer to its operands. */
bool operands_check(const contestant *self);

typedef struct entry {
    operands *x;
    sy_array *arrays[3];
    sy_queue *queue;
    sy_graph *graph; /* if not NULL, the queue records into it */
} entry;

/* arrays may be NULL for the operands' wraps. */
entry entry_make(operands *x, sy_array *const *arrays, const char *device, bool recorded);
void entry_run(void *arg);
/* The check for an entry whose arrays are not the wraps. */
bool entry_check_resident(const contestant *self);
void entry_free(entry *own);

#endif
