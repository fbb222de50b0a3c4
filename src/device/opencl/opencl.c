/* The OpenCL backend: devices, in-order queues as streams, and events. It has no device graphs. */
#include "device/opencl/compiler.h"
#include "device/opencl/memory.h"

#include <stdlib.h>

static const char *const tier_names[] = {"f32", "f64"};

/* An OpenCL event happens once, so recording again replaces it, perhaps while others wait. */
typedef struct event {
    sy_lock lock;
    cl_event latest;
} event;

static sy_status describe(sy_device *device) {
    cl_device_id id = sy_opencl_device(device->ordinal);
    int limit = 0;
    SY_TRY(sy_tier_limit("SYSTOLE_OPENCL_TIER", tier_names, SY_LENGTH(tier_names), &limit));
    sy_opencl_text(id, CL_DEVICE_NAME, device->model, sizeof device->model);
    device->lacks_f64 = limit == 0 || !sy_opencl_number(id, CL_DEVICE_DOUBLE_FP_CONFIG);
    device->tier = tier_names[!device->lacks_f64];
    device->is_gpu = sy_opencl_number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    device->units = (int)sy_opencl_number(id, CL_DEVICE_MAX_COMPUTE_UNITS);
    device->memory = sy_opencl_number(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    device->most_threads = (int)sy_opencl_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    device->most_shared_bytes = sy_opencl_number(id, CL_DEVICE_LOCAL_MEM_SIZE);
    device->pointer_alignment = sy_opencl_number(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;

    /* OpenCL tells little of speed. The backend's figures are those of a middling card. */
    device->speeds = device->backend->speeds;
    if (sy_opencl_number(id, CL_DEVICE_HOST_UNIFIED_MEMORY)) {
        device->speeds.memory_rate /= 8;
        device->speeds.f32_rate /= 8;
        device->speeds.f64_rate /= 8;
    }
    return SY_OK;
}

static void stop(sy_device *device) {
    sy_opencl_state *state = sy_opencl_of(device);
    sy_modules_free(&state->built_in);
    sy_opencl.clReleaseContext(state->context);
    free(state);
    device->state = NULL;
}

static sy_status start(sy_device *device) {
    cl_device_id id = sy_opencl_device(device->ordinal);
    if (!sy_opencl_number(id, CL_DEVICE_ENDIAN_LITTLE) ||
        !sy_opencl_number(id, CL_DEVICE_COMPILER_AVAILABLE))
        return sy_fail(SY_UNAVAILABLE, "%s (%s) is big-endian, or has no compiler", device->name,
                       device->model);
    cl_context context = NULL;
    SY_OPENCL_MAKE(device, context, clCreateContext, NULL, 1, &id, NULL, NULL);
    sy_opencl_state *state = device->state = malloc(sizeof *state);
    if (!state) {
        sy_opencl.clReleaseContext(context);
        return sy_fail_memory();
    }
    *state = (sy_opencl_state){id, context, .built_in.building = PTHREAD_MUTEX_INITIALIZER};
    return SY_OK;
}

static sy_status check_pointer(sy_device *device, const char *data, size_t bytes) {
    (void)data, (void)bytes;
    return sy_fail(SY_INVALID,
                   "memory on %s cannot be wrapped, since OpenCL buffers have no address",
                   device->name);
}

static sy_status stream_create(sy_device *device, void **stream) {
    const sy_opencl_state *state = sy_opencl_of(device);
    SY_OPENCL_MAKE(device, *stream, clCreateCommandQueue, state->context, state->id,
                   device->runtime->trace ? CL_QUEUE_PROFILING_ENABLE : 0);
    return SY_OK;
}

static void stream_destroy(sy_device *device, void *stream) {
    (void)device;
    sy_opencl.clFinish(stream);
    sy_opencl.clReleaseCommandQueue(stream);
}

static cl_event retain_latest(event *recorded) {
    sy_lock_take(&recorded->lock);
    cl_event latest = recorded->latest;
    sy_opencl.clRetainEvent(latest);
    sy_lock_give(&recorded->lock);
    return latest;
}

static sy_status stream_follow(sy_device *device, void *stream, void *recorded) {
    cl_event latest = retain_latest(recorded);
    sy_status status = SY_OPENCL(device, clEnqueueBarrierWithWaitList, stream, 1, &latest, NULL);
    sy_opencl.clReleaseEvent(latest);
    return status;
}

/* Another queue may wait for an event only once its own has been flushed. */
static sy_status event_record(sy_device *device, void *stream, void **handle) {
    cl_event marker = NULL;
    SY_TRY(SY_OPENCL(device, clEnqueueMarkerWithWaitList, stream, 0, NULL, &marker));
    event *recorded = *handle = *handle ? *handle : calloc(1, sizeof *recorded);
    cl_event unwanted = marker;
    if (recorded) {
        sy_lock_take(&recorded->lock);
        unwanted = recorded->latest;
        recorded->latest = marker;
        sy_lock_give(&recorded->lock);
    }
    if (unwanted)
        sy_opencl.clReleaseEvent(unwanted);
    return recorded ? SY_OPENCL(device, clFlush, stream) : sy_fail_memory();
}

/* Work that has failed leaves the contents of all the context's buffers undefined. */
static sy_status conclude(sy_device *device, cl_event latest, const char *call, cl_int result) {
    sy_opencl.clReleaseEvent(latest);
    if (result >= 0)
        return SY_OK;
    atomic_store(&device->lost, true);
    sy_opencl_fail(device, call, result);
    return SY_DEVICE_FAULT;
}

static sy_status event_poll(sy_device *device, void *recorded, bool *reached) {
    cl_event latest = retain_latest(recorded);
    cl_int state = CL_QUEUED;
    cl_int result = sy_opencl.clGetEventInfo(latest, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                             sizeof state, &state, NULL);
    *reached = state == CL_COMPLETE;
    return conclude(device, latest, "clGetEventInfo", result ? result : state);
}

static sy_status event_wait(sy_device *device, void *recorded) {
    cl_event latest = retain_latest(recorded);
    return conclude(device, latest, "clWaitForEvents", sy_opencl.clWaitForEvents(1, &latest));
}

static void event_destroy(sy_device *device, void *recorded) {
    (void)device;
    if (recorded)
        sy_opencl.clReleaseEvent(((event *)recorded)->latest);
    free(recorded);
}

static sy_status timer_between(sy_device *device, void *first, void *second, double *seconds) {
    cl_ulong ends[2] = {0};
    for (int i = 0; i < 2; i++)
        SY_TRY(SY_OPENCL(device, clGetEventProfilingInfo, ((event *)(i ? second : first))->latest,
                         CL_PROFILING_COMMAND_END, sizeof *ends, &ends[i], NULL));
    *seconds = 1e-9 * (double)(int64_t)(ends[1] - ends[0]);
    return SY_OK;
}

const sy_backend sy_opencl_backend = {
    .id = SY_BACKEND_OPENCL,
    .name = "opencl",
    .speeds = {.start_seconds = 0.5,
               .launch_seconds = 25e-6,
               .transfer_seconds = 15e-6,
               .bus_rate = 20e9,
               .memory_rate = 400e9,
               .f32_rate = 10e12,
               .f64_rate = 0.5e12},
    .compiler = &sy_opencl_compiler,
    .count = sy_opencl_count,
    .describe = describe,
    .start = start,
    .stop = stop,
    .allocate = sy_opencl_allocate,
    .release = sy_opencl_release,
    .walk = sy_opencl_walk,
    .ring_allocate = sy_opencl_ring_allocate,
    .ring_release = sy_opencl_ring_release,
    .transfer = sy_opencl_transfer,
    .check_pointer = check_pointer,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_follow = stream_follow,
    .event_record = event_record,
    .event_poll = event_poll,
    .event_wait = event_wait,
    .event_destroy = event_destroy,
    .timer_record = event_record,
    .timer_between = timer_between,
};
