/* What sy_sort's parts share. */
#ifndef SY_OPS_SORT_SORT_H
#define SY_OPS_SORT_SORT_H

#include "graph/operation.h"

#define SY_PORTABLE SY_INLINE
#include "ops/sort/rows.h"

#include <systole/sort.h>

/* The operation's arguments, and those of its step. The accesses of both are from, to, and then the
 * indices and the phases if there are such. */
typedef struct sy_sort_arguments {
    int axis;
    bool descending, is_odd_even, has_indices, has_phases;
    bool (*keep_going)(void *arg, int64_t phases);
    void *arg;
} sy_sort_arguments;

/* A sort of arrays that are not empty. */
typedef struct sy_sort_job {
    const sy_sort_arguments *given;
    sy_type type;
    sy_rows rows;
    int64_t row_count;
    bool is_in_place;
    /* Known once it runs. Scratch memory is aligned for any vector. */
    char *storages[SY_SORT_ARRAYS], *scratch;
    int64_t scratch_bytes;
    char *phases; /* or NULL */
} sy_sort_job;

typedef struct sy_sort_needs {
    const char *algorithm;
    int64_t scratch_bytes;
    bool is_solo; /* whether running it waits for the device */
} sy_sort_needs;

typedef struct sy_sort_implementation {
    /* Chooses how, and loads the kernels. Both calls may rearrange the rows. */
    sy_status (*prepare)(sy_device *device, sy_sort_job *job, sy_sort_needs *needs);
    sy_status (*run)(sy_device *device, void *stream, sy_sort_job *job);
    /* For each key and each doubling of the length, the bytes that memory could move in as long. */
    double bytes_a_level;
} sy_sort_implementation;

extern const sy_sort_implementation sy_sort_cpu, sy_sort_gpu;

/* job.c. The accesses' spaces are used only to find the storages. */
sy_sort_job sy_sort_job_of(const sy_sort_arguments *given, const sy_access *accesses);
void sy_sort_job_locate(sy_sort_job *job, const sy_access *accesses, int space);

/* If the densest outer axis has fewer rows than are wanted side by side, puts the longest first. */
void sy_rows_widen(sy_rows *rows, int64_t wanted);

sy_order sy_order_of(sy_type type, bool descending, int word_bits);

/* Asks the program whether an odd-even sort is to go on; and the failure if it is not. */
bool sy_sort_keeps_going(const sy_sort_job *job, int64_t phases);
sy_status sy_sort_fail_interrupted(const sy_sort_job *job, int64_t phases);

#endif
