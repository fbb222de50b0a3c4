/* Error messages and JSON text. */
#include "cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list arguments) {
    progress_stop();
    fputs("systole: ", stderr);
    vfprintf(stderr, format, arguments);
}

int bad_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    fputs("\nTry --help.\n", stderr);
    return EXIT_BAD_USAGE;
}

int job_failed(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return EXIT_JOB_FAILED;
}

const char *reason_of_failure(void) {
    const char *message = sy_last_error(), *colon = strstr(message, ": ");
    return colon ? colon + 2 : message;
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
