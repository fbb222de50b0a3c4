/* Loading a shared library at run time into a table of functions. */
#ifndef SY_BASE_LOAD_H
#define SY_BASE_LOAD_H

#include "base/common.h"
#include "base/status.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct sy_symbol {
    const char *name;
    size_t offset; /* of its pointer in the table */
} sy_symbol;

/* For lists of function names. Vendors' headers map a name to its current version by macro, so the
 * name is expanded before it is quoted. */
#define SY_QUOTE_TOKEN(name) #name
#define SY_QUOTE(name) SY_QUOTE_TOKEN(name)
#define SY_FUNCTION_FIELD(name) __typeof__(name) *(name);

typedef struct sy_library {
    const char *title, *file;
    const sy_symbol *symbols;
    size_t count;
    void *table;
    /* A driver's, which runs once it is loaded. Its state does not survive a fork. */
    sy_status (*start)(void);

    pthread_mutex_t loading;
    atomic_bool was_tried;
    unsigned forks;
    sy_failure failure;
} sy_library;

#define SY_DRIVER(title, file, symbols, table, start)                                              \
    { title, file, symbols, SY_LENGTH(symbols), table, start, PTHREAD_MUTEX_INITIALIZER }
#define SY_LIBRARY(title, file, symbols, table) SY_DRIVER(title, file, symbols, table, NULL)

/* The first call loads it, for the life of the process; all give that call's result. */
sy_status sy_library_load(sy_library *library);

#endif
