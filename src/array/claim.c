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

static bool is_within(const sy_group *group, const sy_group *outer) {
    while (group && group != outer)
        group = group->outer;
    return group;
}

/* A request made by a task goes ahead of those that wait, which may be waiting for that task. */
static verdict judge(const sy_claim *claim, const sy_group *within) {
    verdict found = FREE;
    bool earlier = true;
    for (const sy_claim *other = claim->access->array->storage->claims; other;
         other = other->next) {
        const sy_request *rival = other->request;
        earlier &= other != claim;
        if (rival == claim->request || !(rival->granted || (earlier && !within)) ||
            !conflict(other->access, claim->access) || is_within(within, rival->group))
            continue;
        if (rival->is_mapping && rival->granted)
            return MAPPED;
        found = BLOCKED;
    }
    return found;
}

static void join_lines(sy_request *request) {
    for (size_t i = 0; i < request->count; i++) {
        sy_claim **link = &request->accesses[i].array->storage->claims;
        while (*link)
            link = &(*link)->next;
        *link = &request->claims[i];
        **link = (sy_claim){&request->accesses[i], request, NULL};
    }
}

/* Grants the request if it can be. On MAPPED, the message is set. */
static verdict try_to_grant(sy_request *request, const sy_group *within) {
    verdict worst = FREE;
    for (size_t i = 0; i < request->count; i++) {
        verdict found = judge(&request->claims[i], within);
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
    const sy_group *within = sy_sched_group(request->runtime->sched);
    request->granted = false;
    sy_accesses_lock(request->accesses, request->count);
    join_lines(request);
    verdict found = FREE;
    while ((found = try_to_grant(request, within)) == BLOCKED) {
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

void sy_request_give(sy_request *request) {
    sy_accesses_lock(request->accesses, request->count);
    for (size_t i = 0; i < request->count; i++) {
        sy_claim **link = &request->accesses[i].array->storage->claims;
        while (*link != &request->claims[i])
            link = &(*link)->next;
        *link = request->claims[i].next;
    }
    sy_accesses_unlock(request->accesses, request->count);
    sy_bell_ring(&request->runtime->releases, SY_EVERYONE);
}
