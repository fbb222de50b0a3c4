/* Semaphores whose waiters are letters, not threads. */
#ifndef SY_GRAPH_SEMAPHORE_H
#define SY_GRAPH_SEMAPHORE_H

#include "graph/run.h"

struct sy_semaphore {
    sy_runtime *runtime;
    atomic_size_t references;
    sy_lock lock;
    int free;
    struct sy_permit *first, *last; /* in line */
};

/* One node's share of a semaphore, or its place in the line. */
typedef struct sy_permit {
    sy_semaphore *semaphore; /* NULL for a node that needs none */
    bool is_held;
    sy_watch letter;
    struct sy_permit *next;
} sy_permit;

bool sy_permit_try(sy_permit *permit);

/* Returns SY_OK with the permit held; or SY_PENDING, and the node is run again once it is. */
sy_status sy_permit_take(sy_permit *permit, sy_context *context);

/* Does nothing unless it is held. */
void sy_permit_give(sy_permit *permit);

#endif
