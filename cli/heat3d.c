/* systole heat3d: running the solver, and its report. */
#include "heat3d.h"
#include "heat/team.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTES_AN_UPDATE = 16,
    FLOPS_AN_UPDATE = 9
};

/* The medians of the repeats. */
typedef struct times {
    double loop, whole, resident;
} times;

static double giga_updates_a_second(const heat_result *result, const times *median) {
    const int64_t *grid = result->problem.grid;
    return 1e-9 * (double)grid[0] * (double)grid[1] * (double)grid[2] *
           (double)(result->step - result->first_step) / median->loop;
}

static void print_triple(const char *before, const int64_t zyx[3], const char *after) {
    printf("%s%" PRId64 ", %" PRId64 ", %" PRId64 "%s", before, zyx[2], zyx[1], zyx[0], after);
}

static void print_json(const heat_result *result, const times *median, int threads) {
    const heat_problem *problem = &result->problem;
    const int *parts = result->parts;
    printf("{\"device\": \"%s\", \"algorithm\": \"%s\", \"seconds\": %.9g, \"resident_seconds\": "
           "%.9g, \"threads\": %d, \"glups\": %.6g, \"steps\": %" PRId64
           ", \"dt\": %.17g, \"time\": %.17g, \"steady\": %s",
           result->device, result->algorithm, median->whole, median->resident, threads,
           giga_updates_a_second(result, median), result->step, problem->dt,
           (double)result->step * problem->dt, result->is_steady ? "true" : "false");
    print_triple(", \"grid\": [", problem->grid, "]");
    if (problem->is_reference)
        printf(", \"l2_norm\": %.17g", result->l2_norm);
    else
        printf(", \"l2_norm\": null, \"minimum\": %.17g, \"maximum\": %.17g, \"mean\": %.17g, "
               "\"energy\": %.17g",
               result->minimum, result->maximum, result->mean, result->energy);
    if (team_uses_mpi)
        printf(", \"ranks\": [%d, %d, %d], \"halo_bytes\": %.0f, \"halo_messages\": %.0f", parts[2],
               parts[1], parts[0], result->halo_bytes, result->halo_messages);
    puts("}");
}

static void print_outcome(const heat_settings *settings, const heat_result *result) {
    const heat_problem *problem = &result->problem;
    if (problem->is_reference) {
        printf("L2_norm: %g\n", result->l2_norm);
    } else {
        printf("Time: %g [s], %" PRId64 " steps of %g [s]\n", (double)result->step * problem->dt,
               result->step, problem->dt);
        printf("Minimum: %.9g\nMaximum: %.9g\nMean: %.9g\nEnergy: %.9g [%s]\n", result->minimum,
               result->maximum, result->mean, result->energy,
               problem->capacity > 0 ? "J" : "K m^3");
    }
    if (settings->steady > 0 || result->is_steady)
        printf("Steady state: %s\n", result->is_steady ? "reached" : "not reached");
}

static void print_report(const heat_settings *settings, const heat_result *result,
                         const times *median) {
    static const char *const timers[HEAT_TIMERS] = {"total",      "MainLoop", "Heat", "HaloPack",
                                                    "HaloUnpack", "HaloComm", "IO"};
    const int *parts = result->parts;
    if (team_uses_mpi) {
        printf("Parallelization (px, py, pz) = %d, %d, %d\n", parts[2], parts[1], parts[0]);
        print_triple("Local (nx, ny, nz) = ", result->block, "\n");
    }
    print_triple(team_uses_mpi ? "Global (nx, ny, nz) = " : "(nx, ny, nz) = ", result->problem.grid,
                 "\n");
    print_outcome(settings, result);

    const char *device = result->device, *each = team_uses_mpi ? "/GPU" : "";
    double rate = giga_updates_a_second(result, median) / team_size();
    printf("Programming model: Systole\nBackend: %s\nElapsed time: %g [s]\n",
           strcmp(device, "cpu") == 0        ? "CPU"
           : strncmp(device, "cuda", 4) == 0 ? "CUDA"
                                             : "OpenCL",
           median->loop);
    printf("Bandwidth%s: %g [GB/s]\nFlops%s: %g [GFlops]\n", each, BYTES_AN_UPDATE * rate, each,
           FLOPS_AN_UPDATE * rate);
    for (int timer = 0; timer < HEAT_TIMERS; timer++)
        if (team_uses_mpi || timer < HEAT_PACK || timer > HEAT_MESSAGES)
            printf("%s %g [s], %" PRId64 " calls\n", timers[timer], result->seconds[timer],
                   result->calls[timer]);
}

static void show_progress(int64_t step, int64_t last) {
    progress_set("stepping", step, last);
}

static int solve(sy_runtime *runtime, const heat_settings *settings, int repeats,
                 heat_result *result, times *median) {
    double *loops = calloc(3 * (size_t)repeats, sizeof *loops);
    sy_status status = team_agree(loops ? SY_OK : SY_NO_MEMORY);
    if (!loops || status != SY_OK) {
        free(loops);
        return job_failed("there is no memory for %d times", repeats);
    }
    double *wholes = loops + repeats, *residents = wholes + repeats;
    for (int i = 0; i < repeats && status == SY_OK; i++) {
        status = heat_solve(runtime, settings, result);
        loops[i] = result->seconds[HEAT_LOOP];
        wholes[i] = result->seconds[HEAT_TOTAL] - result->seconds[HEAT_FILES];
        residents[i] = result->step_seconds;
    }
    *median = (times){median_of(loops, repeats), median_of(wholes, repeats),
                      median_of(residents, repeats)};
    free(loops);
    return status == SY_OK        ? 0
           : status == SY_INVALID ? bad_usage("%s", reason_of_failure())
                                  : call_failed();
}

static int run(sy_runtime *runtime, const options *given) {
    heat_settings settings;
    heat_result result = {0};
    times median = {0};
    int status = heat3d_settings(given, &settings);
    settings.show_progress = show_progress;
    if (status || (status = solve(runtime, &settings, given->repeat, &result, &median)))
        return status;
    if (result.was_stopped)
        return job_failed("stopped at step %" PRId64 "; --resume %s goes on from there",
                          result.step, settings.checkpoint);
    progress_stop();
    if (team_rank() == 0 && given->json)
        print_json(&result, &median, sy_runtime_threads(runtime));
    else if (team_rank() == 0)
        print_report(&settings, &result, &median);
    return 0;
}

const command heat3d_command = {.name = "heat3d",
                                .summary = "solve the heat equation in three dimensions",
                                .help = heat3d_help,
                                .algorithms = (const char *[]){"auto", "blocked", "single", NULL},
                                .short_options = "o:",
                                .long_options = heat3d_options,
                                .read_option = heat3d_read_option,
                                .run = run};
