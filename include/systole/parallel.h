/* Host loops on the runtime's workers. They may be nested, and called from tasks. */
#ifndef SYSTOLE_PARALLEL_H
#define SYSTOLE_PARALLEL_H

#include <systole/runtime.h>

typedef void (*sy_range_fn)(void *arg, int64_t begin, int64_t end);

/* Equals
 *
 *     if (begin < end) body(arg, begin, end);
 *
 * with the range cut into parts, which run at the same time unless they take next to none. */
SY_API sy_status sy_parallel_for(sy_runtime *runtime, int64_t begin, int64_t end, sy_range_fn body,
                                 void *arg);

/* How to add up values of some type. combine must be associative, and need not be commutative. The
 * range is cut by its length alone, so even floats give the same bits on any number of threads. */
typedef struct sy_reduction {
    size_t size;          /* of a value */
    const void *identity; /* NULL for all zeros */
    void (*fold)(void *arg, int64_t begin, int64_t end,
                 void *value); /* adds the indices to value */
    void (*combine)(void *arg, void *value, const void *right);
    void *arg;
} sy_reduction;

/* Equals
 *
 *     if (begin < end) fold(arg, begin, end, value);
 *
 * so what value holds beforehand counts once. */
SY_API sy_status sy_parallel_reduce(sy_runtime *runtime, int64_t begin, int64_t end,
                                    const sy_reduction *reduction, void *value);

/* The same with scan, which is fold that also stores the running value for each index: before
 * adding it for an exclusive scan, and after for an inclusive one. The output may replace the
 * input. */
SY_API sy_status sy_parallel_scan(sy_runtime *runtime, int64_t begin, int64_t end,
                                  const sy_reduction *reduction,
                                  void (*scan)(void *arg, int64_t begin, int64_t end, void *value),
                                  void *value);

#endif
