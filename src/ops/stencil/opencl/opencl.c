/* The stencil on OpenCL: the portable kernel, one step a sweep. */
#include "device/opencl/compiler.h"
#include "ops/stencil/stencil.h"

extern const char sy_text_sweep[], sy_text_single[];

static void define(FILE *source, uint64_t type) {
    fprintf(source,
            "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
            "#pragma OPENCL FP_CONTRACT OFF\n"
            "#define T %s\n#define int64_t long\n"
            "typedef union { T value; ulong bits; } sy_number;\n"
            "#define SY_GENERIC static inline __attribute__((always_inline))\n"
            "#define SY_GLOBAL global\n#define SY_VALUE_OF(number) (number).value\n%s%s",
            type == SY_F32 ? "float" : "double", sy_text_sweep, sy_text_single);
}

static sy_status find_kernel(sy_device *device, sy_type type, sy_module **module) {
    static const char entry[] =
        "kernel void sy_stencil(global const T *from, global const T *source, global T *to,\n"
        "                       const sy_sweep sweep) {\n"
        "    sy_step_column(&sweep, from, source, to, get_group_id(0), get_local_id(0));\n"
        "}\n";
    return sy_opencl_built_in(device, &(sy_built_in){entry, "sy_stencil", define, type}, module);
}

static sy_status prepare(sy_device *device, sy_sweep_job *job) {
    sy_sweep_cut_single(&job->sweep);
    return find_kernel(device, job->type, &(sy_module *){NULL});
}

static sy_status run(sy_device *device, void *stream, const sy_sweep_job *job) {
    sy_module *module = NULL;
    SY_TRY(find_kernel(device, job->type, &module));
    sy_dispatch dispatch = {{sy_sweep_tiles(&job->sweep), 1, 1}, {SY_SINGLE_THREADS, 1, 1}};
    for (int i = 0; i < SY_SWEPT; i++)
        sy_dispatch_address(&dispatch, &job->storages[i]);
    sy_dispatch_value(&dispatch, &job->sweep, sizeof job->sweep);
    return sy_opencl_compiler.launch(device, stream, module->function, &dispatch);
}

const sy_stencil_implementation sy_stencil_opencl = {
    .depth = 1, .prepare = prepare, .run = run, .elements_a_step = 2};
