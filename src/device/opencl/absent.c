/* Stands in for the OpenCL backend in a build without it. */
#include "device/backend.h"

#include <systole/native.h>

static sy_status count(int *devices) {
    *devices = 0;
    return sy_fail(SY_UNAVAILABLE, "Systole was built without OpenCL");
}

const sy_backend sy_opencl_backend = {.id = SY_BACKEND_OPENCL, .name = "opencl", .count = count};

void *sy_native_buffer(const void *data, size_t *offset) {
    (void)data;
    *offset = 0;
    return NULL;
}
