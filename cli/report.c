/* Error messages and JSON text. */
#include "cli.h"
#include "heat/team.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list arguments,
                                                           const char *ending) {
    progress_stop();
    if (team_rank() > 0)
        return;
    fputs("systole: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs(ending, stderr);
}

int bad_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments, "\nTry --help.\n");
    va_end(arguments);
    return EXIT_BAD_USAGE;
}

int job_failed(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments, "\n");
    va_end(arguments);
    return EXIT_JOB_FAILED;
}

const char *reason_of_failure(void) {
    const char *message = sy_last_error();
    const char *after_call = message + strspn(message, "abcdefghijklmnopqrstuvwxyz_");
    return strncmp(after_call, ": ", 2) == 0 ? after_call + 2 : message;
}

int call_failed(void) {
    return job_failed("%s", reason_of_failure());
}

void print_json_string(const char *text) {
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        printf(*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    putchar('"');
}

void begin_json(sy_runtime *runtime, const char *device, const char *algorithm, double seconds,
                double resident_seconds) {
    printf("{\"device\": \"%s\", \"algorithm\": \"%s\", \"seconds\": %.9g, "
           "\"resident_seconds\": %.9g, \"threads\": %d",
           device, algorithm, seconds, resident_seconds, sy_runtime_threads(runtime));
}
