/* Loading a shared library at run time into a table of functions. */
#ifndef SY_BASE_LOAD_H
#define SY_BASE_LOAD_H

#include "base/status.h"

typedef struct sy_symbol {
    const char *name;
    size_t offset; /* of its pointer in the table */
} sy_symbol;

/* For lists of function names. Vendors' headers map a name to its current version by macro, so the
 * name is expanded before it is quoted. */
#define SY_QUOTE_TOKEN(name) #name
#define SY_QUOTE(name) SY_QUOTE_TOKEN(name)
#define SY_FUNCTION_FIELD(name) __typeof__(name) *(name);

/* The library stays loaded for the life of the process. */
sy_status sy_load(const char *library, const sy_symbol *symbols, size_t count, void *table);

#endif
