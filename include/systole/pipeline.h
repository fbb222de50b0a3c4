/* Pipelines: a stream of items through stages, several items at a time. */
#ifndef SYSTOLE_PIPELINE_H
#define SYSTOLE_PIPELINE_H

#include <systole/graph.h>

/* An item has one slot from its first stage to its last, and no other item has that meanwhile. So
 * the program keeps its buffers in arrays that are indexed by slot. */
typedef struct sy_item {
    int64_t number; /* from 0 */
    int slot;
} sy_item;

/* Returns SY_OK, what one of the calls below returns, or the status of a Systole call that
 * failed. */
typedef sy_status (*sy_stage_fn)(sy_item *item, void *arg);

typedef struct sy_stage {
    const char *name;
    sy_stage_fn run;
    void *arg;
    bool parallel; /* if not, it takes one item at a time, in order; the first stage must */
} sy_stage;

typedef struct sy_stages {
    int count;
    const sy_stage *stage;
} sy_stages;

#define SY_STAGES(...)                                                                             \
    ((sy_stages){SY_COUNT_OF(sy_stage, __VA_ARGS__), SY_LIST_OF(sy_stage, __VA_ARGS__)})

/* Equals
 *
 *     for (number = 0; the first stage has not ended the stream; number++)
 *         for (each stage, unless the item has been dropped) stage.run(item, stage.arg);
 *
 * with up to slots items in flight. After a failure the earlier items finish and the later ones
 * stop. */
SY_API sy_status sy_pipeline_run(sy_runtime *runtime, int slots, sy_stages stages);

/* For the first stage: there is no such item. */
SY_API sy_status sy_item_end(sy_item *item);

/* The later stages pass this item over, and the others go on. */
SY_API sy_status sy_item_drop(sy_item *item);

SY_API sy_status sy_item_fail(sy_item *item, const char *format, ...) SY_PRINTF(2);

/* The stage ends when a run of the graph does, and occupies no thread until then. The graph is
 * usually the slot's own. */
SY_API sy_status sy_item_run(sy_item *item, sy_graph *graph);

#endif
