/* The slow halves of waiting, on Linux futexes. */
#include "base/sync.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SPINNING_TURNS = 512,
    NAP_NANOSECONDS = 50000
};

/* A nap overshoots by about 100 us, so naps start once that is a small part of the wait. */
static const double YIELDING_SECONDS = 5e-3;

void sy_backoff_turn(sy_backoff *backoff) {
    if (backoff->turns < SPINNING_TURNS) {
        if (++backoff->turns == SPINNING_TURNS)
            backoff->since = sy_now();
        sy_relax();
    } else if (sy_now() - backoff->since < YIELDING_SECONDS) {
        sched_yield();
    } else {
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

void sy_lock_await(sy_lock *lock) {
    for (sy_backoff backoff = {0}; sy_lock_owner(lock);)
        sy_backoff_turn(&backoff);
}

bool sy_bell_sleep(sy_bell *bell, unsigned heard, double seconds) {
    time_t whole = (time_t)seconds;
    struct timespec limit = {whole, (long)((seconds - (double)whole) * 1e9)};
    syscall(SYS_futex, &bell->rings, FUTEX_WAIT_PRIVATE, heard, seconds < 0 ? NULL : &limit);
    sy_bell_leave(bell);
    return atomic_load(&bell->rings) != heard;
}

void sy_bell_wake(sy_bell *bell, int sleepers) {
    atomic_fetch_add(&bell->rings, 1);
    syscall(SYS_futex, &bell->rings, FUTEX_WAKE_PRIVATE, sleepers);
}

bool sy_barrier_everywhere_prepare(void) {
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void sy_barrier_everywhere(void) {
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}
