/* Host tasks: how they are described, and what they can do while they run. */
#ifndef SYSTOLE_TASK_H
#define SYSTOLE_TASK_H

#include <systole/array.h>

/* What a running host task is given. Only its own thread uses it. */
typedef struct sy_context sy_context;

/* Returns SY_OK, or fails with sy_task_fail or with the status of a Systole call that failed. */
typedef sy_status (*sy_task_fn)(sy_context *context, void *arg);

/* Lets at most so many of the tasks that name it run at once, in any graphs of its runtime. The
 * others wait in turn, and occupy no thread. It lives on for as long as a graph holds it. */
typedef struct sy_semaphore sy_semaphore;

SY_API sy_semaphore *sy_semaphore_create(sy_runtime *runtime, int count);
SY_API void sy_semaphore_destroy(sy_semaphore *semaphore);

typedef struct sy_task_desc {
    const char *name;
    sy_task_fn run; /* NULL makes a task that only joins edges */
    void *arg;
    size_t arg_size;         /* if not 0, the task gets its own copy of that many bytes at arg */
    sy_arrays reads;         /* edges and transfers are inferred from these two */
    sy_arrays writes;        /* elements that the task leaves alone keep their values */
    sy_semaphore *semaphore; /* held from the task's start to its end, however that comes */
    bool on_waiter;          /* run it on the thread that waits, and so only once one does */
} sy_task_desc;

/* The host's view of an array that the task declared; for any other, all zeros. */
SY_API sy_view sy_task_view(const sy_context *context, const sy_array *array);

/* From 0 to the number of threads - 1: the same for all that one thread runs, and different for the
 * threads of a run. */
SY_API int sy_task_worker(const sy_context *context);

SY_API bool sy_task_is_cancelled(const sy_context *context);

/* return sy_task_fail(context, "no frame %d", frame); */
SY_API sy_status sy_task_fail(sy_context *context, const char *format, ...) SY_PRINTF(2);

/* Equals
 *
 *     child(context, arg);
 *
 * but may run on another thread, at any time until the join. The child has a context of its own,
 * with the task's views. */
SY_API void sy_spawn(sy_context *context, sy_task_fn child, void *arg);

/* Calls child at once, with a context of its own. Given the caller's, its joins would wait for the
 * caller's children too. */
SY_API sy_status sy_task_call(sy_context *context, sy_task_fn child, void *arg);

/* Waits for the children spawned with this context, helping with them and theirs, and returns the
 * first failure. A task that returns without it is joined then, when its locals are gone. */
SY_API sy_status sy_join(sy_context *context);

/* A task that has handed its work to MPI, an I/O library or another thread calls sy_task_defer and
 * returns SY_PENDING. It then ends when the promise is kept, which must happen exactly once, from
 * any thread, even if the run is cancelled. failure is NULL, or says why the work failed. */
typedef struct sy_promise sy_promise;

SY_API sy_promise *sy_task_defer(sy_context *context);
SY_API void sy_promise_keep(sy_promise *promise, const char *failure);

/* For work that can only be asked whether it is done:
 *
 *     return sy_task_poll(context, is_done, arg);
 *
 * Threads that have nothing else to do call is_done, one at a time, and the task ends when that
 * says so. It may set *failure, and must neither block nor call Systole. */
typedef bool (*sy_poll_fn)(void *arg, const char **failure);

SY_API sy_status sy_task_poll(sy_context *context, sy_poll_fn is_done, void *arg);

#endif
