/* Each thread's error message. */
#include "base/status.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char message[SY_MESSAGE_SIZE];
static _Thread_local char null_reason[SY_MESSAGE_SIZE];
static _Thread_local sy_status null_status;

const char *sy_last_error(void) {
    return message;
}

sy_status sy_last_status(void) {
    return null_status;
}

void sy_set_message_list(const char *format, va_list arguments) {
    char text[SY_MESSAGE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    memcpy(message, text, strlen(text) + 1);
}

void sy_set_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sy_set_message_list(format, arguments);
    va_end(arguments);
}

void *sy_constructed(const char *call, sy_status status, void *object) {
    if (sy_in_call(call, status) == SY_OK)
        return object;
    memcpy(null_reason, message, sizeof message);
    null_status = status;
    return NULL;
}

void sy_set_null_message(const char *argument) {
    if (null_reason[0])
        sy_set_message("%s is NULL, after %s", argument, null_reason);
    else
        sy_set_message("%s is NULL", argument);
}

sy_status sy_failure_keep(sy_failure *failure, sy_status status) {
    if (status != SY_OK && failure->status == SY_OK) {
        failure->status = status;
        memcpy(failure->message, message, sizeof message);
    }
    return status;
}
