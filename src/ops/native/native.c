/* sy_native: the program's own code as the one step of an operation. */
#include "graph/operation.h"

#include <systole/native.h>

typedef struct arguments {
    sy_native_fn enqueue;
    void *arg;
    bool capturable;
} arguments;

_Static_assert(SY_MAX_NATIVE_ARRAYS <= SY_MAX_ACCESSES, "a step has room for all of the arrays");

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    const arguments *given = (const arguments *)step->arguments;
    sy_view views[SY_MAX_NATIVE_ARRAYS] = {0};
    for (size_t i = 0; i < step->count; i++)
        views[i] = sy_step_view(step, i);
    if (device->backend->enter)
        device->backend->enter(device);
    const char *failure = given->enqueue(stream, views, given->arg);
    sy_status status = failure ? sy_fail(SY_TASK_FAILED, "%s", failure) : SY_OK;
    return device->backend->enter ? device->backend->leave(status) : status;
}

static sy_status plan(const sy_operation *operation, sy_plan *made) {
    made->algorithm = "native";
    sy_step *step = sy_plan_step(made, sy_operation_name(operation), run, operation->arguments,
                                 sizeof(arguments));
    step->is_solo = !((const arguments *)operation->arguments)->capturable;
    for (size_t i = 0; i < operation->count; i++)
        sy_step_access(step, made, operation->accesses[i].array, operation->accesses[i].mode);
    return SY_OK;
}

/* With no estimate, it cannot be placed. */
static const sy_operation_kind kind = {.name = "native", .plan = plan};

static sy_status check(const sy_queue *queue, const sy_native_desc *desc, sy_access *accesses) {
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    if (!desc || !desc->enqueue)
        return sy_fail(SY_INVALID, "%s is NULL", desc ? "enqueue" : "desc");
    int64_t count = (int64_t)desc->reads.count + desc->writes.count;
    if (desc->reads.count < 0 || desc->writes.count < 0 || count > SY_MAX_NATIVE_ARRAYS)
        return sy_fail(SY_INVALID,
                       "reads has %d arrays and writes has %d, but the limit is %d in all",
                       desc->reads.count, desc->writes.count, SY_MAX_NATIVE_ARRAYS);
    return sy_accesses_declare(runtime, desc->reads, desc->writes, accesses);
}

sy_status sy_native(sy_queue *queue, const sy_native_desc *desc) {
    sy_access accesses[SY_MAX_NATIVE_ARRAYS];
    sy_status status = check(queue, desc, accesses);
    if (status != SY_OK)
        return sy_refuse(queue, "native", status);
    return sy_submit(
        queue,
        &(sy_operation){.kind = &kind,
                        .arguments = &(arguments){desc->enqueue, desc->arg, desc->capturable},
                        .argument_bytes = sizeof(arguments),
                        .count = (size_t)desc->reads.count + (size_t)desc->writes.count,
                        .accesses = accesses,
                        .name = desc->name});
}
