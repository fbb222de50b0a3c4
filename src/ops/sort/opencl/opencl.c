/* Building and launching the sort's kernels on OpenCL. */
#include "device/opencl/compiler.h"
#include "ops/sort/gpu/gpu.h"

extern const char sy_text_sort[], sy_text_sort_rows[], sy_text_sort_order[], sy_text_sort_pairs[],
    sy_text_sort_kernels[], sy_text_sort_tile[], sy_text_sort_store[], sy_text_sort_network[],
    sy_text_sort_ranks[], sy_text_sort_merge[], sy_text_sort_odd_even[];

static const struct {
    const char *function, *text;
} kernels[] = {[SY_SORT_NETWORK] = {"run_network", sy_text_sort_network},
               [SY_SORT_RANKS] = {"run_ranks", sy_text_sort_ranks},
               [SY_SORT_MERGE] = {"run_merge", sy_text_sort_merge},
               [SY_SORT_ODD_EVEN] = {"run_odd_even", sy_text_sort_odd_even}};

/* A setting is these flags, and above them the kernel. */
enum {
    IS_WIDE = 1,
    UNROLLS = 2, /* a CPU's compiler would take half a minute over that */
    FLAGS = 4
};

static void define(FILE *source, uint64_t setting) {
    const char *word = setting & IS_WIDE ? "long" : "int";
    fprintf(source,
            "#define int64_t long\n#define SY_GLOBAL global\n#define SY_LOCAL local\n"
            "#define SY_PORTABLE static inline __attribute__((always_inline))\n"
            "#define SY_GROUP ((uint)get_group_id(0))\n#define SY_THREAD ((int)get_local_id(0))\n"
            "#define SY_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)\n"
            "#define SY_ATOMIC_MAX atomic_max\n"
            "#define SY_REPEAT(i, count) %s for (int i = 0; i < (count); i++)\n"
            "#define WORD_BITS %d\ntypedef %s word;\ntypedef u%s uword;\n#define FUNCTION %s\n"
            "%s%s%s%s%s%s%s",
            setting & UNROLLS ? "_Pragma(\"unroll\")" : "", setting & IS_WIDE ? 64 : 32, word, word,
            kernels[setting / FLAGS].function, sy_text_sort_rows, sy_text_sort_order,
            sy_text_sort_pairs, sy_text_sort_kernels, sy_text_sort_tile, sy_text_sort_store,
            kernels[setting / FLAGS].text);
}

static sy_status find(sy_device *device, sy_sort_kernel kernel, bool is_wide, sy_module **module) {
    uint64_t setting = kernel * FLAGS | (is_wide ? IS_WIDE : 0) | (device->is_gpu ? UNROLLS : 0);
    return sy_opencl_built_in(device, &(sy_built_in){sy_text_sort, "sy_sort", define, setting},
                              module);
}

static sy_status load(sy_device *device, sy_sort_kernel kernel, bool is_wide) {
    return find(device, kernel, is_wide, &(sy_module *){NULL});
}

static sy_status launch(sy_device *device, void *stream, sy_sort_kernel kernel, bool is_wide,
                        int64_t groups, sy_sort_call *call) {
    sy_module *module = NULL;
    SY_TRY(find(device, kernel, is_wide, &module));
    sy_dispatch dispatch = {{groups, 1, 1}, {SY_SORT_THREADS, 1, 1}};
    for (int i = 0; i < SY_SORT_ARRAYS; i++)
        sy_dispatch_address(&dispatch, &call->storages[i]);
    sy_dispatch_address(&dispatch, &call->state);
    sy_dispatch_value(&dispatch, &call->job, sizeof call->job);
    return sy_opencl_compiler.launch(device, stream, module->function, &dispatch);
}

const sy_sort_launcher sy_sort_opencl = {load, launch};
