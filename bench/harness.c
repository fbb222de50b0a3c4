/* The benchmark harness. */
#include "harness.h"

#include <fcntl.h>
#include <math.h>
#include <regex.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 5,
    MOST_SAMPLES = 255,
    MOST_CONTESTANTS = 8
};

static const double TURN_SECONDS = 0.02, SAMPLE_SECONDS = 100e-6;

static FILE *csv;
static regex_t pattern;
static int wrong_results;
static char errors[256];
static unsigned short draws[3];
/* As the program began: the OpenCL loader cuts its list of drivers short, in place. */
static char **environment;

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double bench_now(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

void bench_require(sy_status status) {
    if (status != SY_OK) {
        fprintf(stderr, "%s\n", sy_last_error());
        exit(1);
    }
}

static void copy_environment(void) {
    size_t count = 0;
    while (environ[count])
        count++;
    if (!(environment = (char **)calloc(count + 1, sizeof *environment)))
        abort();
    for (size_t i = 0; i < count; i++)
        environment[i] = strdup(environ[i]);
}

void bench_begin(int argc, char **argv) {
    if (argc < 2 || !(csv = fopen(argv[1], "w")) ||
        regcomp(&pattern, argc > 2 ? argv[2] : "", REG_EXTENDED) != 0) {
        fprintf(stderr, "usage: %s OUTPUT.csv [REGULAR-EXPRESSION]\n", argv[0]);
        exit(2);
    }
    copy_environment();
    setvbuf(stdout, NULL, _IOLBF, 0);
    setvbuf(csv, NULL, _IOLBF, 0);
    fputs("case,device,threads,peer,seconds,peer_seconds,ratio\n", csv);
    printf("%-34s %-8s %7s  %-10s %12s %12s %7s\n", "case", "device", "threads", "peer",
           "Systole, us", "peer, us", "ratio");
}

int bench_end(void) {
    regfree(&pattern);
    return fclose(csv) != 0 || wrong_results > 0;
}

bool bench_wants(const char *name, const char *device) {
    char line[256];
    snprintf(line, sizeof line, "%s %s", name, device);
    return regexec(&pattern, line, 0, NULL, 0) == 0;
}

static int setting(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

int bench_sweep(void) {
    draws[0] = draws[2] = 1;
    draws[1] = (unsigned short)setting("BENCH_SEED");
    return setting("BENCH_DRAWS");
}

int bench_draw_size(int64_t least, int64_t most) {
    return (int)((double)least * pow((double)(most + 1) / (double)least, erand48(draws)));
}

int bench_draw_below(int count) {
    return (int)(erand48(draws) * count);
}

int bench_cuda_devices(sy_runtime *runtime) {
    int count = 0;
    for (sy_device_info info; sy_device_describe(runtime, count + 1, &info) == SY_OK &&
                              strncmp(info.name, "cuda", 4) == 0;)
        count++;
    return count;
}

static int compare(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double bench_median(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare);
    return samples[(count - 1) / 2];
}

double bench_time(void (*run)(void *arg), void *arg, double budget) {
    double samples[MOST_SAMPLES], start = bench_now();
    size_t count = 0;
    /* Short calls are timed in batches, since reading the clock takes as long as they do. */
    for (int calls = 1; count < MOST_SAMPLES && (count < 2 || bench_now() - start < budget);) {
        double before = bench_now();
        for (int i = 0; i < calls; i++)
            run(arg);
        double seconds = bench_now() - before;
        if (seconds < SAMPLE_SECONDS)
            calls *= 2;
        else
            samples[count++] = seconds / calls;
    }
    return bench_median(samples, count);
}

/* Waits until the last contestant's threads have stopped spinning. */
static void settle(void) {
    for (int tries = 0; tries < 100; tries++) {
        double before = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        usleep(5000);
        if (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - before < 1e-3)
            return;
    }
}

void bench_compare(const char *name, const char *device, int threads,
                   const contestant *contestants) {
    double times[MOST_CONTESTANTS][ROUNDS];
    int count = 0;
    for (; contestants[count].name; count++)
        if (contestants[count].check && !contestants[count].check(&contestants[count])) {
            printf("%-34s %-8s WRONG RESULT from %s%s\n", name, device, contestants[count].name,
                   errors);
            errors[0] = 0;
            wrong_results++;
            return;
        }
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < count; i++) {
            const contestant *next = &contestants[i];
            settle();
            times[i][round] = next->measure ? next->measure(next->arg)
                                            : bench_time(next->run, next->arg, TURN_SECONDS);
        }

    double seconds = bench_median(times[0], ROUNDS), best = 0;
    const char *peer = "none";
    for (int i = 1; i < count; i++)
        if (i == 1 || bench_median(times[i], ROUNDS) < best) {
            best = bench_median(times[i], ROUNDS);
            peer = contestants[i].name;
        }
    bench_record(name, device, threads, peer, seconds, best);
}

void bench_report_error(const char *name, double error) {
    size_t used = strlen(errors);
    snprintf(errors + used, sizeof errors - used, "%s %s %.1e", used ? "," : "  errors:", name,
             error);
}

void bench_record(const char *name, const char *device, int threads, const char *peer,
                  double seconds, double peer_seconds) {
    printf("%-34s %-8s %7d  %-10s %12.3f %12.3f %7.2f%s\n", name, device, threads, peer,
           seconds * 1e6, peer_seconds * 1e6, peer_seconds / seconds, errors);
    errors[0] = 0;
    fprintf(csv, "%s,%s,%d,%s,%.6g,%.6g,%.4g\n", name, device, threads, peer, seconds, peer_seconds,
            peer_seconds / seconds);
}

child child_start(const char *const *words) {
    int in[2], out[2];
    if (pipe2(in, O_CLOEXEC) != 0 || pipe2(out, O_CLOEXEC) != 0)
        abort();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    child process = {0, fdopen(in[1], "w"), fdopen(out[0], "r")};
    posix_spawnp(&process.id, words[0], &actions, NULL, (char *const *)words, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(in[0]);
    close(out[1]);
    return process;
}

bool child_end(child *process) {
    fclose(process->input);
    fclose(process->output);
    int status = -1;
    struct rusage usage = {0};
    wait4(process->id, &status, 0, &usage);
    process->peak_kib = usage.ru_maxrss;
    return status == 0;
}
