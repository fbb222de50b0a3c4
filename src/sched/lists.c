/* Jobs that wait in lists: letters that any thread has posted, a group's mail, and watches. */
#include "sched/seat.h"

static bool may_take(const sy_seat *seat, const sy_group *only, const sy_watch *entry) {
    return only ? entry->job.group == only : !seat->is_stand_in || entry->job.group->is_detached;
}

void sy_sched_post(sy_sched *sched, sy_watch *letter) {
    const sy_group *group = letter->job.group;
    letter->next = NULL;
    sy_lock_take(&sched->post_lock);
    *(sched->first_letter ? &sched->last_letter->next : &sched->first_letter) = letter;
    sched->last_letter = letter;
    atomic_fetch_add(&sched->posted, 1);
    sy_lock_give(&sched->post_lock);
    /* A stand-in may not want it, so the waiter is woken as well. */
    sy_sched_wake(sched, group, sched->threads, sched->threads > 1 ? 1 : 2);
}

bool sy_seat_take_letter(const sy_seat *seat, const sy_group *only, sy_job *job) {
    sy_sched *sched = seat->sched;
    if (atomic_load(&sched->posted) == 0)
        return false;
    sy_lock_take(&sched->post_lock);
    sy_watch *previous = NULL, *letter = sched->first_letter;
    for (; letter && !may_take(seat, only, letter); letter = letter->next)
        previous = letter;
    if (letter && job) {
        *job = letter->job;
        *(previous ? &previous->next : &sched->first_letter) = letter->next;
        sched->last_letter = letter->next ? sched->last_letter : previous;
        atomic_fetch_sub(&sched->posted, 1);
    }
    sy_lock_give(&sched->post_lock);
    if (letter && job && atomic_load(&sched->posted) > 0)
        sy_sched_wake(sched, NULL, sched->threads, 1);
    return letter;
}

/* The lock keeps the waiter from taking the letter, and ending the group, while it is
 * being woken. */
void sy_sched_mail(sy_sched *sched, sy_watch *letter) {
    sy_group *group = letter->job.group;
    sy_lock_take(&sched->post_lock);
    letter->next = atomic_load(&group->mail);
    atomic_store(&group->mail, letter);
    sy_seat *waiter = atomic_load(&group->waiter);
    sy_lock_give(&sched->post_lock);
    if (waiter)
        sy_seat_wake(waiter);
}

bool sy_group_take_mail(sy_sched *sched, sy_group *group, sy_job *job) {
    if (!group || !atomic_load(&group->mail))
        return false;
    sy_lock_take(&sched->post_lock);
    const sy_watch *letter = atomic_load(&group->mail);
    *job = letter->job;
    atomic_store(&group->mail, letter->next);
    sy_lock_give(&sched->post_lock);
    return true;
}

void sy_sched_watch(sy_sched *sched, sy_watch *watch) {
    const sy_group *group = watch->job.group;
    sy_lock_take(&sched->watch_lock);
    watch->next = atomic_load_explicit(&sched->watches, memory_order_relaxed);
    unsigned made = atomic_load_explicit(&sched->watches_made, memory_order_relaxed);
    atomic_store_explicit(&sched->watches_made, made + 1, memory_order_relaxed);
    atomic_store(&sched->watches, watch);
    sy_lock_give(&sched->watch_lock);
    if (!atomic_load(&sched->has_sentry))
        sy_sched_wake(sched, group, sched->threads, 1);
}

/* Unlinks the given watch; with NULL, the first that the seat may take and that is ready. */
static sy_watch *take_watch(sy_sched *sched, const sy_watch *given, const sy_seat *seat,
                            const sy_group *only) {
    sy_watch *previous = NULL, *watch = atomic_load_explicit(&sched->watches, memory_order_relaxed);
    for (; watch; previous = watch, watch = watch->next)
        if (seat ? may_take(seat, only, watch) && watch->ready(watch) : watch == given)
            break;
    if (watch && previous)
        previous->next = watch->next;
    else if (watch)
        atomic_store_explicit(&sched->watches, watch->next, memory_order_relaxed);
    return watch;
}

bool sy_sched_unwatch(sy_sched *sched, sy_watch *watch) {
    sy_lock_take(&sched->watch_lock);
    bool withdrawn = take_watch(sched, watch, NULL, NULL);
    sy_lock_give(&sched->watch_lock);
    return withdrawn;
}

bool sy_seat_poll_watches(const sy_seat *seat, const sy_group *only, sy_job *job) {
    sy_sched *sched = seat->sched;
    if (!atomic_load(&sched->watches) || sy_lock_owner(&sched->watch_lock) ||
        !sy_lock_try(&sched->watch_lock))
        return false;
    const sy_watch *watch = take_watch(sched, NULL, seat, only);
    if (watch)
        *job = watch->job;
    sy_lock_give(&sched->watch_lock);
    return watch;
}
