/* Compiling OpenCL source, and launching the result. */
#include "device/opencl/compiler.h"

#include "device/opencl/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* From this many threads a launch is flushed, so that it starts before the wait for it. */
    FLUSHED_FROM = 1 << 18,
    KEPT_BYTES = 1024
};

/* A kernel object holds its arguments, so launches take turns; those that repeat are not set. */
typedef struct function {
    cl_program program;
    cl_kernel kernel;
    cl_uint parameters;

    sy_lock lock;
    int known; /* how many arguments the kernel is known to hold */
    uint64_t serials[SY_MAX_DISPATCHED];
    char values[KEPT_BYTES];
    size_t shared_bytes;
} function;

/* Compilers differ on a call of an unknown function, and some print the number of their
 * warnings. */
static const char preamble[] =
    "#pragma clang diagnostic ignored \"-Weverything\"\n"
    "#pragma clang diagnostic error \"-Wimplicit-function-declaration\"\n"
    "#line 1\n";
enum {
    PREAMBLE_LINES = 3
};

static const char *options_for(cl_device_id id) {
    return sy_opencl_number(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
               ? "-cl-fp32-correctly-rounded-divide-sqrt"
               : "";
}

static sy_status identify(sy_device *device, char identity[SY_IDENTITY_BYTES]) {
    cl_device_id id = sy_opencl_of(device)->id;
    char version[160], driver[160];
    sy_opencl_text(id, CL_DEVICE_VERSION, version, sizeof version);
    sy_opencl_text(id, CL_DRIVER_VERSION, driver, sizeof driver);
    snprintf(identity, SY_IDENTITY_BYTES, "%s, %s, %s, %s", device->model, version, driver,
             options_for(id));
    return SY_OK;
}

/* NVIDIA's compiler gives places as "<kernel>:LINE", whatever the #line directives say. */
static sy_status fail_at_true_place(const char *source, char *log) {
    static const char mark[] = "<kernel>:", directive[] = "#line ";
    char *place = strstr(log, mark), *rest = NULL, *end = NULL;
    if (!place || !source)
        return sy_fail_compiling(log);
    long left = strtol(place + strlen(mark), &rest, 10) - PREAMBLE_LINES, line = 1;
    const char *file = "\"source\"";
    for (; left > 1 && strchr(source, '\n'); left--, line++, source = strchr(source, '\n') + 1)
        if (strncmp(source, directive, strlen(directive)) == 0) {
            line = strtol(source + strlen(directive), &end, 10) - 1;
            file = end[0] == ' ' && end[1] == '"' ? end + 1 : file;
        }
    if ((end = strstr(rest, mark)))
        *end = '\0';
    char message[SY_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%.*s:%ld%s", (int)strcspn(file + 1, "\""), file + 1, line,
             rest);
    return sy_fail_compiling(message);
}

/* source is for messages, and may be NULL. */
static sy_status build(sy_device *device, cl_device_id id, cl_program program, const char *source) {
    cl_int result = sy_opencl.clBuildProgram(program, 1, &id, options_for(id), NULL, NULL);
    if (result != CL_BUILD_PROGRAM_FAILURE)
        return sy_opencl_check(device, "clBuildProgram", result);
    size_t bytes = 0;
    sy_opencl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(1, bytes + 1);
    if (!log)
        return sy_fail_memory();
    sy_opencl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    sy_status status = fail_at_true_place(source, log);
    free(log);
    return status;
}

static sy_status take_binary(sy_device *device, cl_program program, sy_binary *binary) {
    SY_TRY(SY_OPENCL(device, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES,
                     sizeof binary->bytes, &binary->bytes, NULL));
    if (!(binary->data = calloc(1, binary->bytes + 1)))
        return sy_fail_memory();
    sy_status status = SY_OPENCL(device, clGetProgramInfo, program, CL_PROGRAM_BINARIES,
                                 sizeof binary->data, &binary->data, NULL);
    if (status != SY_OK)
        free(binary->data);
    return status;
}

/* device and binary may be NULL. */
static sy_status compile_in(sy_device *device, cl_context context, cl_device_id id,
                            const char *source, sy_binary *binary) {
    cl_program program = NULL;
    SY_OPENCL_MAKE(device, program, clCreateProgramWithSource, context, 2,
                   (const char *[]){preamble, source}, NULL);
    sy_status status = build(device, id, program, source);
    if (status == SY_OK && binary)
        status = take_binary(device, program, binary);
    sy_opencl.clReleaseProgram(program);
    return status;
}

static sy_status compile(sy_device *device, const char *source, sy_binary *binary) {
    const sy_opencl_state *state = sy_opencl_of(device);
    return compile_in(device, state->context, state->id, source, binary);
}

static sy_status check(const char *architecture, const char *source) {
    (void)architecture;
    int count = 0;
    SY_TRY(sy_opencl_count(&count));
    if (count == 0)
        return sy_fail(SY_UNAVAILABLE, "no OpenCL driver has a device to compile for");
    cl_device_id id = sy_opencl_device(0);
    cl_context context = NULL;
    SY_OPENCL_MAKE(NULL, context, clCreateContext, NULL, 1, &id, NULL, NULL);
    sy_status status = compile_in(NULL, context, id, source, NULL);
    sy_opencl.clReleaseContext(context);
    return status;
}

static void unload(sy_device *device, void *handle) {
    (void)device;
    function *loaded = handle;
    if (loaded->kernel)
        sy_opencl.clReleaseKernel(loaded->kernel);
    if (loaded->program)
        sy_opencl.clReleaseProgram(loaded->program);
    free(loaded);
}

static sy_status fill(sy_device *device, const sy_binary *binary, const char *name,
                      function *made) {
    const sy_opencl_state *state = sy_opencl_of(device);
    const unsigned char *data = (const unsigned char *)binary->data;
    SY_OPENCL_MAKE(device, made->program, clCreateProgramWithBinary, state->context, 1, &state->id,
                   &binary->bytes, &data, NULL);
    SY_TRY(build(device, state->id, made->program, NULL));
    cl_int result = CL_SUCCESS;
    made->kernel = sy_opencl.clCreateKernel(made->program, name, &result);
    if (result == CL_INVALID_KERNEL_NAME)
        return sy_fail(SY_INVALID, "the source has no __kernel function %s", name);
    SY_TRY(sy_opencl_check(device, "clCreateKernel", result));
    return SY_OPENCL(device, clGetKernelInfo, made->kernel, CL_KERNEL_NUM_ARGS,
                     sizeof made->parameters, &made->parameters, NULL);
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
    size_t allowed = 0;
    SY_TRY(SY_OPENCL(device, clGetKernelWorkGroupInfo, ((function *)handle)->kernel,
                     sy_opencl_of(device)->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof allowed, &allowed,
                     NULL));
    *group = (int)sy_min((int64_t)allowed, most);
    return SY_OK;
}

/* An address inside a buffer goes as a part of it, which lasts until the launch has been made. */
static sy_status set_address(sy_device *device, function *loaded, int index, const char *address,
                             cl_mem *part) {
    sy_opencl_place place = sy_opencl_place_of(address);
    if (place.offset == 0 && index < loaded->known && loaded->serials[index] == place.serial)
        return SY_OK;
    loaded->serials[index] = place.offset ? UINT64_MAX : place.serial;
    if (place.offset) {
        size_t bytes = 0;
        SY_TRY(SY_OPENCL(device, clGetMemObjectInfo, place.buffer, CL_MEM_SIZE, sizeof bytes,
                         &bytes, NULL));
        cl_buffer_region region = {place.offset, bytes - place.offset};
        SY_OPENCL_MAKE(device, *part, clCreateSubBuffer, place.buffer, 0,
                       CL_BUFFER_CREATE_TYPE_REGION, &region);
    }
    return SY_OPENCL(device, clSetKernelArg, loaded->kernel, (cl_uint)index, sizeof(cl_mem),
                     place.offset ? part : &place.buffer);
}

static sy_status set_arguments(sy_device *device, function *loaded, const sy_dispatch *dispatch,
                               cl_mem *parts) {
    size_t used = 0;
    for (int i = 0; i < dispatch->count; used += dispatch->bytes[i++]) {
        const void *value = dispatch->values[i];
        size_t bytes = dispatch->bytes[i];
        bool is_kept = used + bytes <= KEPT_BYTES;
        if (bytes == 0) {
            SY_TRY(set_address(device, loaded, i, *(char *const *)value, &parts[i]));
        } else if (i >= loaded->known || !is_kept ||
                   memcmp(loaded->values + used, value, bytes) != 0) {
            SY_TRY(SY_OPENCL(device, clSetKernelArg, loaded->kernel, (cl_uint)i, bytes, value));
            if (is_kept)
                memcpy(loaded->values + used, value, bytes);
        }
    }
    size_t shared_bytes = dispatch->shared_bytes ? dispatch->shared_bytes : 1;
    if ((int)loaded->parameters > dispatch->count &&
        (!loaded->known || loaded->shared_bytes != shared_bytes))
        SY_TRY(SY_OPENCL(device, clSetKernelArg, loaded->kernel, (cl_uint)dispatch->count,
                         shared_bytes, NULL));
    loaded->shared_bytes = shared_bytes;
    return SY_OK;
}

static sy_status launch(sy_device *device, void *stream, void *handle, const sy_dispatch *d) {
    function *loaded = handle;
    int spare = (int)loaded->parameters - d->count;
    if (spare != 1 && (spare != 0 || d->shared_bytes))
        return sy_fail(SY_INVALID, "the function has %u parameters, but is given %d%s",
                       loaded->parameters, d->count, d->shared_bytes ? " and local memory" : "");
    size_t threads[3], all[3];
    for (int i = 0; i < 3; i++)
        all[i] = (size_t)d->groups[i] * (threads[i] = (size_t)d->threads[i]);
    cl_mem parts[SY_MAX_DISPATCHED];
    for (int i = 0; i < d->count; i++)
        parts[i] = NULL;

    sy_lock_take(&loaded->lock);
    sy_status status = set_arguments(device, loaded, d, parts);
    loaded->known = status == SY_OK ? d->count : 0;
    if (status == SY_OK)
        status = SY_OPENCL(device, clEnqueueNDRangeKernel, stream, loaded->kernel,
                           all[1] * all[2] > 1 ? 3 : 1, NULL, all, threads, 0, NULL, NULL);
    sy_lock_give(&loaded->lock);

    for (int i = 0; i < d->count; i++)
        if (parts[i])
            sy_opencl.clReleaseMemObject(parts[i]);
    if (status == SY_OK && all[0] * all[1] * all[2] >= FLUSHED_FROM)
        status = SY_OPENCL(device, clFlush, stream);
    return status;
}

const sy_compiler sy_opencl_compiler = {identify, compile, check, load, unload, advise, launch};

static sy_status write_built_in(FILE *source, const void *arg) {
    const sy_built_in *kernel = arg;
    if (kernel->define)
        kernel->define(source, kernel->setting);
    fputs(kernel->text, source);
    return SY_OK;
}

sy_status sy_opencl_built_in(sy_device *device, const sy_built_in *kernel, sy_module **module) {
    return sy_module_build(&sy_opencl_of(device)->built_in, device,
                           (sy_variant){{(uintptr_t)kernel->text, kernel->setting}},
                           &(sy_recipe){kernel->function, write_built_in, kernel}, module);
}

bool sy_opencl_has_built(const sy_device *device, const char *text) {
    if (!atomic_load(&device->started))
        return false;
    for (sy_module *module = atomic_load(&sy_opencl_of(device)->built_in.first); module;
         module = module->next)
        if (atomic_load(&module->device) && module->variant.words[0] == (uintptr_t)text)
            return true;
    return false;
}
