/* Stands between the library and OpenCL, and counts what has been made and not released. Waits do
 * not fail here, since the device would then count as lost. */
#include "opencl_faults.h"

#include "device/opencl/driver.h"

/* All of OpenCL's parameters are integers or pointers, and a function ignores those that
 * it lacks. */
typedef uintptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j
typedef word (*any_function)(WORDS);

static struct sy_opencl_driver real;
static atomic_long countdown, objects;
static atomic_bool owes_wait;

static bool fails_now(void) {
    return atomic_load(&countdown) > 0 && atomic_fetch_sub(&countdown, 1) == 1;
}

static word refuse(word result) {
    if (result)
        *(cl_int *)result = CL_OUT_OF_HOST_MEMORY; /* NOLINT(performance-no-int-to-ptr) */
    return 0;
}

#define FAILURE ((word)CL_OUT_OF_HOST_MEMORY)

static word refuse_launch(void) {
    atomic_store(&owes_wait, true);
    return FAILURE;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
    atomic_store(&owes_wait, false);
    return real.clWaitForEvents(count, events);
}

/* Each function, what it gives when it fails, and how many objects it adds when it does not. */
/* clang-format off */
#define FALLIBLE(X)                                                                                \
    X(clCreateContext, refuse(f), 1) X(clCreateCommandQueue, refuse(d), 1)                         \
    X(clCreateBuffer, refuse(e), 1) X(clCreateSubBuffer, refuse(e), 1)                             \
    X(clCreateProgramWithSource, refuse(e), 1) X(clCreateProgramWithBinary, refuse(g), 1)          \
    X(clCreateKernel, refuse(c), 1) X(clEnqueueMapBuffer, refuse(j), 0)                            \
    X(clEnqueueMarkerWithWaitList, FAILURE, 1) X(clEnqueueBarrierWithWaitList, FAILURE, 0)         \
    X(clEnqueueReadBuffer, FAILURE, 0) X(clEnqueueWriteBuffer, FAILURE, 0)                         \
    X(clEnqueueCopyBuffer, FAILURE, 0) X(clEnqueueFillBuffer, FAILURE, 0)                          \
    X(clEnqueueNDRangeKernel, refuse_launch(), 0)                                                  \
    X(clSetKernelArg, FAILURE, 0) X(clFlush, FAILURE, 0)                                           \
    X(clBuildProgram, FAILURE, 0) X(clGetProgramInfo, FAILURE, 0) X(clGetKernelInfo, FAILURE, 0)   \
    X(clGetKernelWorkGroupInfo, FAILURE, 0) X(clGetMemObjectInfo, FAILURE, 0)
#define SURE(X)                                                                                    \
    X(clRetainEvent, 1) X(clReleaseEvent, -1) X(clReleaseContext, -1)                              \
    X(clReleaseCommandQueue, -1) X(clReleaseMemObject, -1) X(clReleaseProgram, -1)                 \
    X(clReleaseKernel, -1)
/* clang-format on */

#define PASS_ON(name, made)                                                                        \
    (atomic_fetch_add(&objects, made),                                                             \
     ((any_function)(void (*)(void))real.name)(a, b, c, d, e, f, g, h, i, j))
#define DEFINE_FALLIBLE(name, failure, made)                                                       \
    static word for_##name(WORDS) {                                                                \
        return fails_now() ? (failure) : PASS_ON(name, made);                                      \
    }
#define DEFINE_SURE(name, made)                                                                    \
    static word for_##name(WORDS) {                                                                \
        return PASS_ON(name, made);                                                                \
    }
FALLIBLE(DEFINE_FALLIBLE)
SURE(DEFINE_SURE)

void opencl_watch(void) {
#define INSTALL(name, ...) sy_opencl.name = (__typeof__(real.name))(void (*)(void))for_##name;
    real = sy_opencl;
    FALLIBLE(INSTALL)
    SURE(INSTALL)
    sy_opencl.clWaitForEvents = wait_for_events;
}

long opencl_fail_call(long nth) {
    return atomic_exchange(&countdown, nth);
}

long opencl_objects(void) {
    return atomic_load(&objects);
}

bool opencl_owes_wait(void) {
    return atomic_load(&owes_wait);
}
