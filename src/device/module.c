/* Building modules, and ending them. */
#include "device/module.h"

#include "device/device.h"
#include "device/disk.h"

#include <stdlib.h>
#include <string.h>

/* Guards the devices' lists, since a module's two owners may end on different threads. */
static pthread_mutex_t linking = PTHREAD_MUTEX_INITIALIZER;

sy_status sy_fail_compiling(char *log) {
    char *kept = log;
    for (const char *next = log; *next;)
        if (strncmp(next, SY_OWN_NAME, strlen(SY_OWN_NAME)) == 0)
            next += strlen(SY_OWN_NAME);
        else
            *kept++ = *next++;
    while (kept > log && kept[-1] == '\n')
        kept--;
    *kept = '\0';
    return sy_fail(SY_INVALID, "it does not compile: %s", log);
}

sy_status sy_recipe_source(const sy_recipe *recipe, char **source) {
    size_t bytes = 0;
    *source = NULL;
    FILE *text = open_memstream(source, &bytes);
    if (!text)
        return sy_fail_memory();
    sy_status status = recipe->write_source(text, recipe->arg);
    bool is_cut = ferror(text);
    if ((fclose(text) != 0 || is_cut) && status == SY_OK)
        status = sy_fail_memory();
    return status;
}

static sy_status load_source(sy_modules *modules, sy_device *device, const char *source,
                             const char *name, void **function) {
    const sy_compiler *compiler = device->backend->compiler;
    size_t most_bytes = device->runtime->disk_cache_bytes;
    char identity[SY_IDENTITY_BYTES];
    SY_TRY(compiler->identify(device, identity));
    sy_disk_key key = sy_disk_key_of(identity, source);
    sy_binary binary;
    if (sy_disk_load(most_bytes, key, &binary)) {
        sy_status status = compiler->load(device, &binary, name, function);
        free(binary.data);
        if (status == SY_OK) {
            modules->disk_hits++;
            return SY_OK;
        }
    }
    modules->compilations++;
    SY_TRY(compiler->compile(device, source, &binary));
    sy_status status = compiler->load(device, &binary, name, function);
    if (status == SY_OK)
        sy_disk_store(most_bytes, key, &binary);
    free(binary.data);
    return status;
}

/* A module stays in its list until the list ends, since others may be reading it. */
static sy_module *find_unused(sy_modules *modules) {
    sy_module *module = atomic_load(&modules->first);
    while (module && atomic_load(&module->device))
        module = module->next;
    if (!module && (module = calloc(1, sizeof *module))) {
        module->next = atomic_load(&modules->first);
        atomic_store(&modules->first, module);
    }
    return module;
}

static sy_status build(sy_modules *modules, sy_device *device, sy_variant variant,
                       const sy_recipe *recipe, sy_module **made) {
    sy_module *module = *made = find_unused(modules);
    if (!module)
        return sy_fail_memory();
    char *source = NULL;
    sy_status status = sy_recipe_source(recipe, &source);
    if (status == SY_OK)
        status = load_source(modules, device, source, recipe->function, &module->function);
    free(source);
    SY_TRY(status);

    module->variant = variant;
    memset(module->configuration, 0, sizeof module->configuration);
    pthread_mutex_lock(&linking);
    module->next_on_device = device->modules;
    module->link_on_device = &device->modules;
    if (device->modules)
        device->modules->link_on_device = &module->next_on_device;
    device->modules = module;
    atomic_store(&module->device, device);
    pthread_mutex_unlock(&linking);
    return SY_OK;
}

sy_status sy_module_build(sy_modules *modules, sy_device *device, sy_variant variant,
                          const sy_recipe *recipe, sy_module **module) {
    if ((*module = sy_module_find(modules, device, variant)))
        return SY_OK;
    pthread_mutex_lock(&modules->building);
    *module = sy_module_find(modules, device, variant);
    sy_status status = *module ? SY_OK : build(modules, device, variant, recipe, module);
    pthread_mutex_unlock(&modules->building);
    return status;
}

bool sy_modules_serve(sy_modules *modules, const sy_device *device) {
    sy_module *module = atomic_load(&modules->first);
    while (module && atomic_load(&module->device) != device)
        module = module->next;
    return module;
}

/* With the lock held. */
static void unload(sy_module *module) {
    sy_device *device = atomic_load(&module->device);
    *module->link_on_device = module->next_on_device;
    if (module->next_on_device)
        module->next_on_device->link_on_device = module->link_on_device;
    if (!sy_runtime_is_inherited(device->runtime)) {
        sy_streams_wait(device);
        device->backend->compiler->unload(device, module->function);
    }
    atomic_store(&module->device, NULL);
}

void sy_modules_free(sy_modules *modules) {
    pthread_mutex_lock(&linking);
    for (sy_module *module = atomic_load(&modules->first), *next = NULL; module; module = next) {
        next = module->next;
        if (atomic_load(&module->device))
            unload(module);
        free(module);
    }
    pthread_mutex_unlock(&linking);
    pthread_mutex_destroy(&modules->building);
}

void sy_modules_unload(sy_device *device) {
    pthread_mutex_lock(&linking);
    while (device->modules)
        unload(device->modules);
    pthread_mutex_unlock(&linking);
}
