/* One-off tasks. Each is a graph of one task, launched with a gate for each future that it
 * follows. */
#include "graph/graph.h"

#include <stdlib.h>
#include <systole/future.h>

/* One future's wish to hear of another's end. */
typedef struct tie {
    sy_future *follower;
    sy_future *leader; /* NULL once that has ended; under the follower's lock */
    struct tie *next;
} tie;

struct sy_future {
    sy_start start;
    sy_graph *graph;
    atomic_size_t references;
    sy_lock lock;
    bool has_ended;
    tie *followers;
    int leader_count;
    tie leaders[];
};

static void release(sy_future *future) {
    if (atomic_fetch_sub(&future->references, 1) != 1)
        return;
    sy_graph_release(future->graph);
    free(future);
}

static void let_go(tie *link, const sy_future *leader) {
    sy_future *follower = link->follower;
    sy_lock_take(&follower->lock);
    link->leader = NULL;
    sy_lock_give(&follower->lock);
    sy_start_open(&follower->start, &leader->graph->result);
}

static void on_finish(sy_start *start) {
    sy_future *future = SY_OWNER(start, sy_future, start);
    sy_lock_take(&future->lock);
    future->has_ended = true;
    tie *next = future->followers;
    sy_lock_give(&future->lock);
    while (next) {
        tie *link = next;
        next = link->next;
        let_go(link, future);
    }
}

static void follow(tie *link) {
    sy_future *leader = link->leader;
    sy_lock_take(&leader->lock);
    bool has_ended = leader->has_ended;
    if (!has_ended) {
        link->next = leader->followers;
        leader->followers = link;
    }
    sy_lock_give(&leader->lock);
    if (has_ended)
        let_go(link, leader);
}

static sy_status start(sy_runtime *runtime, const sy_task_desc *desc, sy_futures after,
                       sy_future **made) {
    SY_TRY(sy_runtime_check(runtime));
    for (int i = 0; i < after.count; i++) {
        if (!after.future || !after.future[i])
            return sy_fail_null("a future in after");
        if (after.future[i]->graph->runtime != runtime)
            return sy_fail(SY_INVALID, "a future in after belongs to another runtime");
    }
    size_t leaders = (size_t)sy_max(after.count, 0);
    sy_future *future = calloc(1, sizeof *future + leaders * sizeof(tie));
    if (!future)
        return sy_fail_memory();
    future->start.gates = leaders;
    future->start.on_finish = on_finish;
    future->leader_count = (int)leaders;
    atomic_init(&future->references, 1);
    for (size_t i = 0; i < leaders; i++)
        future->leaders[i] = (tie){future, after.future[i], NULL};

    future->graph = sy_graph_create(runtime, "one-off tasks");
    sy_graph_add(future->graph, desc);
    sy_status status = sy_graph_launch(future->graph, &future->start);
    if (status != SY_OK) {
        release(future);
        return status;
    }
    for (size_t i = 0; i < leaders; i++)
        follow(&future->leaders[i]);
    *made = future;
    return SY_OK;
}

sy_future *sy_async(sy_runtime *runtime, const sy_task_desc *desc, sy_futures after) {
    sy_future *future = NULL;
    sy_status status = start(runtime, desc, after, &future);
    return sy_constructed("async", status, future);
}

/* With a new reference; or NULL. */
static sy_future *unfinished_leader(sy_future *future) {
    sy_future *found = NULL;
    sy_lock_take(&future->lock);
    for (int i = 0; i < future->leader_count && !found; i++)
        found = future->leaders[i].leader;
    if (found)
        atomic_fetch_add(&found->references, 1);
    sy_lock_give(&future->lock);
    return found;
}

/* The futures that one follows are work that its waiter waits for, so it helps with them first.
 * Else workers that all waited would leave nobody to run them. */
static void help_leaders(sy_future *future) {
    SY_LIST(sy_future *) path = {0};
    for (;;) {
        sy_future *last = path.count ? path.items[path.count - 1] : future,
                  *leader = unfinished_leader(last);
        if (leader && SY_LIST_PUSH(&path, leader) == SY_OK)
            continue;
        if (!leader && path.count == 0)
            break;
        if (!leader)
            leader = path.items[--path.count];
        sy_graph_await(leader->graph, SY_FOREVER);
        release(leader);
    }
    free((void *)path.items);
}

static sy_status wait_for(sy_future *future, double seconds) {
    if (!future)
        return sy_fail_null("the future");
    SY_TRY(sy_runtime_check(future->graph->runtime));
    if (seconds < 0)
        help_leaders(future);
    return sy_graph_await(future->graph, seconds);
}

sy_status sy_future_wait(sy_future *future, double seconds) {
    return sy_in_call("future_wait", wait_for(future, seconds));
}

void sy_future_destroy(sy_future *future) {
    if (!future || sy_runtime_is_inherited(future->graph->runtime))
        return;
    while (!sy_group_is_done(&future->graph->group))
        wait_for(future, SY_FOREVER);
    release(future);
}
