/* Graphs: tasks and edges, built once and run many times. One thread at a time uses a graph. */
#ifndef SYSTOLE_GRAPH_H
#define SYSTOLE_GRAPH_H

#include <systole/queue.h>
#include <systole/task.h>

typedef struct sy_graph sy_graph;

/* A task's handle, valid while its graph lives. */
typedef struct sy_task {
    sy_graph *graph;
    uint32_t index;
} sy_task;

SY_API sy_graph *sy_graph_create(sy_runtime *runtime, const char *name);

/* Waits first, if the graph has been started. A body lives on for as long as a graph holds it. */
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

/* Points the tasks that were recorded with one array, or with views of it, at another of the same
 * type and shape. The first is always the array as recorded, and host tasks go on asking
 * sy_task_view for it. Views need the two to have the same strides. The next run infers the edges
 * afresh. */
SY_API sy_status sy_graph_rebind(sy_graph *graph, const sy_array *recorded, sy_array *now);

/* Runs every task once, working beside the workers, and gives wrapped memory back. A task that
 * fails skips those that follow it, and the first failure is returned. */
SY_API sy_status sy_graph_run(sy_graph *graph);

/* Starts a run and returns at once. It follows earlier work on its arrays, and later work follows
 * it. A failure to start is returned by the wait as well. */
SY_API sy_status sy_graph_start(sy_graph *graph);

/* Waits for a started run, for some seconds or SY_FOREVER, and returns its result. If the time runs
 * out that is SY_PENDING, and the run goes on. */
SY_API sy_status sy_graph_wait(sy_graph *graph, double seconds);

/* Skips the tasks of the run in flight that have not begun; if there are any, its result is
 * SY_CANCELLED. Any thread may call this. */
SY_API void sy_graph_cancel(sy_graph *graph);

/* Draws the graph as it runs, with its transfers, device graphs and bodies, for Graphviz. */
SY_API sy_status sy_graph_write_dot(sy_graph *graph, const char *path);

typedef struct sy_summary {
    double seconds;          /* from its start to its end */
    double idle_seconds;     /* that threads spent outside any task, added up */
    double critical_seconds; /* along the longest path, which no number of threads would shorten */
    size_t critical_tasks;
    char critical_path[256]; /* "load -> matmul -> ...", as far as it fits */
} sy_summary;

/* Sums up the graph's last run. The runtime must be tracing. */
SY_API sy_status sy_graph_summarise(const sy_graph *graph, sy_summary *summary);

#endif
