/* What a running host task can ask for. */
#include "graph/node.h"

sy_view sy_task_view(const sy_context *context, const sy_array *array) {
    for (size_t i = 0; context->task && i < context->task->count; i++)
        if (context->task->accesses[i].array == array)
            return sy_array_view(array, SY_HOST);
    return (sy_view){0};
}

int sy_task_worker(const sy_context *context) {
    return sy_seat_index(context->seat);
}

sy_status sy_task_fail(sy_context *context, const char *format, ...) {
    (void)context;
    va_list arguments;
    va_start(arguments, format);
    sy_set_message_list(format, arguments);
    va_end(arguments);
    return SY_TASK_FAILED;
}
