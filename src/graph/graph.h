/* A graph's state: what was built, what was inferred from that, and what is run. */
#ifndef SY_GRAPH_GRAPH_H
#define SY_GRAPH_GRAPH_H

#include "array/claim.h"
#include "base/arena.h"
#include "graph/hazards.h"
#include "graph/node.h"
#include "graph/place.h"

/* What follows from the tasks alone, whatever the devices. */
typedef struct sy_analysis {
    sy_dag inferred;   /* the tasks with all their edges, if any have arrays */
    const sy_dag *dag; /* that, or the graph's own; NULL until the analysis is made */
    /* For each storage, an access around all that is only read and one around all that is written.
     */
    SY_LIST(sy_access) data;
    sy_map data_places;
    sy_claim *claims;
    SY_LIST(const sy_operation *) unplaced; /* the operations on "auto" */
} sy_analysis;

struct sy_graph {
    sy_runtime *runtime;
    const char *name;
    sy_arena arena;
    sy_dag dag; /* the tasks, and the edges added by hand */
    sy_hazards hazards;
    bool has_operations;
    atomic_bool is_running;

    sy_analysis analysis;
    sy_history *history;        /* if some work is on "auto" */
    struct sy_program *program; /* if there are operations */
    bool is_prepared;           /* whether run is ready, and the memory reserved */

    sy_group group;
    sy_request request;
    sy_status poison;
    char *poison_message;
    sy_run run;
};

/* analysis.c */
sy_status sy_graph_analyse(sy_graph *graph);
void sy_analysis_free(sy_analysis *analysis);
bool sy_graph_writes(const void *graph, const sy_storage *storage);

/* compile.c: readies the graph's run, choosing a device for "auto". */
sy_status sy_graph_compile(sy_graph *graph);

/* Forgets all that was derived from the tasks. */
void sy_graph_invalidate(sy_graph *graph);

/* build.c: refuses a graph that is NULL, inherited through a fork, or poisoned. */
sy_status sy_graph_check(const sy_graph *graph);

#endif
