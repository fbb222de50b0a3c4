/* One-off tasks, outside any graph. Futures are thread-safe. */
#ifndef SYSTOLE_FUTURE_H
#define SYSTOLE_FUTURE_H

#include <systole/task.h>

typedef struct sy_future sy_future;

typedef struct sy_futures {
    int count;
    sy_future *const *future;
} sy_futures;

#define SY_AFTER(...)                                                                              \
    ((sy_futures){SY_COUNT_OF(sy_future *, __VA_ARGS__), SY_LIST_OF(sy_future *, __VA_ARGS__)})
#define SY_NOW ((sy_futures){0, NULL})

/* Starts a task and returns at once. It follows the given futures, and is skipped with their
 * failure if one of them fails. It also follows earlier work on the arrays that it declares. */
SY_API sy_future *sy_async(sy_runtime *runtime, const sy_task_desc *desc, sy_futures after);

/* Waits for some seconds, or SY_FOREVER, and returns the task's result; or SY_PENDING. */
SY_API sy_status sy_future_wait(sy_future *future, double seconds);

/* Waits first. */
SY_API void sy_future_destroy(sy_future *future);

#endif
