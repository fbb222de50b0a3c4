/* What the subcommands share: their options, their output and their progress line. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <getopt.h>
#include <systole/systole.h>

enum {
    HELP_WAS_GIVEN = -1,
    EXIT_JOB_FAILED = 1,
    EXIT_BAD_USAGE = 2
};

typedef struct options {
    const char *device, *algorithm, *dot, *trace;
    int threads, repeat;
    bool json;
    char **operands;
    int operand_count;
} options;

typedef struct command {
    const char *name, *summary, *help;
    /* For a job, which also takes --device, --dot, --trace and --repeat: its algorithms, ending
     * with NULL.
     */
    const char *const *algorithms;
    bool is_host_only; /* whether that job has no graph, and no device but the CPU */
    /* Its own options, which end with zeros; read_option returns 0 or an exit status. */
    const char *short_options;
    const struct option *long_options;
    int (*read_option)(int code, const char *value);
    int (*run)(sy_runtime *runtime, const options *given);
} command;

extern const command devices_command, matmul_command, conv_command, sort_command, heat3d_command,
    systolic_command;

/* run.c: reads a command's options and runs it. The second passes on an exit status. */
int run_command(const command *chosen, int argc, char **argv);
int flush_output(int status);

/* options.c: these return 0, or an exit status after printing why. */
int read_options(const command *chosen, int argc, char **argv, options *given);
int open_queue(sy_runtime *runtime, const options *given, sy_queue **queue);
int read_number(const char *option, const char *text, int64_t least, int64_t most, int64_t *number);

/* Finite numbers with commas between them. It gives how many there are, or 0 if that is not the
 * form or there are too many. */
int parse_reals(const char *text, int most, double *numbers);

/* By its ending. The path may be NULL. */
bool is_npy_path(const char *path);

/* report.c: the first three print to standard error, and return the exit status. Of several ranks,
 * only the first prints anything. */
int bad_usage(const char *format, ...) SY_PRINTF(1);
int job_failed(const char *format, ...) SY_PRINTF(1);
int call_failed(void);

/* The library's last message, without the name of the call. */
const char *reason_of_failure(void);
void print_json_string(const char *text);

/* Prints the members that all jobs' objects begin with. */
void begin_json(sy_runtime *runtime, const char *device, const char *algorithm, double seconds,
                double resident_seconds);

/* progress.c: gives the median time of the repeats, or returns an exit status after printing why.
 * prepare, which is not timed, may be NULL. */
int time_repeats(const options *given, sy_status (*prepare)(void *arg, int repeat),
                 sy_status (*run)(void *arg), void *arg, double *median);

/* Once a command has run for a second, a terminal shows what it is doing. */
double seconds_now(void);
double median_of(double *times, int count); /* sorts them */
void progress_start(void);
void progress_set(const char *activity, int64_t done, int64_t total);
void progress_note(const char *format, ...) SY_PRINTF(1); /* a line that stays, terminal or not */
void progress_stop(void);

#endif
