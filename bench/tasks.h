/* The parts of the tasks benchmark that only Systole has. */
#ifndef BENCH_TASKS_H
#define BENCH_TASKS_H

#include "harness.h"
#include "peers/tasks.h"

/* Between systole_tasks's start and its stop. */
extern sy_runtime *task_runtime;

/* A shape whose edges are inferred: each task writes its own array, and reads its predecessors'. */
sy_graph *build_inferred(const task_shape *shape, sy_array *const *arrays);

#endif
