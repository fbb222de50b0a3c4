/* systole sort. */
#include "job.h"
#include "text/text.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    KEYS,
    SORTED,
    PHASES,
    INDICES,
    AXIS = 512,
    DESCENDING,
    INDICES_FILE
};

static struct {
    const char *output, *indices;
    int64_t axis, length;
    bool descending, is_text;
    number_list list;
    double start;
    atomic_bool is_interrupted, has_advised;
} own = {.axis = -1};

static int read_option(int code, const char *value) {
    if (code == AXIS)
        return read_number("--axis", value, INT32_MIN, INT32_MAX, &own.axis);
    if (code == DESCENDING)
        own.descending = true;
    else
        *(code == INDICES_FILE ? &own.indices : &own.output) = value;
    return 0;
}

static int load(job *work, const char *path) {
    sy_view *keys = &work->views[KEYS];
    if (own.is_text) {
        if (number_list_read(path, &own.list) != SY_OK)
            return call_failed();
        *keys = (sy_view){own.list.values, own.list.type, 1, {own.list.count}, {1}, {0}};
    } else if (sy_npy_load(work->runtime, path, 0, &work->memory[KEYS]) != SY_OK ||
               sy_array_map(work->memory[KEYS], SY_READ, keys) != SY_OK) {
        return call_failed();
    }
    if (own.axis < -keys->rank || own.axis >= keys->rank)
        return job_failed("the axis is %" PRId64 ", but %s has %d %s", own.axis, path, keys->rank,
                          keys->rank == 1 ? "axis" : "axes");
    own.axis += own.axis < 0 ? keys->rank : 0;
    own.length = keys->shape[own.axis];

    static const char *const names[] = {"keys", "sorted", "phases", "indices"};
    for (int i = KEYS; i < work->count; i++) {
        if (i != KEYS && job_allocate(work, i, i == SORTED ? keys->type : SY_I64,
                                      i == PHASES ? SY_RANK_0 : shape_of(keys)))
            return EXIT_JOB_FAILED;
        job_wrap(work, i, names[i]);
    }
    return 0;
}

static void interrupt(int signal_number) {
    (void)signal_number;
    own.is_interrupted = true;
}

static bool keep_going(void *unused, int64_t phases) {
    (void)unused;
    progress_set("odd-even phase", phases, own.length);
    double spent = seconds_now() - own.start, most = spent * (double)own.length / (double)phases;
    if (spent > 1 && most > 60 && !atomic_exchange(&own.has_advised, true))
        progress_note("odd-even may need %.0f minutes for this. Ctrl-C stops it, and --algorithm "
                      "auto is far quicker.",
                      most / 60);
    return !own.is_interrupted;
}

static void submit(const job *work, sy_queue *queue, sy_array *const *arrays) {
    own.start = seconds_now();
    sy_sort(queue, arrays[KEYS], arrays[SORTED], (int)own.axis,
            &(sy_sort_options){own.descending, work->count > INDICES ? arrays[INDICES] : NULL,
                               work->given->algorithm, arrays[PHASES], keep_going});
}

/* Only odd-even looks at the flag, and a second signal ends even that at once. */
static int run_interruptibly(job *work) {
    const char *algorithm = work->given->algorithm;
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND};
    if (algorithm && strcasecmp(algorithm, "odd-even") == 0) {
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
    }
    if (job_run(work) || job_study(work))
        return EXIT_JOB_FAILED;
    return own.is_interrupted ? job_failed("odd-even was interrupted; use the algorithm auto") : 0;
}

static sy_status save(const job *work, int which, const char *path) {
    if (!own.is_text || is_npy_path(path))
        return sy_npy_save(work->wraps[which], path);
    return number_list_write(path, which == SORTED ? &own.list : NULL, work->views[INDICES].data,
                             own.list.count);
}

static void report(const job *work) {
    const sy_view *keys = &work->views[KEYS];
    int64_t rows = 1, phases = *(const int64_t *)work->views[PHASES].data;
    for (int axis = 0; axis < keys->rank; axis++)
        rows *= axis == own.axis ? 1 : keys->shape[axis];
    if (work->given->json) {
        job_begin_json(work);
        printf(", \"type\": \"%s\", \"rows\": %" PRId64 ", \"length\": %" PRId64
               ", \"phases\": %" PRId64 "}\n",
               sy_type_name(keys->type), rows, own.length, phases);
        return;
    }
    printf("%" PRId64 " %s of %" PRId64 " keys, %s, on %s (%s", rows, rows == 1 ? "row" : "rows",
           own.length, sy_type_name(keys->type), work->device, work->algorithm);
    if (strcmp(work->algorithm, "odd-even") == 0)
        printf(", %" PRId64 " phases", phases);
    printf("): %.3f ms, %.1f Mkeys/s\n", work->seconds * 1e3,
           1e-6 * (double)rows * (double)own.length / work->seconds);
}

static int perform(job *work) {
    int status = open_queue(work->runtime, work->given, &work->queue);
    if (status)
        return status;
    progress_set("reading", 0, 0);
    if (load(work, work->given->operands[0]) || run_interruptibly(work))
        return EXIT_JOB_FAILED;
    progress_set("writing", 0, 0);
    if (!own.output)
        progress_stop();
    /* The output may replace the input, which must not happen if the indices cannot be written. */
    if ((own.indices && save(work, INDICES, own.indices) != SY_OK) ||
        save(work, SORTED, own.output) != SY_OK)
        return call_failed();
    progress_stop();
    if (own.output)
        report(work);
    return 0;
}

static int run(sy_runtime *runtime, const options *given) {
    if (given->operand_count != 1)
        return bad_usage("sort needs one file: a .npy file, or text with a number to a line");
    own.is_text = !is_npy_path(given->operands[0]);
    if (!own.output && (!own.is_text || given->json))
        return bad_usage("sort needs -o FILE for the output");
    if (own.output && own.indices && strcmp(own.output, own.indices) == 0)
        return bad_usage("-o and --indices both name %s", own.output);
    int count = own.indices || own.is_text ? 4 : 3;
    job work = {runtime, given, "sort", "sorting", submit, count, 1, 1};
    int status = perform(&work);
    job_free(&work);
    number_list_free(&own.list);
    return status;
}

const command sort_command = {
    .name = "sort",
    .summary = "sort an array along an axis, or a list of numbers",
    .help = "usage: systole sort X.npy -o Y.npy\n"
            "       systole sort NUMBERS.txt [-o SORTED.txt]\n\n"
            "Sorts stably, with NaN last. Text has a number to a line, and - is standard input.\n\n"
            "  -o, --output F  where the keys go; for text, by default, standard output\n"
            "  --axis A        the axis to sort along; by default -1, the last\n"
            "  --descending    put the greatest first\n"
            "  --indices F     also write where each key came from, counted from 0\n"
            "  --algorithm A   auto (the default) or odd-even\n",
    .algorithms = (const char *[]){"auto", "odd-even", NULL},
    .short_options = "o:",
    .long_options = (const struct option[]){{"output", required_argument, NULL, 'o'},
                                            {"axis", required_argument, NULL, AXIS},
                                            {"descending", no_argument, NULL, DESCENDING},
                                            {"indices", required_argument, NULL, INDICES_FILE},
                                            {0}},
    .read_option = read_option,
    .run = run};
