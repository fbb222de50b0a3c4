/* Setting the calling thread's error message, and carrying one to another thread. What is
 * exported here is for libsystole-mpi, not for programs. */
#ifndef SY_BASE_STATUS_H
#define SY_BASE_STATUS_H

#include <inttypes.h>
#include <stdarg.h>
#include <systole/status.h>

#define SY_MESSAGE_SIZE 512

/* Returns from the calling function if call fails. */
#define SY_TRY(call)                                                                               \
    do {                                                                                           \
        sy_status tried = (call);                                                                  \
        if (__builtin_expect(tried != SY_OK, 0))                                                   \
            return tried;                                                                          \
    } while (0)

/* The arguments may include sy_last_error(). */
SY_API void sy_set_message(const char *format, ...) SY_PRINTF(1) __attribute__((cold));
void sy_set_message_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));

/* Sets the message and yields status. A macro, so that analysers see which status that is. */
#define sy_fail(status, ...) (sy_set_message(__VA_ARGS__), (sy_status)(status))
#define sy_fail_memory() sy_fail(SY_NO_MEMORY, "the host is out of memory")

/* Puts "call: " before the message of a failure, and passes the status on. */
static inline sy_status sy_in_call(const char *call, sy_status status) {
    return status == SY_OK ? SY_OK : sy_fail(status, "%s: %s", call, sy_last_error());
}

/* What a constructor returns: object, or NULL with the reason kept for sy_fail_null. */
SY_API void *sy_constructed(const char *call, sy_status status, void *object);

/* Refuses a NULL handle, giving the reason of this thread's last failed constructor. */
SY_API void sy_set_null_message(const char *argument) __attribute__((cold));
#define sy_fail_null(argument) (sy_set_null_message(argument), SY_INVALID)

/* The first failure of a queue or a run. */
typedef struct sy_failure {
    sy_status status;
    char message[SY_MESSAGE_SIZE];
} sy_failure;

/* Keeps status and this thread's message, unless a failure is kept already. Returns status. */
sy_status sy_failure_keep(sy_failure *failure, sy_status status);

/* Makes the kept failure, if there is one, this thread's. */
static inline sy_status sy_failure_raise(const sy_failure *failure) {
    return failure->status == SY_OK ? SY_OK : sy_fail(failure->status, "%s", failure->message);
}

#endif
