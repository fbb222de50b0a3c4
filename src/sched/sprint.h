/* Sprints: doing the steps of parallel work on one thread, in order, for as long as they are so
 * short that sharing them would cost more than it gains.
 *
 * The sprinter hands the work over by itself when its steps turn out slow. When it is stuck inside
 * one, an idle worker does so instead. The sprinter only stores its position and loads the pace,
 * with no atomic instruction; the rescuer pays for the barrier between the two. */
#ifndef SY_SCHED_SPRINT_H
#define SY_SCHED_SPRINT_H

#include "sched/sched.h"

typedef struct sy_sprint {
    /* Readies the work for other threads, given that the steps before the position have been done
     * and that the one at it stays the sprinter's. Returns a job that starts them, or all zeros. */
    sy_job (*hand_over)(struct sy_sprint *sprint, uint64_t position);

    sy_sched *sched; /* NULL if no other thread can help */
    atomic_int pace;
    _Atomic uint64_t position;
    uint64_t handed_over_at;
    sy_work rescue;
    sy_watch watch;
    struct sy_sighting {
        uint64_t position;
        double time;
    } by_sprinter, by_watch;
    bool was_slow;
} sy_sprint;

/* With other threads, this needs sy_barrier_everywhere. sched is NULL if they could not help. */
void sy_sprint_begin(sy_sprint *sprint, sy_sched *sched, sy_group *group);

/* Called before each step; false means that the sprint must stop instead. */
SY_INLINE bool sy_sprint_reach(sy_sprint *sprint, uint64_t position) {
    atomic_store_explicit(&sprint->position, position, memory_order_release); /* see rescue */
    atomic_signal_fence(memory_order_seq_cst);
    return atomic_load_explicit(&sprint->pace, memory_order_relaxed) == 0;
}

/* How far to go before calling this again, or 0 if the steps so far were too slow. */
uint64_t sy_sprint_leg(sy_sprint *sprint, uint64_t position);

/* Ends a sprint that has reached a position, and returns the one that it was handed over at: that,
 * or the one before if a rescuer was quicker. At the end of the work, nothing is left to
 * hand over. */
uint64_t sy_sprint_stop(sy_sprint *sprint, uint64_t position, bool is_end, sy_seat *seat);

#endif
