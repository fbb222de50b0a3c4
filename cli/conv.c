/* systole conv. */
#include "job.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    X,
    W,
    BIAS,
    PAD = 512,
    STRIDE,
    DILATION,
    GROUPS,
    BIAS_FILE,
    RELU,
    WORKSPACE,
    MOST = 1 << 30
};

static struct {
    const char *output, *bias;
    sy_conv_options options;
} own;

/* One number for rows and columns, or two. */
static int read_pair(const char *option, const char *text, int least, int pair[2]) {
    double numbers[2] = {0};
    int count = parse_reals(text, 2, numbers);
    for (int i = 0; i < 2; i++) {
        double number = numbers[count > 1 ? i : 0];
        if (count == 0 || number < least || number > MOST || fmod(number, 1) != 0)
            return bad_usage(
                "%s is \"%s\", not a whole number of %d or more, or two as ROWS,COLUMNS", option,
                text, least);
        pair[i] = (int)number;
    }
    return 0;
}

static int read_option(int code, const char *value) {
    int64_t number = 0;
    int status = 0;
    switch (code) {
    case PAD:
        return read_pair("--pad", value, 0, own.options.padding);
    case STRIDE:
        return read_pair("--stride", value, 1, own.options.stride);
    case DILATION:
        return read_pair("--dilation", value, 1, own.options.dilation);
    case GROUPS:
        status = read_number("--groups", value, 1, MOST, &number);
        own.options.groups = (int)number;
        return status;
    case WORKSPACE:
        status = read_number("--workspace", value, 1, MOST, &number);
        own.options.workspace_bytes = (size_t)number << 20;
        return status;
    case RELU:
        own.options.relu = true;
        return 0;
    default:
        *(code == BIAS_FILE ? &own.bias : &own.output) = value;
        return 0;
    }
}

/* NumPy's default is float64, so that is rounded. Both arrays keep the file's order. */
static int load_rounded(job *work, int which, const char *path) {
    sy_array *exact = NULL;
    sy_view from;
    if (sy_npy_load(work->runtime, path, SY_F64, &exact) != SY_OK)
        return call_failed();
    int status = sy_array_map(exact, SY_READ, &from) == SY_OK ? 0 : call_failed();
    if (!status)
        status = job_allocate(work, which, SY_F32, shape_of(&from));
    int64_t count = !status;
    for (int axis = 0; !status && axis < from.rank; axis++) {
        count *= from.shape[axis];
        work->views[which].strides[axis] = from.strides[axis];
    }
    for (int64_t i = 0; i < count && !status; i++) {
        double value = ((const double *)from.data)[i];
        if (isinf(((float *)work->views[which].data)[i] = (float)value) && !isinf(value))
            status = job_failed("%s has the value %g, which is too large for f32", path, value);
    }
    sy_array_destroy(exact);
    return status;
}

static int load(job *work, int which, const char *path) {
    static const char *const names[] = {"input", "filters", "bias"};
    static const char *const axes[] = {"4: [N, C, H, W]", "4: [K, C, R, S]", "1: [K]"};
    sy_type type = 0;
    sy_shape shape;
    if (sy_npy_describe(path, &type, &shape) != SY_OK)
        return call_failed();
    if (shape.rank != (which == BIAS ? 1 : 4))
        return job_failed("%s has %d axes, not %s", path, shape.rank, axes[which]);
    if (type != SY_F32 && type != SY_U8) {
        if (load_rounded(work, which, path))
            return EXIT_JOB_FAILED;
    } else if (sy_npy_load(work->runtime, path, SY_F32, &work->memory[which]) != SY_OK ||
               sy_array_map(work->memory[which], SY_READ, &work->views[which]) != SY_OK) {
        return call_failed();
    }
    job_wrap(work, which, names[which]);
    return 0;
}

static void submit(const job *work, sy_queue *queue, sy_array *const *arrays) {
    sy_conv_options chosen = own.options;
    chosen.algorithm = work->given->algorithm;
    chosen.bias = own.bias ? arrays[BIAS] : NULL;
    sy_conv2d(queue, arrays[X], arrays[W], arrays[work->count - 1], &chosen);
}

static void print_shape(const char *before, const int64_t *n, const char *between,
                        const char *after) {
    printf("%s%" PRId64 "%s%" PRId64 "%s%" PRId64 "%s%" PRId64 "%s", before, n[0], between, n[1],
           between, n[2], between, n[3], after);
}

static void report(const job *work) {
    const int64_t *w = work->views[W].shape, *y = work->views[work->count - 1].shape;
    double operations = 2;
    for (int axis = 0; axis < 4; axis++)
        operations *= (double)y[axis] * (axis ? (double)w[axis] : 1);
    progress_stop();
    if (work->given->json) {
        job_begin_json(work);
        print_shape(", \"shape\": [", y, ", ", "]}\n");
        return;
    }
    print_shape("", work->views[X].shape, " x ", " by ");
    print_shape("", w, " x ", " gives ");
    print_shape("", y, " x ", "");
    printf(", on %s (%s): %.3f ms, %.1f Gop/s\n", work->device, work->algorithm,
           work->seconds * 1e3, 1e-9 * operations / work->seconds);
}

static int make_output(job *work) {
    sy_shape shape;
    sy_device_info host;
    if (sy_conv2d_shape(work->wraps[X], work->wraps[W], &own.options, &shape) != SY_OK ||
        sy_device_describe(work->runtime, 0, &host) != SY_OK)
        return call_failed();
    double bytes = sizeof(float);
    for (int axis = 0; axis < 4; axis++)
        bytes *= (double)shape.extent[axis];
    if (bytes > (double)host.memory)
        return job_failed("the output needs %.1f GiB of memory, and there are %.1f",
                          bytes / (1 << 30), (double)host.memory / (1 << 30));
    int status = job_allocate(work, work->count - 1, SY_F32, shape);
    if (!status)
        job_wrap(work, work->count - 1, "output");
    return status;
}

static int perform(job *work) {
    char *const *paths = work->given->operands;
    int status = open_queue(work->runtime, work->given, &work->queue);
    if (status)
        return status;
    progress_set("reading", 0, 0);
    if (load(work, X, paths[X]) || load(work, W, paths[W]) ||
        (own.bias && load(work, BIAS, own.bias)) || make_output(work) || job_run(work) ||
        job_study(work))
        return EXIT_JOB_FAILED;
    progress_set("writing", 0, 0);
    if (sy_npy_save(work->wraps[work->count - 1], own.output) != SY_OK)
        return call_failed();
    report(work);
    return 0;
}

static int run(sy_runtime *runtime, const options *given) {
    if (given->operand_count != 2)
        return bad_usage("conv needs two .npy files: the input and the filters");
    if (!own.output)
        return bad_usage("conv needs -o FILE for the output");
    int inputs = own.bias ? 3 : 2;
    job work = {runtime, given, "conv", "convolving", submit, inputs + 1, inputs, 1};
    int status = perform(&work);
    job_free(&work);
    return status;
}

const command conv_command = {
    .name = "conv",
    .summary = "convolve images with filters",
    .help = "usage: systole conv X.npy W.npy -o Y.npy\n\n"
            "Convolves images [N, C, H, W] with filters [K, C, R, S] in f32, as PyTorch's conv2d "
            "does.\n\n"
            "  -o, --output F  where the output goes\n"
            "  --pad P         zeros on each side; this and the next two also take ROWS,COLUMNS\n"
            "  --stride S      pixels between windows\n"
            "  --dilation D    pixels between a filter's taps\n"
            "  --groups G      each filter sees one of G groups of the channels\n"
            "  --bias B.npy    a value to add for each filter\n"
            "  --relu          make negative outputs 0\n"
            "  --workspace M   the most scratch memory, in MiB; 512 by default\n"
            "  --algorithm A   auto (the default), winograd or direct\n",
    .algorithms = (const char *[]){"auto", "winograd", "direct", NULL},
    .short_options = "o:",
    .long_options = (const struct option[]){{"output", required_argument, NULL, 'o'},
                                            {"pad", required_argument, NULL, PAD},
                                            {"stride", required_argument, NULL, STRIDE},
                                            {"dilation", required_argument, NULL, DILATION},
                                            {"groups", required_argument, NULL, GROUPS},
                                            {"bias", required_argument, NULL, BIAS_FILE},
                                            {"relu", no_argument, NULL, RELU},
                                            {"workspace", required_argument, NULL, WORKSPACE},
                                            {0}},
    .read_option = read_option,
    .run = run};
