/* Building and launching the convolution's kernels on OpenCL. */
#include "device/opencl/compiler.h"
#include "ops/conv/gpu/gpu.h"

extern const char sy_text_conv[], sy_text_conv_layer[], sy_text_conv_kernels[],
    sy_text_conv_common[], sy_text_conv_winograd[], sy_text_conv_transforms[], sy_text_conv_plain[],
    sy_text_conv_implicit[];

#define IMPLICIT(name, filters, pixels, depth, blocks, speed)                                      \
    {"sy_conv_implicit",                                                                           \
     sy_text_conv_implicit,                                                                        \
     SY_IMPLICIT_THREADS(filters, pixels, blocks),                                                 \
     SY_IMPLICIT_FLOATS(filters, pixels, depth),                                                   \
     {filters, pixels, depth, blocks}},

/* clang-format off */
static const struct kernel {
    const char *function, *text;
    int threads, floats, tiling[4];
} kernels[SY_CONV_KERNELS] = {
    SY_IMPLICIT_TILINGS(IMPLICIT)
    {"sy_conv_plain", sy_text_conv_plain, SY_CONV_THREADS, 1},
    {"sy_conv_pack_filters", sy_text_conv_plain, SY_CONV_THREADS, 1},
    {"sy_conv_transform_filters", sy_text_conv_transforms, SY_CONV_THREADS, 1},
    {"sy_conv_transform_input", sy_text_conv_transforms, SY_CONV_THREADS, SY_PEAK_FLOATS},
    {"sy_conv_transform_output", sy_text_conv_transforms, SY_CONV_THREADS, SY_PEAK_FLOATS}};
/* clang-format on */

static void define(FILE *source, uint64_t index) {
    const struct kernel *own = &kernels[index];
    fprintf(
        source,
        "#define int64_t long\n#define SY_GLOBAL global\n#define SY_LOCAL local\n"
        "#define SY_PORTABLE static inline __attribute__((always_inline))\n"
        "#define SY_TILED SY_PORTABLE\n#define TILING\n"
        "#define SY_GROUP ((uint)get_group_id(0))\n#define SY_THREAD ((uint)get_local_id(0))\n"
        "#define SY_BARRIER barrier(CLK_LOCAL_MEM_FENCE)\n"
        "#define FUNCTION %s\n#define THREADS %d\n#define FLOATS %d\n"
        "#define FILTERS %d\n#define PIXELS %d\n#define DEPTH %d\n#define BLOCKS %d\n%s%s%s%s%s",
        own->function, own->threads, own->floats, own->tiling[0], own->tiling[1], own->tiling[2],
        own->tiling[3], sy_text_conv_layer, sy_text_conv_kernels, sy_text_conv_common,
        sy_text_conv_winograd, own->text);
}

static sy_status find(sy_device *device, sy_conv_kernel kernel, sy_module **module) {
    return sy_opencl_built_in(device, &(sy_built_in){sy_text_conv, "sy_conv", define, kernel},
                              module);
}

static sy_status load(sy_device *device, sy_conv_kernel kernel) {
    return find(device, kernel, &(sy_module *){NULL});
}

static sy_status launch(sy_device *device, void *stream, sy_conv_kernel kernel, int64_t groups,
                        char *const storages[SY_CONV_ARRAYS], const sy_conv_launch *job) {
    sy_module *module = NULL;
    SY_TRY(find(device, kernel, &module));
    sy_dispatch dispatch = {{groups, 1, 1}, {kernels[kernel].threads, 1, 1}};
    for (int i = 0; i < SY_CONV_ARRAYS; i++)
        sy_dispatch_address(&dispatch, &storages[i]);
    sy_dispatch_value(&dispatch, job, sizeof *job);
    return sy_opencl_compiler.launch(device, stream, module->function, &dispatch);
}

static double compiling_seconds(const sy_device *device) {
    return sy_opencl_has_built(device, sy_text_conv) ? 0 : 1;
}

const sy_conv_launcher sy_conv_opencl = {load, launch, compiling_seconds};
