/* The stencil on OpenCL: building its kernels, and the choice of their tiles. */
#include "device/opencl/compiler.h"
#include "ops/stencil/stencil.h"

extern const char sy_text_sweep[], sy_text_single[], sy_text_blocked[];

enum {
    DEPTH = 3, /* whose planes fit the 32 KiB of local memory that every device has */
    SIDE = 32,
    ROWS = SIDE * SIDE / SY_SINGLE_THREADS,
    GROUPS_A_UNIT = 2,
    MOST_WAVES = 8
};

/* A setting is these flags, and above them the levels. */
enum {
    IS_F64 = 1,
    HAS_SOURCE = 2,
    WALLED = 4,
    FLAGS = 8
};

static void define(FILE *source, uint64_t setting) {
    fprintf(source,
            "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
            "#pragma OPENCL FP_CONTRACT OFF\n"
            "#define T %s\n#define int64_t long\n"
            "#define LEVELS %d\n#define SIDE %d\n#define ROWS %d\n"
            "#define HAS_SOURCE %d\n#define WALLED %d\n"
            "typedef union { T value; ulong bits; } sy_number;\n"
            "#define SY_GENERIC static inline __attribute__((always_inline))\n"
            "#define SY_GLOBAL global\n#define SY_VALUE_OF(number) (number).value\n%s%s",
            setting & IS_F64 ? "double" : "float", (int)(setting / FLAGS), SIDE, ROWS,
            !!(setting & HAS_SOURCE), !!(setting & WALLED), sy_text_sweep, sy_text_single);
}

static sy_status find_kernel(sy_device *device, const sy_sweep_job *job, sy_module **module) {
    static const char single[] =
        "kernel void sy_stencil(global const T *from, global const T *source, global T *to,\n"
        "                       const sy_sweep sweep) {\n"
        "    sy_step_column(&sweep, from, source, to, get_group_id(0), get_local_id(0));\n"
        "}\n";
    const sy_sweep *sweep = &job->sweep;
    sy_built_in kernel = {single, "sy_stencil", define, job->type == SY_F64 ? IS_F64 : 0};
    if (sweep->levels > 1) {
        kernel.text = sy_text_blocked;
        kernel.setting |= (uint64_t)sweep->levels * FLAGS | (sweep->has_source ? HAS_SOURCE : 0);
        for (int face = 0; face < 6; face++)
            kernel.setting |= sweep->axes[face / 2].walled[face % 2] ? WALLED : 0;
    }
    return sy_opencl_built_in(device, &kernel, module);
}

/* Each part of z has margins too, so they are as few as fill some number of waves well. */
static void cut_blocked(const sy_device *device, sy_sweep *sweep) {
    const int levels = sweep->levels;
    sy_sweep_axis *deep = &sweep->axes[SY_Z];
    for (int axis = SY_Y; axis <= SY_X; axis++)
        sy_sweep_cut(&sweep->axes[axis], SIDE - 2 * levels, levels);
    int64_t columns = sweep->axes[SY_X].tiles * sweep->axes[SY_Y].tiles;
    int64_t at_once = (int64_t)GROUPS_A_UNIT * device->units, least = INT64_MAX, chosen = 1;
    for (int64_t waves = 1; waves <= MOST_WAVES; waves++) {
        int64_t part = sy_divide_up(deep->length, sy_max(waves * at_once / columns, 1));
        int64_t turns =
            sy_divide_up(columns * sy_divide_up(deep->length, part), at_once) * (part + 2 * levels);
        chosen = turns < least ? part : chosen;
        least = sy_min(turns, least);
    }
    sy_sweep_cut(deep, chosen, levels);
}

static sy_status prepare(sy_device *device, sy_sweep_job *job) {
    if (job->sweep.levels > 1)
        cut_blocked(device, &job->sweep);
    else
        sy_sweep_cut_single(&job->sweep);
    return find_kernel(device, job, &(sy_module *){NULL});
}

static sy_status run(sy_device *device, void *stream, const sy_sweep_job *job) {
    sy_module *module = NULL;
    SY_TRY(find_kernel(device, job, &module));
    sy_dispatch dispatch = {{sy_sweep_tiles(&job->sweep), 1, 1}, {SY_SINGLE_THREADS, 1, 1}};
    for (int i = 0; i < SY_SWEPT; i++)
        sy_dispatch_address(&dispatch, &job->storages[i]);
    sy_dispatch_value(&dispatch, &job->sweep, sizeof job->sweep);
    return sy_opencl_compiler.launch(device, stream, module->function, &dispatch);
}

const sy_stencil_implementation sy_stencil_opencl = {
    .depth = DEPTH, .prepare = prepare, .run = run, .elements_a_step = 1};
