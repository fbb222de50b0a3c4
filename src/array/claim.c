/* Claims: each storage's line of requests. */
#include "array/claim.h"

typedef enum verdict {
    FREE,
    BLOCKED,
    MAPPED
} verdict;

static bool conflict(const sy_access *a, const sy_access *b) {
    return (sy_access_writes(a) || sy_access_writes(b)) &&
           sy_box_overlaps(&a->array->box, &b->array->box);
}

static bool is_within(sy_lineage inner, sy_lineage outer) {
    return outer.family && outer.family == inner.family && outer.depth <= inner.depth;
}

/* A request made by a task goes ahead of those that wait, which may be waiting for that task. */
static verdict judge(const sy_claim *claim) {
    sy_lineage within = claim->request->within;
    verdict found = FREE;
    bool earlier = true;
    for (const sy_claim *other = claim->access->array->storage->claims; other;
         other = other->next) {
        const sy_request *rival = other->request;
        earlier &= other != claim;
        if (rival == claim->request || !(rival->granted || (earlier && !within.family)) ||
            !conflict(other->access, claim->access) || is_within(within, rival->own))
            continue;
        if (rival->is_mapping && rival->granted)
            return MAPPED;
        found = BLOCKED;
    }
    return found;
}

/* Takes the locks, and keeps them. */
static void join_lines(sy_request *request) {
    request->within = sy_sched_lineage(request->runtime->sched);
    request->granted = false;
    atomic_init(&request->is_posted, false);
    sy_accesses_lock(request->accesses, request->count);
    for (size_t i = 0; i < request->count; i++) {
        sy_claim **link = &request->accesses[i].array->storage->claims;
        while (*link)
            link = &(*link)->next;
        *link = &request->claims[i];
        **link = (sy_claim){&request->accesses[i], request, NULL};
    }
}

/* Grants the request if it can be. On MAPPED, the message is set. */
static verdict try_to_grant(sy_request *request) {
    verdict worst = FREE;
    for (size_t i = 0; i < request->count; i++) {
        verdict found = judge(&request->claims[i]);
        if (found == MAPPED)
            sy_set_message("%s is mapped; unmap it first",
                           sy_storage_name(request->accesses[i].array->storage));
        worst = found > worst ? found : worst;
    }
    request->granted = worst == FREE;
    return worst;
}

sy_status sy_request_take(sy_request *request) {
    sy_bell *bell = &request->runtime->releases;
    join_lines(request);
    verdict found = FREE;
    while ((found = try_to_grant(request)) == BLOCKED) {
        unsigned heard = sy_bell_listen(bell);
        sy_accesses_unlock(request->accesses, request->count);
        sy_bell_sleep(bell, heard, SY_FOREVER);
        sy_accesses_lock(request->accesses, request->count);
    }
    sy_accesses_unlock(request->accesses, request->count);
    if (found == MAPPED)
        sy_request_give(request);
    else if (request->is_mapping) /* those behind it are refused now, and must not sleep on */
        sy_bell_ring(bell, SY_EVERYONE);
    return found == MAPPED ? SY_INVALID : SY_OK;
}

sy_status sy_request_join(sy_request *request, bool *granted) {
    join_lines(request);
    verdict found = try_to_grant(request);
    atomic_store(&request->is_posted, found == MAPPED); /* it is leaving, and wants no letter */
    sy_accesses_unlock(request->accesses, request->count);
    *granted = found == FREE;
    if (found == MAPPED)
        sy_request_give(request);
    return found == MAPPED ? SY_INVALID : SY_OK;
}

bool sy_request_retry(sy_request *request) {
    const sy_access *accesses = request->accesses;
    size_t count = request->count;
    sy_accesses_lock(accesses, count);
    bool granted = try_to_grant(request) == FREE;
    atomic_store(&request->is_posted, granted);
    sy_accesses_unlock(accesses, count);
    return granted;
}

/* Those that wait behind a writer of the whole box cannot be free yet, unless they go ahead. */
static void notify_line(const sy_access *released) {
    bool is_covered = false;
    for (const sy_claim *other = released->array->storage->claims; other; other = other->next) {
        sy_request *rival = other->request;
        if (rival->granted || !conflict(other->access, released))
            continue;
        if (rival->letter && (!is_covered || rival->within.family) &&
            !atomic_exchange(&rival->is_posted, true))
            sy_sched_post(rival->runtime->sched, rival->letter);
        is_covered |= sy_access_writes(other->access) &&
                      sy_box_contains(&other->access->array->box, &released->array->box);
    }
}

void sy_request_give(sy_request *request) {
    sy_accesses_lock(request->accesses, request->count);
    for (size_t i = 0; i < request->count; i++) {
        sy_claim **link = &request->accesses[i].array->storage->claims;
        while (*link != &request->claims[i])
            link = &(*link)->next;
        *link = request->claims[i].next;
    }
    for (size_t i = 0; i < request->count; i++)
        notify_line(&request->accesses[i]);
    sy_accesses_unlock(request->accesses, request->count);
    sy_bell_ring(&request->runtime->releases, SY_EVERYONE);
}
