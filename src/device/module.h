/* Modules: functions compiled at run time, each with its launch configuration. They hang from the
 * object that they were compiled from, so no key can outlive that, and end with it or their
 * device. */
#ifndef SY_DEVICE_MODULE_H
#define SY_DEVICE_MODULE_H

#include "base/sync.h"
#include "device/compiler.h"

#include <pthread.h>
#include <stdio.h>

/* Which of an object's sources it is. */
typedef struct sy_variant {
    uint64_t words[2];
} sy_variant;

#define SY_CONFIGURATION_BYTES 96

typedef struct sy_module {
    _Atomic(sy_device *) device; /* NULL once that has stopped, and the module may be used again */
    sy_variant variant;
    void *function;

    sy_lock lock;
    uint64_t configuration[SY_CONFIGURATION_BYTES / 8]; /* its launcher's; zeros at first */

    struct sy_module *next;
    struct sy_module *next_on_device, **link_on_device;
} sy_module;

typedef struct sy_modules {
    _Atomic(sy_module *) first;
    pthread_mutex_t building;
    _Atomic uint64_t compilations, disk_hits;
} sy_modules;

/* Takes no lock. */
static inline sy_module *sy_module_find(sy_modules *modules, const sy_device *device,
                                        sy_variant variant) {
    /* Both loads acquire what sy_module_build releases. */
    sy_module *module = atomic_load_explicit(&modules->first, memory_order_acquire);
    while (module && (atomic_load_explicit(&module->device, memory_order_acquire) != device ||
                      module->variant.words[0] != variant.words[0] ||
                      module->variant.words[1] != variant.words[1]))
        module = module->next;
    return module;
}

/* Whether any is for the device. */
bool sy_modules_serve(sy_modules *modules, const sy_device *device);

typedef struct sy_recipe {
    const char *function;
    /* Need not check its output calls. */
    sy_status (*write_source)(FILE *source, const void *arg);
    const void *arg;
} sy_recipe;

/* Gives a recipe's source, from malloc. */
sy_status sy_recipe_source(const sy_recipe *recipe, char **source);

/* Finds a module, or makes it from the disk cache or its source. Not during a capture. */
sy_status sy_module_build(sy_modules *modules, sy_device *device, sy_variant variant,
                          const sy_recipe *recipe, sy_module **module);

/* Waits for the work on the modules' devices first. */
void sy_modules_free(sy_modules *modules);

/* For a device that stops. */
void sy_modules_unload(sy_device *device);

#endif
