/* The sort's peers. Each takes rows of keys from one place to another. */
#ifndef BENCH_PEERS_SORT_H
#define BENCH_PEERS_SORT_H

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

#ifdef __cplusplus
}
#endif

#endif
