/* A graph's state: what was built, what was inferred from that, and what is run. */
#ifndef SY_GRAPH_GRAPH_H
#define SY_GRAPH_GRAPH_H

#include "array/claim.h"
#include "base/arena.h"
#include "base/map.h"
#include "graph/hazards.h"
#include "graph/node.h"
#include "graph/place.h"

/* What follows from the tasks alone, whatever the devices. */
typedef struct sy_analysis {
    bool is_made;
    /* Where the graph's dag ended, before the inferred edges and joins were added. */
    sy_dag_mark built;
    /* For each storage, an access around all that is only read, and one around all else. */
    SY_LIST(sy_access) data;
    sy_map data_places;
    sy_claim *claims;
    SY_LIST(const sy_operation *) unplaced; /* the operations on "auto" */
    /* Set if the graph is just this, on the arrays that it was recorded with. */
    const sy_operation_node *lone;
} sy_analysis;

/* What only some graphs hold. Each has a reference of the graph's. */
typedef struct sy_holdings {
    SY_LIST(sy_graph *) bodies;
    SY_LIST(sy_semaphore *) semaphores;
    SY_LIST(sy_array *) recorded;             /* arrays that tasks have been rebound from */
    SY_LIST(const sy_operation *) operations; /* of the kinds that have a release */
} sy_holdings;

struct sy_graph {
    sy_runtime *runtime;
    const char *name;
    atomic_size_t references;
    sy_arena arena;
    sy_dag dag; /* the tasks and their edges */
    sy_hazards hazards;
    sy_holdings held;
    bool has_operations; /* itself or in a body */
    bool names_gpu;      /* for some operation of its own */
    sy_status poison;
    char *poison_message;

    sy_analysis analysis;
    sy_history *history;        /* if some work is on "auto" */
    struct sy_program *program; /* if there are operations */
    bool is_prepared;           /* whether run is ready, and the memory reserved */

    /* As a body. Whoever runs it has its turn, and is its holder if that is a task. */
    _Atomic(const sy_graph *)
        parent; /* NULL; the one graph that holds it; or itself, if several do */
    sy_semaphore turn;
    sy_control_node *holder;

    /* As a run of its own. */
    atomic_bool is_running, cancelled;
    bool is_started; /* by sy_graph_start, and not yet waited for */
    sy_group group;
    sy_request request;
    sy_permit own_turn;
    struct sy_start *start, *own_start; /* this run's, and the one for sy_graph_start */
    double start_time, busy_at_start;
    sy_failure
        result; /* apart from the run's, which a task that holds the graph may reuse at once */
    sy_summary *summary; /* when tracing */
    sy_run run;
};

/* analysis.c */
sy_status sy_graph_analyse(sy_graph *graph);
void sy_graph_forget_analysis(sy_graph *graph);
bool sy_graph_writes(const void *graph, const sy_storage *storage);

/* compile.c: readies the graph's run, choosing a device for "auto". */
sy_status sy_graph_compile(sy_graph *graph);

/* Forgets all that was derived from the tasks. */
void sy_graph_invalidate(sy_graph *graph);

/* build.c. The first refuses a graph that is NULL, inherited through a fork, or poisoned. */
sy_status sy_graph_check(const sy_graph *graph);
SY_API sy_status sy_graph_poison(sy_graph *graph, sy_status status);
void sy_graph_release(sy_graph *graph);

/* Around each change. A failure that the second is given poisons the graph. */
sy_status sy_graph_begin_change(sy_graph *graph);
sy_task sy_graph_end_addition(sy_graph *graph, const char *call, sy_status status);

/* A node of the given size, followed by room for its accesses; and adding it once they are filled
 * in. */
void *sy_graph_new_node(sy_graph *graph, sy_node_kind kind, size_t bytes, size_t count);
sy_status sy_graph_add_node(sy_graph *graph, sy_node *node, const char *name);

/* execute.c: a run that nobody need wait for. It begins once it has its arrays and has been opened
 * gates times, one of them with a failure perhaps. on_finish is called, before any wait returns. */
typedef struct sy_start {
    sy_graph *graph;
    size_t gates;
    void (*on_finish)(struct sy_start *start);
    void *arg;
    sy_group
        *within; /* if not NULL, the group whose waiter it serves; it then has no wait of its own */

    atomic_size_t closed_gates;
    sy_work begin_work, claim_work;
    sy_watch begin_letter, claim_letter;
    sy_lock lock;
    sy_failure failure;
} sy_start;

sy_status sy_graph_launch(sy_graph *graph, sy_start *start);
void sy_start_open(sy_start *start, const sy_failure *failure);

/* Waits for it; and, once it is over, lets the graph run again. */
sy_status sy_graph_await(sy_graph *graph, double seconds);
void sy_graph_retire(sy_graph *graph);

/* summary.c */
void sy_graph_sum_up(sy_graph *graph);

#endif
