/* Loading OpenCL, listing its devices, and turning its results into messages. */
#include "device/opencl/driver.h"

#include <stdlib.h>

enum {
    MOST_PLATFORMS = 16
};

struct sy_opencl_driver sy_opencl;

static cl_device_id devices[SY_MAX_DEVICES];
static cl_uint device_count;

static void add_devices(cl_platform_id platform, cl_device_type type) {
    cl_uint room = SY_MAX_DEVICES - device_count, found = 0;
    if (room > 0 && sy_opencl.clGetDeviceIDs(platform, type, room, devices + device_count,
                                             &found) == CL_SUCCESS)
        device_count += found < room ? found : room;
}

static sy_status start(void) {
    static const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                           CL_DEVICE_TYPE_CPU};
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    if (sy_opencl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0)
        return sy_fail(SY_UNAVAILABLE, "no OpenCL driver is installed");
    for (size_t i = 0; i < SY_LENGTH(types); i++)
        for (cl_uint k = 0; k < count && k < MOST_PLATFORMS; k++)
            add_devices(platforms[k], types[i]);
    return SY_OK;
}

sy_status sy_opencl_count(int *count) {
#define SYMBOL(name) {SY_QUOTE(name), offsetof(struct sy_opencl_driver, name)},
    static const sy_symbol symbols[] = {SY_OPENCL_FUNCTIONS(SYMBOL)};
    static sy_library loader =
        SY_DRIVER("OpenCL library", "libOpenCL.so.1", symbols, &sy_opencl, start);
    SY_TRY(sy_library_load(&loader));
    *count = (int)device_count;
    return SY_OK;
}

cl_device_id sy_opencl_device(int ordinal) {
    return devices[ordinal];
}

/* The hosts that Systole runs on are little-endian. */
uint64_t sy_opencl_number(cl_device_id id, cl_device_info which) {
    uint64_t value = 0;
    sy_opencl.clGetDeviceInfo(id, which, sizeof value, &value, NULL);
    return value;
}

void sy_opencl_text(cl_device_id id, cl_device_info which, char *text, size_t size) {
    char whole[1024] = "";
    sy_opencl.clGetDeviceInfo(id, which, sizeof whole, whole, NULL);
    snprintf(text, size, "%s", whole);
}

sy_status sy_opencl_fail(sy_device *device, const char *function, cl_int result) {
#define RESULT(name, status, is_fatal)                                                             \
    { #name, name, status, is_fatal }
    static const struct {
        const char *name;
        cl_int result;
        sy_status status;
        bool is_fatal;
    } known[] = {RESULT(CL_MEM_OBJECT_ALLOCATION_FAILURE, SY_NO_MEMORY, false),
                 RESULT(CL_OUT_OF_HOST_MEMORY, SY_NO_MEMORY, false),
                 RESULT(CL_OUT_OF_RESOURCES, SY_DEVICE_FAULT, false),
                 RESULT(CL_DEVICE_NOT_AVAILABLE, SY_UNAVAILABLE, false),
                 RESULT(CL_COMPILER_NOT_AVAILABLE, SY_UNAVAILABLE, false),
                 RESULT(CL_INVALID_WORK_GROUP_SIZE, SY_INVALID, false),
                 RESULT(CL_INVALID_WORK_ITEM_SIZE, SY_INVALID, false),
                 RESULT(CL_INVALID_ARG_SIZE, SY_INVALID, false),
                 RESULT(CL_INVALID_ARG_VALUE, SY_INVALID, false),
                 RESULT(CL_INVALID_MEM_OBJECT, SY_INVALID, false),
                 RESULT(CL_INVALID_COMMAND_QUEUE, SY_DEVICE_FAULT, true),
                 RESULT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, SY_DEVICE_FAULT, true)};
    const char *name = device ? device->name : "opencl";
    for (size_t i = 0; i < SY_LENGTH(known); i++) {
        if (known[i].result != result)
            continue;
        if (known[i].is_fatal && device)
            atomic_store(&device->lost, true);
        return sy_fail(known[i].status, "%s: %s: %s", name, function, known[i].name);
    }
    return sy_fail(SY_DEVICE_FAULT, "%s: %s: OpenCL error %d", name, function, result);
}
