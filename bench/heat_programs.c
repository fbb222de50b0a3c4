/* Timing heat3d and heat3d_mpi by their own reports. Times are a step's. */
#include "heat.h"

#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 512
};

typedef struct command {
    int ranks, steps, slice_every;
    const char *device;
    double norm, seconds;
} command;

static double number_after(const char *text, const char *key) {
    const char *found = strstr(text, key);
    return found ? strtod(found + strlen(key), NULL) : NAN;
}

/* The programs are in the folder above this one's, and write in a temporary one. */
static void run(command *own) {
    static const char script[] =
        "folder=$(mktemp -d) && cd \"$folder\" && \"$@\"; rm -r \"$folder\"";
    char *self = realpath("/proc/self/exe", NULL), program[4200], numbers[4][16], report[1024] = "";
    snprintf(program, sizeof program, "%s/../heat3d%s", dirname(self), own->ranks ? "_mpi" : "");
    free(self);
    const int values[] = {own->ranks, SIDE, own->steps, own->slice_every};
    for (int i = 0; i < 4; i++)
        snprintf(numbers[i], sizeof numbers[i], "%d", values[i]);
    const char *words[24] = {"sh",        "-c",   script, "sh",      "mpirun",
                             "--bind-to", "none", "-n",   numbers[0]};
    const char *job[] = {program,    "--grid",   numbers[1],  "--nbiter", numbers[2], "--freq_diag",
                         numbers[3], "--device", own->device, "--json",   NULL};
    memcpy((void *)&words[own->ranks ? 9 : 4], (void *)job, sizeof job);
    child process = child_start(words);
    bool has_reported = fgets(report, sizeof report, process.output);
    child_end(&process);
    own->norm = has_reported ? number_after(report, "\"l2_norm\":") : NAN;
    own->seconds = 1e-9 * pow(SIDE, 3) / number_after(report, "\"glups\":");
}

static bool check(const contestant *self) {
    command *own = self->arg;
    run(own);
    double gain = 1 - 1.2 * pow(sin(M_PI / SIDE), 2), time = 0.1 * own->steps / pow(SIDE, 2);
    double norm =
        sqrt(pow(SIDE, 3) / 2) * fabs(pow(gain, own->steps) - exp(-12 * M_PI * M_PI * time));
    return fabs(own->norm - norm) < 1e-4 * norm;
}

static double measure(void *arg) {
    run(arg);
    return ((const command *)arg)->seconds;
}

static void compare(const char *name, int threads, command ours, const char *peer, command theirs) {
    if (bench_wants(name, ours.device))
        bench_compare(name, ours.device, threads,
                      (contestant[]){{"Systole", NULL, &ours, check, measure},
                                     {peer, NULL, &theirs, NULL, measure},
                                     {0}});
}

void compare_slices(const sy_device_info *on) {
    int steps = on->is_gpu ? 1000 : 60;
    compare("heat3d 512 with slices", on->units, (command){0, steps, 10, on->name}, "no slices",
            (command){0, steps, 0, on->name});
}

void compare_ranks(int threads) {
#ifndef BENCH_WITH_MPI
    threads = 1;
#endif
    for (int ranks = 2; ranks <= 8 && ranks <= threads; ranks *= 2) {
        char name[64];
        snprintf(name, sizeof name, "heat3d_mpi 512 on %d ranks", ranks);
        compare(name, threads, (command){ranks, 60, 0, "cpu"}, "heat3d",
                (command){0, 60, 0, "cpu"});
    }
}
