/* Graphs: tasks and edges, built once and run many times. One thread at a time uses a graph. */
#ifndef SYSTOLE_GRAPH_H
#define SYSTOLE_GRAPH_H

#include <systole/array.h>
#include <systole/queue.h>

typedef struct sy_graph sy_graph;

/* A task's handle, valid while its graph lives. */
typedef struct sy_task {
    sy_graph *graph;
    uint32_t index;
} sy_task;

/* What a running host task is given. */
typedef struct sy_context sy_context;

/* Returns SY_OK, or fails with sy_task_fail or with the status of a Systole call that failed. */
typedef sy_status (*sy_task_fn)(sy_context *context, void *arg);

typedef struct sy_arrays {
    int count;
    sy_array *const *array;
} sy_arrays;

#define SY_ARRAYS(...)                                                                             \
    ((sy_arrays){SY_COUNT_OF(sy_array *, __VA_ARGS__), (sy_array *const[]){__VA_ARGS__}})

typedef struct sy_task_desc {
    const char *name;
    sy_task_fn run; /* NULL makes a task that only joins edges */
    void *arg;
    size_t arg_size;  /* if not 0, the task gets its own copy of that many bytes at arg */
    sy_arrays reads;  /* edges and transfers are inferred from these two */
    sy_arrays writes; /* elements that the task leaves alone keep their values */
} sy_task_desc;

SY_API sy_graph *sy_graph_create(sy_runtime *runtime, const char *name);
SY_API void sy_graph_destroy(sy_graph *graph);

/* A failure while building poisons the graph: running or drawing it returns that failure. */

/* A queue that records its operations as tasks of the graph, which owns it. Devices are named as
 * for sy_queue_create; all the graph's "auto" work goes to one device. */
SY_API sy_queue *sy_graph_queue(sy_graph *graph, const char *device);

/* The task of the operation that the queue recorded last. */
SY_API sy_task sy_queue_last_task(const sy_queue *queue);

/* Adds a host task. It follows each earlier task that writes what it touches, or reads what it
 * writes. */
SY_API sy_task sy_graph_add(sy_graph *graph, const sy_task_desc *desc);

/* Adds an edge: after starts once before has finished. */
SY_API sy_status sy_task_precede(sy_task before, sy_task after);

/* Runs every task once, working beside the workers, and gives wrapped memory back. A task that
 * fails skips those that follow it, and the first failure is returned. */
SY_API sy_status sy_graph_run(sy_graph *graph);

/* Draws the graph as it runs, transfers and device graphs included, for Graphviz. */
SY_API sy_status sy_graph_write_dot(sy_graph *graph, const char *path);

/* The host's view of an array that the task declared; for any other, all zeros. */
SY_API sy_view sy_task_view(const sy_context *context, const sy_array *array);

/* From 0 to the number of threads - 1, and different for tasks of a run that overlap in time. */
SY_API int sy_task_worker(const sy_context *context);

/* return sy_task_fail(context, "no frame %d", frame); */
SY_API sy_status sy_task_fail(sy_context *context, const char *format, ...) SY_PRINTF(2);

#endif
