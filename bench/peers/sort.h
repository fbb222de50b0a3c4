/* The sort's peers. Each takes rows of keys from one place to another. */
#ifndef BENCH_PEERS_SORT_H
#define BENCH_PEERS_SORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sort_rows {
    const char *type; /* i32, f32, i64 or f64 */
    const void *from;
    void *to;
    int64_t rows, length;
    int threads;
} sort_rows;

/* Highway's vqsort, with the rows shared out by OpenMP. */
void vqsort_rows(const sort_rows *job);

/* One row of i32, by the textbook loops, each of which ends after a quiet pass. */
void bubble_sort(const sort_rows *job);
void serial_odd_even(const sort_rows *job);

/* On a GPU, for i32 or f32. They keep their own copy of the keys there, from begin to end. */
void gpu_sort_begin(const sort_rows *job, int ordinal, bool with_indices);
void gpu_sort_read(const sort_rows *job);
void gpu_sort_end(void);

/* CUB's radix sort for one row, and its segmented sort for more. */
void cub_sort(const sort_rows *job);
/* A bitonic network in registers that knows its length, 32, 256 or 1024, and takes only i32. */
void fixed_network(const sort_rows *job);
/* One row of i32, by odd-even with a launch and a wait for each of its phases. */
void launch_each_phase(const sort_rows *job);

#ifdef __cplusplus
}
#endif

#endif
