/* The options that the subcommands have in common. */
#include "cli.h"
#include "heat/team.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEVICE = 256,
    ALGORITHM,
    DOT,
    TRACE,
    REPEAT,
    THREADS,
    JSON,
    MOST_OPTIONS = 64,
    MOST_REPEATS = 100000000
};

static const struct option job_options[] = {
    {"device", required_argument, NULL, DEVICE}, {"algorithm", required_argument, NULL, ALGORITHM},
    {"dot", required_argument, NULL, DOT},       {"trace", required_argument, NULL, TRACE},
    {"repeat", required_argument, NULL, REPEAT}, {0}};
static const struct option all_options[] = {{"threads", required_argument, NULL, THREADS},
                                            {"json", no_argument, NULL, JSON},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};

static const char device_help[] =
    "  --device D      auto (the default), cpu, cuda, cuda:N, opencl or opencl:N\n"
    "  --dot FILE      draw the job's graph, for Graphviz\n";
static const char job_help[] = "  --trace FILE    write a timeline, for Perfetto\n"
                               "  --repeat N      run it N times, and give the median time\n";
static const char all_help[] = "  --threads N     threads to use; by default, all CPUs\n"
                               "  --json          print one JSON object\n";

int read_number(const char *option, const char *text, int64_t least, int64_t most,
                int64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (errno || end == text || *end || *number < least || *number > most)
        return bad_usage("%s is \"%s\", not a whole number from %" PRId64 " to %" PRId64, option,
                         text, least, most);
    return 0;
}

int parse_reals(const char *text, int most, double *numbers) {
    for (int count = 0; count < most;) {
        char *end = NULL;
        numbers[count] = strtod(text, &end);
        if (end == text || !isfinite(numbers[count++]))
            break;
        end += strspn(end, " ");
        if (*end != ',')
            return *end ? 0 : count;
        text = end + 1;
    }
    return 0;
}

bool is_npy_path(const char *path) {
    const char *ending = path ? strrchr(path, '.') : NULL;
    return ending && strcasecmp(ending, ".npy") == 0;
}

static int read_count(const char *option, int most, int *count) {
    int64_t number = 0;
    int status = read_number(option, optarg, 1, most, &number);
    *count = (int)number;
    return status;
}

static int read_option(const command *chosen, int code, const char *word, options *given) {
    switch (code) {
    case DEVICE:
        given->device = optarg;
        if (chosen->is_host_only && strcasecmp(optarg, "cpu") != 0 &&
            strcasecmp(optarg, "auto") != 0)
            return bad_usage("--device is \"%s\", but %s runs only on the CPU", optarg,
                             chosen->name);
        return 0;
    case ALGORITHM:
        given->algorithm = optarg;
        for (const char *const *name = chosen->algorithms; name && *name; name++)
            if (strcasecmp(*name, optarg) == 0)
                return 0;
        return bad_usage("--algorithm is \"%s\", which %s does not have", optarg, chosen->name);
    case DOT:
        given->dot = optarg;
        return chosen->is_host_only ? bad_usage("%s has no graph to draw", chosen->name) : 0;
    case TRACE:
        given->trace = optarg;
        return 0;
    case REPEAT:
        return read_count("--repeat", MOST_REPEATS, &given->repeat);
    case THREADS:
        return read_count("--threads", SY_MAX_THREADS, &given->threads);
    case JSON:
        given->json = true;
        return 0;
    case 'h':
        if (team_rank() == 0)
            printf("%s%s%s%s", chosen->help,
                   chosen->algorithms && !chosen->is_host_only ? device_help : "",
                   chosen->algorithms ? job_help : "", all_help);
        return HELP_WAS_GIVEN;
    case ':':
        return bad_usage("%s needs a value", word);
    case '?':
        return bad_usage("%s has no option %s", chosen->name, word);
    default:
        return chosen->read_option(code, optarg);
    }
}

static struct option *append(struct option *end, const struct option *more) {
    while (more && more->name)
        *end++ = *more++;
    return end;
}

int read_options(const command *chosen, int argc, char **argv, options *given) {
    struct option table[MOST_OPTIONS] = {0};
    append(append(append(table, chosen->long_options), chosen->algorithms ? job_options : NULL),
           all_options);
    char letters[MOST_OPTIONS];
    snprintf(letters, sizeof letters, ":h%s", chosen->short_options);

    *given = (options){.repeat = 1};
    for (int code = 0; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
        char letter[] = {'-', (char)optopt, '\0'};
        bool is_letter = code == '?' && optopt > 0 && optopt < DEVICE;
        int status = read_option(chosen, code, is_letter ? letter : argv[optind - 1], given);
        if (status)
            return status;
    }
    given->operands = argv + optind;
    given->operand_count = argc - optind;
    return 0;
}

int open_queue(sy_runtime *runtime, const options *given, sy_queue **queue) {
    *queue = sy_queue_create(runtime, given->device);
    if (*queue)
        return 0;
    return sy_last_status() == SY_INVALID ? bad_usage("%s", reason_of_failure()) : call_failed();
}
