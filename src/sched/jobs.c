/* Pushing, taking and running jobs. In a scheduler of one thread nobody steals. */
#include "sched/seat.h"

void sy_seat_run(sy_seat *seat, const sy_job *job) {
    const sy_group *group = seat->group;
    const sy_lineage *lineage = seat->lineage;
    const sy_scope *scope = seat->scope;
    if (seat->depth < SY_SCOPES) {
        sy_scope *own = &seat->scopes[seat->depth];
        atomic_store_explicit(&own->work, job->work, memory_order_relaxed);
        atomic_store_explicit(&own->outer, job->function ? job->scope : NULL, memory_order_relaxed);
        seat->scope = own;
    }
    seat->depth++;
    seat->group = job->group;
    seat->lineage = &job->group->lineage;
    job->work->run(job, seat);
    seat->depth--;
    seat->group = group;
    seat->lineage = lineage;
    seat->scope = scope;
}

void sy_seat_push(sy_seat *seat, const sy_job *job) {
    sy_sched *sched = seat->sched;
    const sy_group *group = job->group;
    if (!sy_deque_push(&seat->deque, job, seat->scope, sched->threads > 1))
        sy_seat_run(seat, job);
    else if (sched->threads > 1)
        sy_sched_wake(sched, group, sched->threads, 1);
}

bool sy_seat_take_back(sy_seat *seat, const sy_work *work, sy_job *job) {
    return sy_deque_last(&seat->deque, job) && job->work == work &&
           sy_deque_pop(&seat->deque, seat->sched->threads > 1);
}

bool sy_seat_pop(sy_seat *seat, const sy_group *only, sy_job *job) {
    return sy_deque_last(&seat->deque, job) && (!only || job->group == only) &&
           sy_deque_pop(&seat->deque, seat->sched->threads > 1);
}

static bool is_in_group(const sy_job *job, const void *only) {
    return !only || job->group == only;
}

static bool is_offspring(const sy_job *job, const void *work) {
    const sy_scope *scope = job->function ? job->scope : NULL;
    for (int steps = 0; scope && steps < SY_SCOPES; steps++) {
        if (atomic_load_explicit(&scope->work, memory_order_relaxed) == work)
            return true;
        scope = atomic_load_explicit(&scope->outer, memory_order_relaxed);
    }
    return false;
}

SY_INLINE bool steal(sy_seat *thief, bool (*suits)(const sy_job *, const void *),
                     const void *wanted, sy_job *job) {
    sy_sched *sched = thief->sched;
    unsigned seats = sched->threads > 1 ? atomic_load(&sched->seat_count) : 0;
    for (unsigned i = 0; i < seats; i++, thief->victim++) {
        thief->victim = thief->victim < seats ? thief->victim : 0;
        sy_deque *deque = &atomic_load(&sched->seats[thief->victim])->deque;
        int_fast64_t top = 0;
        sy_job next;
        if (!sy_deque_first(deque, &top, job) || !suits(job, wanted) || !sy_deque_steal(deque, top))
            continue;
        if (sy_deque_first(deque, &top, &next))
            sy_sched_wake(sched, next.group, sched->threads, 1);
        return true;
    }
    return false;
}

bool sy_seat_steal(sy_seat *thief, const sy_group *only, sy_job *job) {
    return steal(thief, is_in_group, only, job);
}

bool sy_seat_help_offspring(sy_seat *seat, const sy_work *work) {
    sy_job job;
    if (seat->depth >= SY_SCOPES || !steal(seat, is_offspring, work, &job))
        return false;
    sy_seat_run(seat, &job);
    return true;
}

bool sy_seats_offer(const sy_seat *thief, const sy_group *only) {
    sy_sched *sched = thief->sched;
    for (unsigned i = sched->threads > 1 ? atomic_load(&sched->seat_count) : 0; i-- > 0;) {
        int_fast64_t top = 0;
        sy_job job;
        if (sy_deque_first(&atomic_load(&sched->seats[i])->deque, &top, &job) &&
            is_in_group(&job, only))
            return true;
    }
    return false;
}
