/* Groups, and waiting for them. */
#include "sched/seat.h"

/* In place of a waiter: an address that no seat has. */
static sy_seat *done_mark(sy_group *group) {
    return (sy_seat *)(void *)group;
}

sy_lineage sy_sched_lineage(const sy_sched *sched) {
    const sy_seat *seat = sy_seat_of_thread(sched);
    return seat && seat->lineage ? *seat->lineage : (sy_lineage){NULL, 0};
}

void sy_seat_set_lineage(sy_seat *seat, const sy_lineage *lineage) {
    seat->lineage = lineage;
}

bool sy_seat_is_waiter(const sy_seat *seat, sy_group *group) {
    return atomic_load(&group->waiter) == seat;
}

sy_status sy_group_begin(sy_sched *sched, sy_group *group, bool is_detached) {
    sy_lineage outer = sy_sched_lineage(sched);
    group->lineage = (sy_lineage){outer.family ? outer.family : group, outer.depth + 1};
    group->is_detached = is_detached;
    atomic_store_explicit(&group->waiter, NULL, memory_order_relaxed);
    return is_detached && sched->threads == 1 ? sy_sched_start_stand_in(sched) : SY_OK;
}

bool sy_group_is_done(sy_group *group) {
    return atomic_load(&group->waiter) == done_mark(group);
}

void sy_group_finish(sy_group *group) {
    sy_seat *waiter = atomic_exchange(&group->waiter, done_mark(group));
    if (waiter)
        sy_seat_wake(waiter);
}

static bool replace_waiter(sy_group *group, sy_seat *old, sy_seat *waiter) {
    return atomic_compare_exchange_strong(&group->waiter, &old, waiter);
}

sy_status sy_visit_begin(sy_sched *sched, sy_group *group, sy_visit *visit) {
    sy_seat *seat = sy_seat_of_thread(sched);
    bool is_guest = !seat;
    if (is_guest)
        SY_TRY(sy_seat_guest(sched, &seat));
    *visit = (sy_visit){seat, group, seat->group, seat->lineage, is_guest, true};
    seat->group = group;
    seat->lineage = &group->lineage;
    if (group->is_detached)
        visit->is_waiter = replace_waiter(group, NULL, seat);
    else /* no job of it exists yet */
        atomic_store_explicit(&group->waiter, seat, memory_order_relaxed);
    return SY_OK;
}

bool sy_visit_end(sy_visit *visit, double seconds) {
    sy_seat *seat = visit->seat;
    sy_group *group = visit->group;
    double deadline = seconds >= 0 ? sy_now() + seconds : 0;
    /* While another thread is the waiter, this one can only look on. */
    for (sy_backoff backoff = {0};
         !visit->is_waiter && !sy_group_is_done(group) && (seconds < 0 || sy_now() < deadline);) {
        sy_backoff_turn(&backoff);
        visit->is_waiter = replace_waiter(group, NULL, seat);
    }
    /* With one thread, a detached group's jobs are the stand-in's. */
    bool works =
        seconds < 0 && (!group->is_detached || seat->sched->threads > 1 || seat->is_stand_in);
    if (visit->is_waiter && works)
        sy_seat_work(seat, group);
    else if (visit->is_waiter)
        sy_seat_attend(seat, group, deadline);

    bool is_done =
        sy_group_is_done(group) || (visit->is_waiter && !replace_waiter(group, seat, NULL));
    seat->group = visit->outer;
    seat->lineage = visit->outer_lineage;
    if (visit->is_guest)
        sy_seat_leave(seat);
    return is_done;
}
