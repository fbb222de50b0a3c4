/* Compiling CUDA source with NVRTC, which is loaded on first use and needs no driver. */
#include "device/cuda/compiler.h"

#include "device/cuda/kernel.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)  \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram)                            \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)          \
    X(nvrtcGetPTXSize) X(nvrtcGetPTX)
/* clang-format on */

enum {
    MOST_ARCHITECTURES = 64
};

typedef struct option {
    char text[32];
} option;

typedef struct function {
    CUfunction handle;
    CUmodule module;
    bool can_await; /* whether it was compiled for Hopper or later */
} function;

static struct functions { FUNCTIONS(SY_FUNCTION_FIELD) } nvrtc;

#define SYMBOL(name) {SY_QUOTE(name), offsetof(struct functions, name)},
static const sy_symbol symbols[] = {FUNCTIONS(SYMBOL)};
static sy_library library =
    SY_LIBRARY("NVRTC", "libnvrtc.so." SY_QUOTE(SY_CUDA_MAJOR), symbols, &nvrtc);

/* The second lets C functions go without __device__. */
static const char *const common_options[] = {"-std=c++20", "-default-device", "-w"};

static sy_status warm(sy_device *device) {
    (void)device;
    return sy_library_load(&library);
}

static bool is_warm(void) {
    return atomic_load(&library.was_tried);
}

/* A GPU that is newer than the compiler gets PTX, which its driver finishes. */
static option architecture_of(const sy_device *device) {
    int known[MOST_ARCHITECTURES] = {0}, count = 0, own = sy_cuda_of(device)->capability;
    nvrtc.nvrtcGetNumSupportedArchs(&count);
    if (count <= MOST_ARCHITECTURES)
        nvrtc.nvrtcGetSupportedArchs(known);
    option made = {"-arch=compute_80"};
    for (int i = 0; i < MOST_ARCHITECTURES; i++)
        if (known[i] == own)
            snprintf(made.text, sizeof made.text, "-arch=sm_%d%s", own, own == 90 ? "a" : "");
    return made;
}

/* 1209 for 12.9. */
static int version(void) {
    int major = 0, minor = 0;
    nvrtc.nvrtcVersion(&major, &minor);
    return 100 * major + minor;
}

static sy_status identify(sy_device *device, char identity[SY_IDENTITY_BYTES]) {
    SY_TRY(warm(device));
    snprintf(identity, SY_IDENTITY_BYTES, "NVRTC %d %s %s %s %s", version(),
             architecture_of(device).text, common_options[0], common_options[1], common_options[2]);
    return SY_OK;
}

static sy_status check_result(nvrtcResult result) {
    if (result == NVRTC_SUCCESS)
        return SY_OK;
    return sy_fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? SY_NO_MEMORY : SY_UNAVAILABLE, "%s",
                   nvrtc.nvrtcGetErrorString(result));
}

static sy_status take(nvrtcProgram program, nvrtcResult (*measure)(nvrtcProgram, size_t *),
                      nvrtcResult (*get)(nvrtcProgram, char *), sy_binary *taken) {
    SY_TRY(check_result(measure(program, &taken->bytes)));
    if (!(taken->data = calloc(1, taken->bytes + 1)))
        return sy_fail_memory();
    return check_result(get(program, taken->data));
}

static sy_status run(nvrtcProgram program, const option *architecture, sy_binary *output) {
    /* From 12.9 on, NVRTC would start the driver for a cache of its own. */
    const char *options[] = {architecture->text, common_options[0], common_options[1],
                             common_options[2], "-no-cache"};
    int count = (int)SY_LENGTH(options) - (version() < 1209);
    nvrtcResult result = nvrtc.nvrtcCompileProgram(program, count, options);
    if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION) {
        SY_TRY(take(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, output));
        return sy_fail_compiling(output->data);
    }
    SY_TRY(check_result(result));
    if (strstr(architecture->text, "=sm_"))
        return take(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, output);
    return take(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, output);
}

static sy_status compile_for(option architecture, const char *source, sy_binary *binary) {
    nvrtcProgram program = NULL;
    SY_TRY(check_result(nvrtc.nvrtcCreateProgram(&program, source, "kernel", 0, NULL, NULL)));
    *binary = (sy_binary){0};
    sy_status status = run(program, &architecture, binary);
    nvrtc.nvrtcDestroyProgram(&program);
    if (status != SY_OK)
        free(binary->data);
    return status;
}

static sy_status compile(sy_device *device, const char *source, sy_binary *binary) {
    return compile_for(architecture_of(device), source, binary);
}

static sy_status check(const char *architecture, const char *source) {
    SY_TRY(warm(NULL));
    option made;
    snprintf(made.text, sizeof made.text, "-arch=%s", architecture ? architecture : "sm_80");
    sy_binary binary;
    SY_TRY(compile_for(made, source, &binary));
    free(binary.data);
    return SY_OK;
}

static void unload(sy_device *device, void *handle) {
    function *loaded = handle;
    if (loaded->module)
        SY_CUDA_QUIETLY(device, cuModuleUnload, loaded->module);
    free(loaded);
}

/* A function gets more than 48 KiB of shared memory only if it has been allowed to. */
static sy_status fill(sy_device *device, const sy_binary *binary, const char *name,
                      function *made) {
    int own_bytes = 0;
    made->can_await =
        sy_cuda_of(device)->capability >= 90 && strstr(architecture_of(device).text, "=sm_");
    SY_TRY(SY_CUDA(device, cuModuleLoadData, &made->module, binary->data));
    if (SY_CUDA(device, cuModuleGetFunction, &made->handle, made->module, name) != SY_OK)
        return sy_fail(SY_INVALID, "the source has no extern \"C\" __global__ function %s", name);
    SY_TRY(SY_CUDA(device, cuFuncGetAttribute, &own_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                   made->handle));
    return SY_CUDA(device, cuFuncSetAttribute, made->handle,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                   (int)device->most_shared_bytes - own_bytes);
}

static sy_status load(sy_device *device, const sy_binary *binary, const char *name, void **handle) {
    function *made = calloc(1, sizeof *made);
    if (!made)
        return sy_fail_memory();
    sy_status status = fill(device, binary, name, made);
    if (status == SY_OK)
        *handle = made;
    else
        unload(device, made);
    return status;
}

static sy_status advise(sy_device *device, void *handle, int most, int *group) {
    return SY_CUDA(device, cuOccupancyMaxPotentialBlockSize, &(int){0}, group,
                   ((function *)handle)->handle, NULL, 0, most);
}

static sy_status launch(sy_device *device, void *stream, void *handle, const sy_dispatch *d) {
    const function *loaded = handle;
    CUlaunchConfig config = {(unsigned)d->groups[0],    (unsigned)d->groups[1],
                             (unsigned)d->groups[2],    (unsigned)d->threads[0],
                             (unsigned)d->threads[1],   (unsigned)d->threads[2],
                             (unsigned)d->shared_bytes, stream,
                             &sy_cuda_starts_early,     d->awaits_others && loaded->can_await};
    return SY_CUDA(device, cuLaunchKernelEx, &config, loaded->handle, (void **)d->values, NULL);
}

const sy_compiler sy_cuda_compiler = {identify, compile, check, load,    unload,
                                      advise,   launch,  warm,  is_warm, .orders_groups = true};
