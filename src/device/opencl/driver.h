/* OpenCL 1.2, loaded on first use, and a started device's state. */
#ifndef SY_DEVICE_OPENCL_DRIVER_H
#define SY_DEVICE_OPENCL_DRIVER_H

#include "base/load.h"
#include "device/device.h"
#include "device/module.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* clang-format off */
#define SY_OPENCL_FUNCTIONS(X)                                                                     \
    X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext)                    \
    X(clReleaseContext) X(clCreateCommandQueue) X(clReleaseCommandQueue) X(clFlush) X(clFinish)    \
    X(clCreateBuffer) X(clCreateSubBuffer) X(clReleaseMemObject) X(clGetMemObjectInfo)             \
    X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer)   \
    X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)                                               \
    X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList) X(clWaitForEvents)              \
    X(clGetEventInfo) X(clGetEventProfilingInfo) X(clRetainEvent) X(clReleaseEvent)                \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram)                    \
    X(clGetProgramInfo) X(clGetProgramBuildInfo) X(clReleaseProgram)                               \
    X(clCreateKernel) X(clReleaseKernel) X(clGetKernelInfo) X(clGetKernelWorkGroupInfo)            \
    X(clSetKernelArg) X(clEnqueueNDRangeKernel)
/* clang-format on */

extern struct sy_opencl_driver { SY_OPENCL_FUNCTIONS(SY_FUNCTION_FIELD) } sy_opencl;

typedef struct sy_opencl_state {
    cl_device_id id;
    cl_context context;
    sy_modules built_in;

    /* The ring, and as much of the device's memory, for walks that are not dense there. */
    cl_mem ring_buffer;
    char *ring, *staging;
} sy_opencl_state;

static inline sy_opencl_state *sy_opencl_of(const sy_device *device) {
    return device->state;
}

/* Loads OpenCL and lists the devices of all its platforms, GPUs first, once in a process. */
sy_status sy_opencl_count(int *count);
cl_device_id sy_opencl_device(int ordinal);

/* A property that is an integer of any width; and one that is text, cut to fit. */
uint64_t sy_opencl_number(cl_device_id id, cl_device_info which);
void sy_opencl_text(cl_device_id id, cl_device_info which, char *text, size_t size);

/* Turns a result into a status. device may be NULL. */
sy_status sy_opencl_fail(sy_device *device, const char *function, cl_int result);

static inline sy_status sy_opencl_check(sy_device *device, const char *function, cl_int result) {
    return result == CL_SUCCESS ? SY_OK : sy_opencl_fail(device, function, result);
}

#define SY_OPENCL(device, function, ...)                                                           \
    sy_opencl_check(device, #function, sy_opencl.function(__VA_ARGS__))

/* For the functions that return an object, and their result through a last parameter. */
#define SY_OPENCL_MAKE(device, object, function, ...)                                              \
    do {                                                                                           \
        cl_int made_with = CL_SUCCESS;                                                             \
        (object) = sy_opencl.function(__VA_ARGS__, &made_with);                                    \
        SY_TRY(sy_opencl_check(device, #function, made_with));                                     \
    } while (0)

#endif
