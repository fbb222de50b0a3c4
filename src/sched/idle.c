/* What a thread does between jobs: it looks for work, spins for a while, and sleeps.
 *
 * A sleeper announces itself and then looks for work once more; whoever offers work does so and
 * then looks for sleepers. Both use sequentially consistent operations, so one sees the other. */
#include "sched/seat.h"

#include <sched.h>

/* Waking a sleeper costs tens of microseconds, so a thread stays up a few times as long. */
static const double SPIN_SECONDS = 200e-6;
/* A thread that waits for a device has nothing better to do, and a nap would make it late. */
static const double WAITER_POLL_SECONDS = 5e-3;
static const double NAP_SECONDS = 100e-6;
/* The sentry stays on after the last watch, so that a series of short runs wakes nobody. */
static const int SENTRY_IDLE_NAPS = 50;

bool sy_seat_wake(sy_seat *seat) {
    if (!atomic_load(&seat->asleep) || !atomic_exchange(&seat->asleep, false))
        return false;
    atomic_fetch_sub(&seat->sched->sleepers, 1);
    sy_bell_wake(&seat->bell, 1);
    return true;
}

void sy_sched_wake_sleepers(sy_sched *sched, const sy_group *group, int below, int count) {
    for (unsigned i = 0, seats = atomic_load(&sched->seat_count); i < seats && count > 0; i++) {
        sy_seat *seat = atomic_load(&sched->seats[i]);
        if (seat->index >= below || !atomic_load(&seat->asleep))
            continue;
        const sy_group *wants = atomic_load(&seat->wants);
        if (!wants || wants == group)
            count -= sy_seat_wake(seat);
    }
}

void sy_sched_watch(sy_sched *sched, sy_watch *watch) {
    const sy_group *group = watch->job.group;
    sy_lock_take(&sched->watch_lock);
    watch->next = atomic_load_explicit(&sched->watches, memory_order_relaxed);
    atomic_store_explicit(&sched->watches_made,
                          atomic_load_explicit(&sched->watches_made, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    atomic_store(&sched->watches, watch);
    sy_lock_give(&sched->watch_lock);
    if (!atomic_load(&sched->has_sentry))
        sy_sched_wake(sched, group, sched->threads, 1);
}

/* Unlinks the given watch; with NULL, the first that is ready and is of the group only. */
static sy_watch *take_watch(sy_sched *sched, const sy_watch *given, const sy_group *only) {
    sy_watch *previous = NULL, *watch = atomic_load_explicit(&sched->watches, memory_order_relaxed);
    for (; watch; previous = watch, watch = watch->next)
        if (given ? watch == given : (!only || watch->job.group == only) && watch->ready(watch))
            break;
    if (watch && previous)
        previous->next = watch->next;
    else if (watch)
        atomic_store_explicit(&sched->watches, watch->next, memory_order_relaxed);
    return watch;
}

bool sy_sched_unwatch(sy_sched *sched, sy_watch *watch) {
    sy_lock_take(&sched->watch_lock);
    bool withdrawn = take_watch(sched, watch, NULL);
    sy_lock_give(&sched->watch_lock);
    return withdrawn;
}

static bool poll_watches(sy_sched *sched, const sy_group *only, sy_job *job) {
    if (!atomic_load(&sched->watches) || sy_lock_owner(&sched->watch_lock) ||
        !sy_lock_try(&sched->watch_lock))
        return false;
    const sy_watch *watch = take_watch(sched, NULL, only);
    if (watch)
        *job = watch->job;
    sy_lock_give(&sched->watch_lock);
    return watch;
}

static bool steal(sy_seat *thief, const sy_group *only, sy_job *job) {
    sy_sched *sched = thief->sched;
    unsigned seats = atomic_load(&sched->seat_count);
    for (unsigned i = 0; i < seats; i++, thief->victim++) {
        thief->victim = thief->victim < seats ? thief->victim : 0;
        sy_deque *deque = &atomic_load(&sched->seats[thief->victim])->deque;
        if (sy_deque_steal(deque, only, job)) {
            if (sy_deque_offers(deque, NULL))
                sy_sched_wake(sched, job->group, sched->threads, 1);
            return true;
        }
    }
    return false;
}

static bool is_finished(const sy_seat *seat, sy_group *group) {
    return atomic_load(group ? &group->done : &seat->sched->stopping);
}

/* Looks for work for some time, and does the first that it finds. Returns false if none came. */
static bool spin(sy_seat *seat, sy_group *group, double seconds) {
    enum {
        TURNS_A_STEAL = 8, /* a loop is looked for on every turn: it is one shared line */
        TURNS_A_CLOCK = 64,
        TURNS_A_YIELD = 512
    };
    double deadline = 0;
    for (unsigned turn = 0;; turn++) {
        sy_job job;
        if (is_finished(seat, group) || sy_boards_help(seat, group))
            return true;
        if (turn % TURNS_A_STEAL == 0 &&
            (steal(seat, group, &job) || poll_watches(seat->sched, group, &job))) {
            sy_seat_run(seat, job);
            return true;
        }
        if (seconds == 0)
            return false;
        if (turn % TURNS_A_CLOCK == TURNS_A_CLOCK - 1) {
            double now = sy_now();
            deadline = deadline > 0 ? deadline : now + seconds;
            if (now > deadline)
                return false;
        }
        if (turn % TURNS_A_YIELD == TURNS_A_YIELD - 1)
            sched_yield();
        sy_relax();
    }
}

static bool work_is_offered(sy_seat *seat, const sy_group *only) {
    sy_sched *sched = seat->sched;
    for (unsigned i = 0, seats = atomic_load(&sched->seat_count); i < seats; i++)
        if (sy_deque_offers(&atomic_load(&sched->seats[i])->deque, only))
            return true;
    return sy_boards_offer(seat, only);
}

/* Sleeps, unless there is work. Returns false if it was only the time that ran out. */
static bool sleep_for(sy_seat *seat, sy_group *group, double seconds) {
    sy_sched *sched = seat->sched;
    unsigned heard = sy_bell_listen(&seat->bell);
    atomic_store(&seat->wants, group);
    atomic_store(&seat->asleep, true);
    atomic_fetch_add(&sched->sleepers, 1);

    bool unwatched = seconds == SY_FOREVER && atomic_load(&sched->watches) &&
                     (group || !atomic_load(&sched->has_sentry));
    bool wanted = unwatched || is_finished(seat, group) || work_is_offered(seat, group);
    if (wanted)
        sy_bell_leave(&seat->bell);
    else
        sy_bell_sleep(&seat->bell, heard, seconds);

    if (!atomic_exchange(&seat->asleep, false))
        return true;
    atomic_fetch_sub(&sched->sleepers, 1);
    return wanted;
}

/* Naps and polls while there are watches. Returns false once there have long been none. */
static bool stand_sentry(sy_seat *seat) {
    sy_sched *sched = seat->sched;
    sy_job job = {0};
    bool busy = false;
    unsigned seen = 0;
    for (int idle_naps = 0; !busy && idle_naps < SENTRY_IDLE_NAPS; idle_naps++) {
        busy = sleep_for(seat, NULL, NAP_SECONDS) || poll_watches(sched, NULL, &job);
        unsigned made = atomic_load_explicit(&sched->watches_made, memory_order_relaxed);
        if (made != seen || atomic_load(&sched->watches))
            idle_naps = 0;
        seen = made;
    }
    atomic_store(&sched->has_sentry, false);
    if (busy && atomic_load(&sched->watches))
        sy_sched_wake(sched, NULL, sched->threads, 1);
    if (job.work)
        sy_seat_run(seat, job);
    return busy;
}

static void rest(sy_seat *seat, unsigned *watches_seen) {
    sy_sched *sched = seat->sched;
    unsigned made = atomic_load_explicit(&sched->watches_made, memory_order_relaxed);
    bool sentry_wanted = made != *watches_seen || atomic_load(&sched->watches);
    *watches_seen = made;
    if (!sentry_wanted || atomic_exchange(&sched->has_sentry, true) || !stand_sentry(seat))
        sleep_for(seat, NULL, SY_FOREVER);
}

static void await(sy_seat *seat, sy_group *group) {
    if (!atomic_load(&seat->sched->watches))
        sleep_for(seat, group, SY_FOREVER);
    else if (!spin(seat, group, WAITER_POLL_SECONDS))
        while (!sleep_for(seat, group, NAP_SECONDS) && !spin(seat, group, 0) &&
               atomic_load(&seat->sched->watches)) {
        }
}

void sy_seat_work(sy_seat *seat, sy_group *group) {
    unsigned watches_seen = 0;
    while (!is_finished(seat, group)) {
        sy_job job;
        if (sy_deque_last(&seat->deque, &job) && (!group || job.group == group) &&
            sy_deque_pop(&seat->deque))
            sy_seat_run(seat, job);
        else if (spin(seat, group, SPIN_SECONDS))
            continue;
        else if (group)
            await(seat, group);
        else
            rest(seat, &watches_seen);
    }
}
