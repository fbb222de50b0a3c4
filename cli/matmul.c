/* systole matmul. */
#include "job.h"
#include "problem.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
    A,
    B,
    C,
    SIZE = 512,
    TYPE
};

static struct {
    const char *output;
    int64_t size;
    sy_type type;
    sy_array *result; /* c, without the axes that only made vectors into matrices */
} own = {.size = -1};

static int read_option(int code, const char *value) {
    static const sy_type types[] = {SY_I32, SY_I64, SY_F32, SY_F64};
    if (code == 'o') {
        own.output = value;
        return 0;
    }
    if (code == SIZE)
        return read_number("--size", value, 0, 1 << 26, &own.size);
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++)
        if (strcasecmp(value, sy_type_name(types[i])) == 0) {
            own.type = types[i];
            return 0;
        }
    return bad_usage("--type is \"%s\", not i32, i64, f32 or f64", value);
}

/* The narrowest type of a product that holds both operands' values, as far as one can. */
static sy_type common_type(sy_type a, sy_type b) {
    if (a == SY_F32 || a == SY_F64 || b == SY_F32 || b == SY_F64)
        return (a == SY_F32 || a == SY_U8) && (b == SY_F32 || b == SY_U8) ? SY_F32 : SY_F64;
    return a <= SY_I32 && b <= SY_I32 ? SY_I32 : SY_I64;
}

static int load_operands(job *work) {
    char *const *paths = work->given->operands;
    progress_set("reading", 0, 0);
    for (int i = A; i <= B; i++)
        if (sy_npy_load(work->runtime, paths[i], own.type, &work->memory[i]) != SY_OK)
            return call_failed();
    sy_type type =
        common_type(sy_array_layout(work->memory[A]).type, sy_array_layout(work->memory[B]).type);
    for (int i = A; i <= B; i++) {
        sy_view found = sy_array_layout(work->memory[i]);
        if (found.rank < 1 || found.rank > 3)
            return job_failed("%s has %d axes, not 1 (a vector), 2 (a matrix) or 3 (a batch)",
                              paths[i], found.rank);
        if (found.type != type) {
            sy_array_destroy(work->memory[i]);
            if (sy_npy_load(work->runtime, paths[i], type, &work->memory[i]) != SY_OK)
                return call_failed();
        }
        if (sy_array_map(work->memory[i], SY_READ, &work->views[i]) != SY_OK)
            return call_failed();
    }
    return 0;
}

static int make_operands(job *work) {
    sy_type type = own.type ? own.type : SY_I32;
    sy_device_info host;
    sy_device_describe(work->runtime, 0, &host);
    double bytes = 3 * (double)own.size * (double)own.size * (double)sy_type_size(type);
    if (bytes > (double)host.memory)
        return job_failed("three matrices of size %" PRId64
                          " need %.1f GiB of memory, and there are %.1f",
                          own.size, bytes / (1 << 30), (double)host.memory / (1 << 30));
    progress_set("making the inputs", 0, 0);
    for (int i = A; i <= B; i++) {
        if (job_allocate(work, i, type, SY_SHAPE(own.size, own.size)))
            return EXIT_JOB_FAILED;
        problem_randomise(work->runtime, &work->views[i], 8 * (int)sy_type_size(type),
                          (uint64_t)i + 1);
    }
    return 0;
}

/* As in NumPy, a vector is a row on the left and a column on the right. */
static int wrap_operands(job *work) {
    sy_view *a = &work->views[A], *b = &work->views[B];
    bool is_row = a->rank == 1, is_column = b->rank == 1;
    if (is_row)
        *a = (sy_view){a->data, a->type, 2, {1, a->shape[0]}, {a->shape[0], 1}, {0}};
    if (is_column)
        *b = (sy_view){b->data, b->type, 2, {b->shape[0], 1}, {1, 1}, {0}};
    int64_t m = a->shape[a->rank - 2], n = b->shape[b->rank - 1];
    int64_t batch = a->rank == 3 && (b->rank == 2 || a->shape[0] != 1) ? a->shape[0] : b->shape[0];
    bool is_batch = a->rank == 3 || b->rank == 3;
    if (a->shape[a->rank - 1] != b->shape[b->rank - 2])
        return job_failed("%s has %" PRId64 " columns but %s has %" PRId64 " rows",
                          work->given->operands[A], a->shape[a->rank - 1], work->given->operands[B],
                          b->shape[b->rank - 2]);
    if (job_allocate(work, C, a->type, is_batch ? SY_SHAPE(batch, m, n) : SY_SHAPE(m, n)))
        return EXIT_JOB_FAILED;

    static const char *const names[] = {"a", "b", "c"};
    for (int i = A; i <= C; i++)
        job_wrap(work, i, names[i]);
    sy_shape shape = {is_batch, {batch}};
    if (!is_row)
        shape.extent[shape.rank++] = m;
    if (!is_column)
        shape.extent[shape.rank++] = n;
    own.result = sy_array_wrap(work->runtime, work->views[C].data, a->type, shape);
    return 0;
}

static void submit(const job *work, sy_queue *queue, sy_array *const *arrays) {
    sy_matmul(queue, arrays[A], arrays[B], arrays[C],
              &(sy_matmul_options){.algorithm = work->given->algorithm});
}

static void report(const job *work) {
    const sy_view *a = &work->views[A], *c = &work->views[C];
    int64_t batch = c->rank == 3 ? c->shape[0] : 1, m = c->shape[c->rank - 2],
            n = c->shape[c->rank - 1];
    int64_t k = a->shape[a->rank - 1];
    progress_stop();
    if (work->given->json) {
        job_begin_json(work);
        printf(", \"type\": \"%s\", \"batch\": %" PRId64 ", \"m\": %" PRId64 ", \"n\": %" PRId64
               ", \"k\": %" PRId64 ", \"verified\": %s}\n",
               sy_type_name(c->type), batch, m, n, k, own.size >= 0 ? "true" : "false");
        return;
    }
    if (c->rank == 3)
        printf("%" PRId64 " products of ", batch);
    printf("%" PRId64 " x %" PRId64 " by %" PRId64 " x %" PRId64
           ", %s, on %s (%s): %.3f ms, %.1f Gop/s%s\n",
           m, k, k, n, sy_type_name(c->type), work->device, work->algorithm, work->seconds * 1e3,
           2e-9 * (double)batch * (double)m * (double)n * (double)k / work->seconds,
           own.size >= 0 ? ", verified" : "");
}

static int perform(job *work) {
    const options *given = work->given;
    int status = open_queue(work->runtime, given, &work->queue);
    if (status)
        return status;
    if ((own.size < 0 ? load_operands(work) : make_operands(work)) || wrap_operands(work) ||
        job_run(work))
        return EXIT_JOB_FAILED;

    progress_set("checking", 0, 0);
    if (own.size >= 0 &&
        !problem_is_product(work->runtime, &work->views[A], &work->views[B], &work->views[C]))
        return job_failed("the product on %s (%s) is wrong", work->device, work->algorithm);
    if (job_study(work))
        return EXIT_JOB_FAILED;
    progress_set("writing", 0, 0);
    if (own.output && sy_npy_save(own.result, own.output) != SY_OK)
        return call_failed();
    report(work);
    return 0;
}

static int run(sy_runtime *runtime, const options *given) {
    if (own.size >= 0 && given->operand_count > 0)
        return bad_usage("give either two files or --size, not both");
    if (own.size < 0 && given->operand_count != 2)
        return bad_usage("matmul needs two .npy files, or --size N");
    if (own.size < 0 && !own.output)
        return bad_usage("matmul needs -o FILE for the product");

    job work = {runtime, given, "matmul", "multiplying", submit, 3, 2, 2};
    int status = perform(&work);
    sy_array_destroy(own.result);
    job_free(&work);
    return status;
}

const command matmul_command = {
    .name = "matmul",
    .summary = "multiply two matrices",
    .help =
        "usage: systole matmul A.npy B.npy -o C.npy\n"
        "       systole matmul --size N\n\n"
        "Multiplies matrices, vectors or batches of matrices, as NumPy's @ does.\n\n"
        "  -o, --output F  where the product goes\n"
        "  --size N        multiply two random N x N matrices, and verify the product\n"
        "  --type T        i32, i64, f32 or f64; by default what holds the files' values, or i32\n"
        "  --algorithm A   auto (the default), direct, limbs, split, wide, cublas, cublas-panels\n"
        "                  or tf32\n",
    .algorithms = (const char *[]){"auto", "direct", "limbs", "split", "wide", "cublas",
                                   "cublas-panels", "tf32", NULL},
    .short_options = "o:",
    .long_options = (const struct option[]){{"output", required_argument, NULL, 'o'},
                                            {"size", required_argument, NULL, SIZE},
                                            {"type", required_argument, NULL, TYPE},
                                            {0}},
    .read_option = read_option,
    .run = run};
