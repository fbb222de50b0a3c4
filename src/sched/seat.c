/* Starting and stopping the workers, and seating the threads that wait. */
#include "sched/seat.h"

#include "base/process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local sy_seat *innermost_seat;

sy_seat *sy_seat_of_thread(const sy_sched *sched) {
    sy_seat *seat = innermost_seat;
    while (seat && seat->sched != sched)
        seat = seat->outer;
    return seat;
}

int sy_sched_threads(const sy_sched *sched) {
    return sched->threads;
}

int sy_seat_index(const sy_seat *seat) {
    return seat->index;
}

sy_status sy_thread_start(pthread_t *thread, void *(*run)(void *), void *arg) {
    /* A fault is the thread's own, and blocking it would hide it from the program's handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < SY_LENGTH(faults); i++)
        sigdelset(&blocked, faults[i]);

    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(thread, NULL, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return sy_fail(SY_UNAVAILABLE, "cannot start a thread: %s", strerror(error));

    cpu_set_t cpus = sy_process_cpus();
    pthread_setaffinity_np(*thread, sizeof cpus, &cpus);
    return SY_OK;
}

static sy_seat *new_seat(sy_sched *sched, int index) {
    sy_seat *seat = aligned_alloc(alignof(sy_seat), sizeof *seat);
    if (seat)
        *seat = (sy_seat){.sched = sched, .index = index, .victim = (unsigned)index, .taken = true};
    return seat;
}

static void *work(void *seat) {
    char name[32];
    snprintf(name, sizeof name, "systole %d", sy_seat_index(seat));
    pthread_setname_np(pthread_self(), name);
    innermost_seat = seat;
    sy_seat_work(seat, NULL);
    return NULL;
}

static sy_status start_worker(sy_sched *sched, int index) {
    sy_seat *seat = new_seat(sched, index);
    if (!seat)
        return sy_fail_memory();
    atomic_store(&sched->seats[index - 1], seat);
    atomic_fetch_add(&sched->seat_count, 1);
    sy_status status = sy_thread_start(&seat->thread, work, seat);
    if (status != SY_OK)
        atomic_store(&seat->taken, false);
    return status;
}

sy_status sy_sched_create(int threads, sy_trace *trace, sy_sched **made) {
    sy_sched *sched = aligned_alloc(alignof(sy_sched), sizeof *sched);
    if (!sched)
        return sy_fail_memory();
    *sched = (sy_sched){.threads = threads, .trace = trace};
    sched->seats = calloc((size_t)threads + SY_MAX_GUESTS, sizeof *sched->seats);
    sy_status status = sched->seats ? sy_boards_create(sched) : sy_fail_memory();
    for (int index = 1; index < threads && status == SY_OK; index++)
        status = start_worker(sched, index);
    if (status == SY_OK)
        *made = sched;
    else
        sy_sched_destroy(sched);
    return status;
}

void sy_sched_destroy(sy_sched *sched) {
    if (!sched)
        return;
    unsigned count = sched->seats ? atomic_load(&sched->seat_count) : 0;
    atomic_store(&sched->stopping, true);
    sy_sched_wake(sched, NULL, sched->threads, SY_EVERYONE);
    for (unsigned i = 0; i < count; i++) {
        sy_seat *seat = atomic_load(&sched->seats[i]);
        if (atomic_load(&seat->taken))
            pthread_join(seat->thread, NULL);
    }
    for (unsigned i = 0; i < count; i++) {
        sy_seat *seat = atomic_load(&sched->seats[i]);
        sy_deque_free(&seat->deque);
        free(seat);
    }
    sy_boards_destroy(sched);
    free(sched->seats);
    free(sched);
}

static sy_status take_free_seat(sy_sched *sched, sy_seat **guest) {
    for (unsigned i = (unsigned)sched->threads - 1;
         i + 1 < (unsigned)sched->threads + SY_MAX_GUESTS; i++) {
        sy_seat *seat = atomic_load(&sched->seats[i]);
        if (!seat) {
            *guest = new_seat(sched, 0);
            if (!*guest)
                return sy_fail_memory();
            if (atomic_compare_exchange_strong(&sched->seats[i], &seat, *guest)) {
                atomic_fetch_add(&sched->seat_count, 1);
                /* Others must find this seat before it offers a job. */
                while (atomic_load(&sched->seat_count) <= i)
                    sy_relax();
                return SY_OK;
            }
            free(*guest);
        }
        if (!atomic_exchange(&seat->taken, true)) {
            *guest = seat;
            return SY_OK;
        }
    }
    return sy_fail(SY_UNAVAILABLE, "more than %d threads are waiting at once", SY_MAX_GUESTS);
}

sy_status sy_seat_guest(sy_sched *sched, sy_seat **guest) {
    SY_TRY(take_free_seat(sched, guest));
    (*guest)->outer = innermost_seat;
    innermost_seat = *guest;
    return SY_OK;
}

void sy_seat_leave(sy_seat *guest) {
    innermost_seat = guest->outer;
    atomic_store_explicit(&guest->taken, false, memory_order_release); /* see take_free_seat */
}

sy_status sy_sched_start_stand_in(sy_sched *sched) {
    if (atomic_exchange(&sched->has_stand_in, true))
        return SY_OK;
    sy_seat *seat = NULL;
    sy_status status = take_free_seat(sched, &seat);
    if (status == SY_OK) {
        seat->is_stand_in = true;
        seat->outer = NULL;
        status = sy_thread_start(&seat->thread, work, seat);
        if (status != SY_OK) {
            seat->is_stand_in = false;
            atomic_store(&seat->taken, false);
        }
    }
    atomic_store(&sched->has_stand_in, status == SY_OK);
    return status;
}
