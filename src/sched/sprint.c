/* Timing a sprint, and handing it over. */
#include "sched/sprint.h"

enum {
    SPRINTING,
    STOPPING, /* a rescuer is reading the position and readying the work */
    HANDED_OVER
};

enum {
    LONGEST_LEG = 1024
};

static const double STUCK_SECONDS = 50e-6;

/* Below this much a step, on top of a fixed cost, threads lose more than they gain. */
static double allowance(uint64_t steps) {
    return 3e-6 + 50e-9 * (double)steps;
}

/* Polled by idle workers, one at a time. */
static bool is_stuck(sy_watch *watch) {
    sy_sprint *sprint = SY_OWNER(watch, sy_sprint, watch);
    struct sy_sighting last = sprint->by_watch;
    double now = sy_now();
    if (now - last.time < STUCK_SECONDS)
        return false;
    sprint->by_watch =
        (struct sy_sighting){atomic_load_explicit(&sprint->position, memory_order_relaxed), now};
    return now - last.time > 8 * allowance(sprint->by_watch.position - last.position);
}

/* Once the pace is stored, the work may be gone unless there is a job left of it. */
static void hand_over(sy_sprint *sprint, uint64_t position, sy_seat *seat) {
    sy_job job = sprint->hand_over(sprint, position);
    sprint->handed_over_at = position;
    atomic_store(&sprint->pace, HANDED_OVER);
    if (job.work)
        sy_seat_push(seat, &job);
}

static void rescue(const sy_job *job, sy_seat *seat) {
    sy_sprint *sprint = SY_OWNER(job->work, sy_sprint, rescue);
    atomic_store(&sprint->pace, STOPPING);
    sy_barrier_everywhere();
    hand_over(sprint, atomic_load(&sprint->position), seat);
}

void sy_sprint_begin(sy_sprint *sprint, sy_sched *sched, sy_group *group) {
    atomic_store_explicit(&sprint->pace, SPRINTING, memory_order_relaxed);
    atomic_store_explicit(&sprint->position, 0, memory_order_relaxed);
    sprint->sched = sched && sy_sched_threads(sched) > 1 ? sched : NULL;
    if (!sprint->sched)
        return;
    sprint->rescue.run = rescue;
    sprint->was_slow = false;
    sprint->by_sprinter = sprint->by_watch = (struct sy_sighting){0, sy_now()};
    sprint->watch = (sy_watch){.ready = is_stuck, .job = {group, &sprint->rescue}};
    sy_sched_watch(sched, &sprint->watch);
}

uint64_t sy_sprint_leg(sy_sprint *sprint, uint64_t position) {
    if (!sprint->sched || position == 0)
        return sprint->sched ? 1 : UINT32_MAX;
    struct sy_sighting last = sprint->by_sprinter;
    sprint->by_sprinter = (struct sy_sighting){position, sy_now()};
    bool is_slow = sprint->by_sprinter.time - last.time > allowance(position - last.position);
    /* Once it has run for a while, one slow leg may be an interrupt; a short one tells. */
    bool is_doubtful = is_slow && !sprint->was_slow && position > LONGEST_LEG / 4;
    sprint->was_slow = is_slow;
    if (is_slow)
        return is_doubtful ? LONGEST_LEG / 16 : 0;
    return 3 * position < LONGEST_LEG ? 3 * position : LONGEST_LEG;
}

uint64_t sy_sprint_stop(sy_sprint *sprint, uint64_t position, bool is_end, sy_seat *seat) {
    atomic_store_explicit(&sprint->position, position, memory_order_release); /* see rescue */
    if (!sprint->sched || sy_sched_unwatch(sprint->sched, &sprint->watch)) {
        if (!is_end)
            hand_over(sprint, position, seat);
        return position;
    }
    for (sy_backoff backoff = {0}; atomic_load(&sprint->pace) != HANDED_OVER;)
        sy_backoff_turn(&backoff);
    return sprint->handed_over_at;
}
