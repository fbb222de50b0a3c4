/* Loading a shared library at run time into a table of functions. */
#include "base/load.h"

#include <dlfcn.h>
#include <string.h>

sy_status sy_load(const char *library, const sy_symbol *symbols, size_t count, void *table) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return sy_fail(SY_UNAVAILABLE, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(handle, symbols[i].name);
        if (!function)
            return sy_fail(SY_UNAVAILABLE, "%s is too old: it lacks %s", library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return SY_OK;
}
