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
        const void *wants = atomic_load(&seat->wants);
        if (!wants || wants == group)
            count -= sy_seat_wake(seat);
    }
}

static bool is_finished(const sy_seat *seat, sy_group *group) {
    return group ? sy_group_is_done(group) : atomic_load(&seat->sched->stopping);
}

/* For a thread that is about to be busy, and may have been the only one that polled. */
static void leave_watches(sy_sched *sched) {
    if (atomic_load(&sched->watches) && !atomic_load(&sched->has_sentry))
        sy_sched_wake(sched, NULL, sched->threads, 1);
}

static bool find_job(sy_seat *seat, sy_group *group, sy_job *job) {
    return sy_seat_steal(seat, group, job) || sy_seat_take_letter(seat, group, job) ||
           sy_group_take_mail(seat->sched, group, job) || sy_seat_poll_watches(seat, group, job);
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
        if (turn % TURNS_A_STEAL == 0 && find_job(seat, group, &job)) {
            leave_watches(seat->sched);
            sy_seat_run(seat, &job);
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

static bool has_work(sy_seat *seat, sy_group *group, bool is_for_good) {
    sy_sched *sched = seat->sched;
    bool unwatched =
        is_for_good && atomic_load(&sched->watches) && (group || !atomic_load(&sched->has_sentry));
    return unwatched || sy_seats_offer(seat, group) || sy_boards_offer(seat, group) ||
           sy_seat_take_letter(seat, group, NULL);
}

/* Sleeps, unless there is work; or if it only attends, mail. Returns false if only the time ran
 * out. */
static bool sleep_for(sy_seat *seat, sy_group *group, double seconds, bool only_attends) {
    sy_sched *sched = seat->sched;
    unsigned heard = sy_bell_listen(&seat->bell);
    atomic_store(&seat->wants, only_attends ? (const void *)seat : group);
    atomic_store(&seat->asleep, true);
    atomic_fetch_add(&sched->sleepers, 1);

    bool wanted = is_finished(seat, group) || (group && atomic_load(&group->mail)) ||
                  (!only_attends && has_work(seat, group, seconds < 0));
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
        busy = sleep_for(seat, NULL, NAP_SECONDS, false) || sy_seat_poll_watches(seat, NULL, &job);
        unsigned made = atomic_load_explicit(&sched->watches_made, memory_order_relaxed);
        if (made != seen || atomic_load(&sched->watches))
            idle_naps = 0;
        seen = made;
    }
    atomic_store(&sched->has_sentry, false);
    if (busy)
        leave_watches(sched);
    if (job.work)
        sy_seat_run(seat, &job);
    return busy;
}

static void rest(sy_seat *seat, unsigned *watches_seen) {
    sy_sched *sched = seat->sched;
    unsigned made = atomic_load_explicit(&sched->watches_made, memory_order_relaxed);
    bool sentry_wanted = made != *watches_seen || atomic_load(&sched->watches);
    *watches_seen = made;
    if (!sentry_wanted || atomic_exchange(&sched->has_sentry, true) || !stand_sentry(seat))
        sleep_for(seat, NULL, SY_FOREVER, false);
}

static void await(sy_seat *seat, sy_group *group) {
    if (!atomic_load(&seat->sched->watches))
        sleep_for(seat, group, SY_FOREVER, false);
    else if (!spin(seat, group, WAITER_POLL_SECONDS))
        while (!sleep_for(seat, group, NAP_SECONDS, false) && !spin(seat, group, 0) &&
               atomic_load(&seat->sched->watches)) {
        }
}

void sy_seat_work(sy_seat *seat, sy_group *group) {
    unsigned watches_seen = 0;
    while (!is_finished(seat, group)) {
        sy_job job;
        if (sy_seat_pop(seat, group, &job))
            sy_seat_run(seat, &job);
        else if (spin(seat, group, SPIN_SECONDS))
            continue;
        else if (group)
            await(seat, group);
        else
            rest(seat, &watches_seen);
    }
}

void sy_seat_attend(sy_seat *seat, sy_group *group, double deadline) {
    static const double LONGEST_SLEEP_SECONDS = 3600;
    while (!sy_group_is_done(group)) {
        sy_job job;
        double left = deadline > 0 ? deadline - sy_now() : LONGEST_SLEEP_SECONDS;
        if (sy_group_take_mail(seat->sched, group, &job))
            sy_seat_run(seat, &job);
        else if (left > 0)
            sleep_for(seat, group, left < LONGEST_SLEEP_SECONDS ? left : LONGEST_SLEEP_SECONDS,
                      true);
        if (left <= 0)
            break;
    }
}
