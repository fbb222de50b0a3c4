/* The compiler of the OpenCL backend's table, and the library's own OpenCL kernels. */
#ifndef SY_DEVICE_OPENCL_COMPILER_H
#define SY_DEVICE_OPENCL_COMPILER_H

#include "device/module.h"

extern const sy_compiler sy_opencl_compiler;

typedef struct sy_built_in {
    const char *text; /* the build makes sy_text_NAME of each NAME.cl */
    const char *function;
    /* Optional: writes the macros that the text expects, which depend on the setting alone. */
    void (*define)(FILE *source, uint64_t setting);
    uint64_t setting;
} sy_built_in;

/* The module lives as long as the device. */
sy_status sy_opencl_built_in(sy_device *device, const sy_built_in *kernel, sy_module **module);

/* Whether it has been built with any setting. The device need not have been started. */
bool sy_opencl_has_built(const sy_device *device, const char *text);

#endif
