/* Times, and the progress line: a thread that rewrites it a few times a second. */
#include "cli.h"

#include "heat/team.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    pthread_t thread;
    bool is_on;
    const char *activity;
    int64_t done, total;
} line = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .activity = "starting"};

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int compare_times(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double median_of(double *times, int count) {
    qsort(times, (size_t)count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

int time_repeats(const options *given, sy_status (*prepare)(void *arg, int repeat),
                 sy_status (*run)(void *arg), void *arg, double *median) {
    double *times = malloc((size_t)given->repeat * sizeof *times);
    if (!times)
        return job_failed("there is no memory for %d times", given->repeat);
    sy_status status = SY_OK;
    for (int i = 0; i < given->repeat && status == SY_OK; i++) {
        status = prepare ? prepare(arg, i) : SY_OK;
        double start = seconds_now();
        status = status == SY_OK ? run(arg) : status;
        times[i] = seconds_now() - start;
    }
    if (status == SY_OK)
        *median = median_of(times, given->repeat);
    free(times);
    return status == SY_OK ? 0 : call_failed();
}

static void *show(void *unused) {
    double start = seconds_now(), due = start + 1;
    bool shown = false;
    pthread_mutex_lock(&line.lock);
    while (line.is_on) {
        struct timespec until = {(time_t)due, (long)((due - (double)(time_t)due) * 1e9)};
        if (pthread_cond_clockwait(&line.stopped, &line.lock, CLOCK_MONOTONIC, &until) == 0)
            continue;
        fprintf(stderr, "\r\033[K%s", line.activity);
        if (line.total > 1)
            fprintf(stderr, ", %" PRId64 " of %" PRId64, line.done + 1, line.total);
        else if (line.done > 0)
            fprintf(stderr, ", %" PRId64, line.done + 1);
        fprintf(stderr, " (%.1f s)", seconds_now() - start);
        shown = true;
        due = seconds_now() + 0.2;
    }
    pthread_mutex_unlock(&line.lock);
    if (shown)
        fputs("\r\033[K", stderr);
    return unused;
}

void progress_start(void) {
    pthread_mutex_lock(&line.lock);
    line.is_on = team_rank() == 0 && isatty(STDERR_FILENO) &&
                 pthread_create(&line.thread, NULL, show, NULL) == 0;
    pthread_mutex_unlock(&line.lock);
}

void progress_set(const char *activity, int64_t done, int64_t total) {
    pthread_mutex_lock(&line.lock);
    line.activity = activity;
    line.done = done;
    line.total = total;
    pthread_mutex_unlock(&line.lock);
}

void progress_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&line.lock);
    fputs(line.is_on ? "\r\033[Ksystole: " : "systole: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    pthread_mutex_unlock(&line.lock);
    va_end(arguments);
}

void progress_stop(void) {
    pthread_mutex_lock(&line.lock);
    bool was_on = line.is_on;
    line.is_on = false;
    pthread_cond_signal(&line.stopped);
    pthread_mutex_unlock(&line.lock);
    if (was_on)
        pthread_join(line.thread, NULL);
}
