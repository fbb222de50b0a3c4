/* The device "auto": where a piece of work will be done soonest. */
#ifndef SY_GRAPH_PLACE_H
#define SY_GRAPH_PLACE_H

#include "graph/operation.h"

typedef struct sy_workload {
    sy_runtime *runtime;
    const sy_operation *const *operations;
    size_t operation_count;
    const sy_access *data; /* what they touch */
    size_t data_count;
} sy_workload;

/* What earlier runs of one workload have shown. All zeros means none. */
typedef struct sy_history {
    uint64_t key;
    double forgone_seconds; /* the saving missed so far by not moving its data */
    int host_runs_left;     /* before the host, which is best by far, is questioned again */
    struct sy_timing {
        double seconds;
        double unused_seconds; /* of work done elsewhere since it was last measured */
        int runs;
    } on[SY_MAX_DEVICES];
} sy_history;

/* Returns a started device. */
sy_device *sy_place(const sy_workload *workload, sy_history *history);

void sy_history_record(sy_history *history, const sy_device *device, double seconds);

/* For a device that turned out to lack the memory or a library. */
void sy_history_rule_out(sy_history *history, const sy_device *device);

/* The same for operations that would take the same time. */
uint64_t sy_history_key(const sy_operation *operation);

#endif
