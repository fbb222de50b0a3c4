/* Loading and launching embedded kernels. A launch finds its kernel without a lock. */
#include "device/cuda/kernel.h"

#include <stdlib.h>

typedef struct sy_cuda_loaded {
    const sy_cuda_kernel *kernel;
    CUfunction function;
    CUmodule module;
    bool owns_module;
    struct sy_cuda_loaded *next;
} loaded;

CUlaunchAttribute sy_cuda_starts_early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                          .value.programmaticStreamSerializationAllowed = 1};

static const loaded *find(const sy_device *device, const sy_cuda_kernel *kernel) {
    const loaded *entry = atomic_load(&sy_cuda_of(device)->kernels);
    while (entry && entry->kernel != kernel)
        entry = entry->next;
    return entry;
}

static sy_status fill(sy_device *device, loaded *entry) {
    const sy_cuda_kernel *kernel = entry->kernel;
    for (const loaded *other = entry->next; other; other = other->next)
        if (other->kernel->image == kernel->image)
            entry->module = other->module;
    if (!entry->module) {
        SY_TRY(SY_CUDA(device, cuModuleLoadData, &entry->module, kernel->image));
        entry->owns_module = true;
    }
    SY_TRY(SY_CUDA(device, cuModuleGetFunction, &entry->function, entry->module, kernel->name));
    return SY_CUDA(device, cuFuncSetAttribute, entry->function,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)kernel->shared_bytes);
}

static void unload(sy_device *device, loaded *entry) {
    if (entry->owns_module)
        SY_CUDA_QUIETLY(device, cuModuleUnload, entry->module);
    free(entry);
}

static sy_status load(sy_device *device, const sy_cuda_kernel *kernel) {
    sy_cuda_state *state = sy_cuda_of(device);
    loaded *entry = malloc(sizeof *entry);
    if (!entry)
        return sy_fail_memory();
    *entry = (loaded){.kernel = kernel, .next = atomic_load(&state->kernels)};
    sy_status status = fill(device, entry);
    if (status == SY_OK)
        atomic_store(&state->kernels, entry);
    else
        unload(device, entry);
    return status;
}

sy_status sy_cuda_kernel_load(sy_device *device, const sy_cuda_kernel *kernel) {
    if (find(device, kernel))
        return SY_OK;
    pthread_mutex_lock(&sy_cuda_of(device)->kernel_lock);
    sy_status status = find(device, kernel) ? SY_OK : load(device, kernel);
    pthread_mutex_unlock(&sy_cuda_of(device)->kernel_lock);
    return status;
}

sy_status sy_cuda_launch(sy_device *device, void *stream, const sy_cuda_kernel *kernel,
                         sy_blocks grid, void *arguments) {
    const loaded *entry = find(device, kernel);
    if (!entry)
        return sy_fail(SY_INVALID, "the kernel %s was launched before it was loaded", kernel->name);
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {grid.x, grid.y,    grid.z, kernel->threads, 1, 1, kernel->shared_bytes,
                             stream, attributes};
    if (kernel->awaits_others && sy_cuda_of(device)->tier == SY_GPU_HOPPER)
        attributes[config.numAttrs++] = sy_cuda_starts_early;
    if (grid.cluster > 1)
        attributes[config.numAttrs++] = (CUlaunchAttribute){
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {grid.cluster, 1, 1}};
    return SY_CUDA(device, cuLaunchKernelEx, &config, entry->function, &arguments, NULL);
}

void sy_cuda_kernels_unload(sy_device *device) {
    for (loaded *entry = atomic_load(&sy_cuda_of(device)->kernels); entry;) {
        loaded *next = entry->next;
        unload(device, entry);
        entry = next;
    }
}
