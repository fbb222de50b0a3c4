/* Host loops on the runtime's workers. They may be nested, and called from tasks. */
#ifndef SYSTOLE_PARALLEL_H
#define SYSTOLE_PARALLEL_H

#include <systole/runtime.h>

typedef void (*sy_range_fn)(void *arg, int64_t begin, int64_t end);

/* Equals
 *
 *     if (begin < end) body(arg, begin, end);
 *
 * with the range cut into parts that run at the same time. Returns when all have run. */
SY_API sy_status sy_parallel_for(sy_runtime *runtime, int64_t begin, int64_t end, sy_range_fn body,
                                 void *arg);

#endif
