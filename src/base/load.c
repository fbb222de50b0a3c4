/* Loading a shared library at run time into a table of functions. */
#include "base/load.h"

#include "base/process.h"

#include <dlfcn.h>
#include <string.h>

static sy_status load(const sy_library *library) {
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return sy_fail(SY_UNAVAILABLE, "no usable %s (%s)", library->title, dlerror());
    for (size_t i = 0; i < library->count; i++) {
        const sy_symbol *symbol = &library->symbols[i];
        void *function = dlsym(handle, symbol->name);
        if (!function)
            return sy_fail(SY_UNAVAILABLE, "no usable %s (%s is too old: it lacks %s)",
                           library->title, library->file, symbol->name);
        memcpy((char *)library->table + symbol->offset, &function, sizeof function);
    }
    return library->start ? library->start() : SY_OK;
}

sy_status sy_library_load(sy_library *library) {
    if (!atomic_load(&library->was_tried)) {
        sy_process_count_forks();
        pthread_mutex_lock(&library->loading);
        if (!atomic_load(&library->was_tried)) {
            library->forks = sy_process_forks;
            sy_failure_keep(&library->failure, load(library));
            atomic_store(&library->was_tried, true);
        }
        pthread_mutex_unlock(&library->loading);
    }
    if (library->start && library->failure.status == SY_OK && library->forks != sy_process_forks)
        return sy_fail(SY_UNAVAILABLE, "the %s cannot be used after a fork if the parent used it",
                       library->title);
    return sy_failure_raise(&library->failure);
}
