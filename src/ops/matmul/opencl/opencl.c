/* sy_matmul's plan for OpenCL: one tiled kernel, compiled for a type, a tiling and a layout. */
#include "device/opencl/compiler.h"
#include "ops/matmul/matmul.h"

extern const char sy_text_tiled[];

typedef struct tiling {
    int rows, columns, depth;
    int down, across, width; /* a thread has down x across blocks of 4 x width */
    double speed;            /* on a GPU, beside the others */
} tiling;

enum {
    LARGE,
    MIDDLE,
    SMALL,
    FOR_CPU
};

static const tiling tilings[] = {[LARGE] = {128, 128, 8, 4, 2, 4, 1},
                                 [MIDDLE] = {128, 64, 8, 2, 2, 4, 0.88},
                                 [SMALL] = {64, 64, 16, 1, 1, 4, 0.6},
                                 [FOR_CPU] = {128, 128, 32, 2, 2, 16}};

static const double COMPILING_SECONDS = 0.4;

/* What the kernel is compiled for. */
typedef union setting {
    struct {
        uint8_t type, tiling;
        bool along_k[2], in_fours[2], is_gpu;
    };
    uint64_t bits;
} setting;

/* These two are as in tiled.cl. */
typedef struct matrix {
    int64_t first, batch, line, along;
} matrix;

typedef struct arguments {
    int64_t m, n, k, batch;
    matrix a, b, c;
    sy_number alpha, beta;
} arguments;

static int threads_of(const tiling *shape) {
    return shape->rows / (4 * shape->down) * shape->columns / (shape->across * shape->width);
}

static int64_t tiles_of(const tiling *shape, const arguments *job) {
    return job->batch * sy_divide_up(job->m, shape->rows) * sy_divide_up(job->n, shape->columns);
}

static void define(FILE *source, uint64_t bits) {
    static const char *const types[] = {
        [SY_I32] = "uint", [SY_I64] = "ulong", [SY_F32] = "float", [SY_F64] = "double"};
    setting given = {.bits = bits};
    const tiling *shape = &tilings[given.tiling];
    fprintf(source,
            "#define T %s\n#define ROWS %d\n#define COLUMNS %d\n#define DEPTH %d\n"
            "#define DOWN %d\n#define ACROSS %d\n#define WIDTH %d\n#define IS_GPU %d\n",
            types[given.type], shape->rows, shape->columns, shape->depth, shape->down,
            shape->across, shape->width, given.is_gpu);
    for (int i = 0; i < 2; i++)
        fprintf(source, "#define %c_ALONG_K %d\n#define %c_IN_FOURS %d\n", 'A' + i,
                given.along_k[i], 'A' + i, given.in_fours[i]);
}

static matrix matrix_of(const sy_matrix *strides, int64_t first, int size) {
    return (matrix){first / size, strides->batch / size, strides->row / size,
                    strides->column / size};
}

/* c's denser axis is made that of its columns, by swapping the operands if need be. Each matrix's
 * data is its storage's, and it begins some bytes into that. */
static arguments arguments_of(sy_product *p, const int64_t firsts[3]) {
    bool swaps = sy_abs(p->c.row) < sy_abs(p->c.column);
    if (swaps)
        sy_product_transpose(p);
    sy_matrix b = sy_matrix_transposed(p->b);
    return (arguments){p->m,
                       p->n,
                       p->k,
                       p->batch,
                       matrix_of(&p->a, firsts[swaps], p->size),
                       matrix_of(&b, firsts[!swaps], p->size),
                       matrix_of(&p->c, firsts[2], p->size),
                       p->alpha,
                       p->beta};
}

/* The busiest unit's work. One that has a single group cannot hide its waits. */
static double cost_of(const tiling *shape, const sy_device *device, const arguments *job) {
    double turns = (double)sy_divide_up(tiles_of(shape, job), device->units);
    return (turns + 0.3) * shape->rows * shape->columns / shape->speed;
}

static uint8_t choose_tiling(const sy_device *device, sy_type type, const arguments *job) {
    if (sy_type_size(type) > 4 || sy_min(job->m, job->n) <= tilings[SMALL].rows)
        return SMALL;
    if (!device->is_gpu)
        return device->most_shared_bytes >= 128 * SY_KIB ? FOR_CPU : SMALL;
    int best = LARGE;
    for (int other = MIDDLE; other <= SMALL; other++)
        if (cost_of(&tilings[other], device, job) < cost_of(&tilings[best], device, job))
            best = other;
    return (uint8_t)best;
}

static setting setting_of(const sy_device *device, sy_type type, const arguments *job) {
    setting made = {.bits = 0};
    made.type = (uint8_t)type;
    made.is_gpu = device->is_gpu;
    made.tiling = choose_tiling(device, type, job);
    for (int i = 0; i < 2; i++) {
        const matrix *operand = i ? &job->b : &job->a;
        made.along_k[i] = sy_abs(operand->along) < sy_abs(operand->line);
        int64_t near = made.along_k[i] ? operand->along : operand->line,
                far = made.along_k[i] ? operand->line : operand->along;
        /* Small products gain too little to be worth another compilation. */
        made.in_fours[i] =
            made.tiling != SMALL && near == 1 && (operand->first | operand->batch | far) % 4 == 0;
    }
    return made;
}

static sy_status find_kernel(sy_device *device, setting wanted, sy_module **module) {
    return sy_opencl_built_in(
        device, &(sy_built_in){sy_text_tiled, "sy_matmul", define, wanted.bits}, module);
}

/* Without a stream, it only builds the kernel. */
static sy_status multiply(sy_device *device, void *stream, sy_product p, const int64_t firsts[3]) {
    arguments job = arguments_of(&p, firsts);
    setting wanted = setting_of(device, p.type, &job);
    sy_module *module = NULL;
    SY_TRY(find_kernel(device, wanted, &module));
    if (!stream)
        return SY_OK;

    const tiling *shape = &tilings[wanted.tiling];
    sy_dispatch dispatch = {{tiles_of(shape, &job), 1, 1}, {threads_of(shape), 1, 1}};
    sy_dispatch_address(&dispatch, &p.a.data);
    sy_dispatch_address(&dispatch, &p.b.data);
    sy_dispatch_address(&dispatch, &p.c.data);
    sy_dispatch_value(&dispatch, &job, sizeof job);
    return sy_opencl_compiler.launch(device, stream, module->function, &dispatch);
}

static sy_status multiply_operands(sy_device *device, void *stream, const sy_operands *operands) {
    sy_product p;
    sy_product_of(operands, SY_NO_SPACE, &p);
    const sy_array *arrays[] = {operands->a, operands->b, operands->c};
    sy_matrix *matrices[] = {&p.a, &p.b, &p.c};
    int64_t firsts[3];
    for (int i = 0; i < 3; i++) {
        firsts[i] = arrays[i] ? arrays[i]->offset : 0;
        if (stream)
            matrices[i]->data =
                (arrays[i] ? arrays[i] : operands->c)->storage->copies[device->index].data;
    }
    return multiply(device, stream, p, firsts);
}

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    sy_operands operands = sy_operands_of(step->accesses, step->arguments);
    return multiply_operands(device, stream, &operands);
}

static sy_status plan(const sy_operands *operands, sy_plan *made) {
    sy_device *device = made->device;
    if (operands->arguments.algorithm > SY_MATMUL_DIRECT)
        return sy_fail(SY_INVALID, "the algorithm %s does not run on %s",
                       sy_matmul_algorithm_names[operands->arguments.algorithm], device->name);
    SY_TRY(sy_device_check_type(device, operands->c->view.type, "c"));
    sy_matmul_step(made, "matmul", run, operands);
    return multiply_operands(device, NULL, operands);
}

static sy_status run_engine(sy_device *device, void *stream, const sy_engine_job *job) {
    return multiply(device, stream, job->product, (int64_t[3]){0});
}

static sy_status prepare_engine(sy_device *device, const sy_engine_job *job) {
    return run_engine(device, NULL, job);
}

static sy_estimate estimate(const sy_operands *operands, const sy_device *device) {
    sy_product p;
    sy_product_of(operands, SY_NO_SPACE, &p);
    const sy_speeds *speeds = &device->speeds;
    double rate = p.type == SY_F32   ? speeds->f32_rate
                  : p.type == SY_F64 ? speeds->f64_rate
                                     : speeds->f32_rate / p.size;
    return (sy_estimate){.seconds = sy_product_operations(&p) / rate +
                                    (double)sy_product_bytes(&p) / speeds->memory_rate,
                         .first_seconds =
                             sy_opencl_has_built(device, sy_text_tiled) ? 0 : COMPILING_SECONDS};
}

const sy_matmul_implementation sy_matmul_opencl = {plan, estimate, NULL, prepare_engine,
                                                   run_engine};
