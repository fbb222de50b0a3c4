/* Memory on CUDA. Addresses are unified, so kernels reach pinned host memory by its own address. */
#include "device/cuda/memory.h"

#include "device/cuda/kernel.h"
#include "device/spread.h"

#include <string.h>

extern const unsigned char sy_image_walk[];
static const sy_cuda_kernel walk_items = {sy_image_walk, "sy_walk_items", SY_WALK_THREADS, 0};
static const sy_cuda_kernel walk_tiles = {sy_image_walk, "sy_walk_tiles", SY_WALK_THREADS, 0};

sy_status sy_cuda_memory_start(sy_device *device) {
    SY_TRY(sy_cuda_kernel_load(device, &walk_items));
    return sy_cuda_kernel_load(device, &walk_tiles);
}

sy_status sy_cuda_allocate(sy_device *device, size_t bytes, char **data) {
    CUdeviceptr address = 0;
    SY_TRY(SY_CUDA(device, cuMemAlloc, &address, bytes));
    memcpy(data, &address, sizeof *data);
    return SY_OK;
}

void sy_cuda_release(sy_device *device, char *data, size_t bytes) {
    (void)bytes;
    SY_CUDA_QUIETLY(device, cuMemFree, (CUdeviceptr)data);
}

sy_status sy_cuda_transfer(sy_device *device, void *stream, char *to, const char *from,
                           size_t bytes) {
    return SY_CUDA(device, cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
}

sy_status sy_cuda_walk(sy_device *device, void *stream, const sy_walk *walk) {
    int64_t bytes = sy_walk_bytes(walk);
    if (sy_walk_is_dense(walk))
        return sy_cuda_transfer(device, stream, walk->to, walk->from, (size_t)bytes);
    sy_spread_walk spread = sy_walk_spread(walk, device->units);
    return sy_cuda_launch(device, stream, spread.in_tiles ? &walk_tiles : &walk_items,
                          sy_line_of(spread.groups), &spread.walk);
}

/* Whether both ends of a range have an attribute of the given value. The plural call, unlike the
 * singular, does not treat foreign memory as an error, which CUDA's tools would report. */
static bool ends_have(sy_device *device, const char *data, size_t bytes,
                      CUpointer_attribute attribute, int value) {
    bool have = true;
    sy_cuda_enter(device);
    for (size_t end = 0; end < 2; end++) {
        int found = 0;
        CUdeviceptr address = (CUdeviceptr)(data + end * (bytes - 1));
        have &= sy_cuda.cuPointerGetAttributes(1, &attribute, (void *[]){&found}, address) ==
                    CUDA_SUCCESS &&
                found == value;
    }
    sy_cuda_leave(SY_OK);
    return have;
}

sy_status sy_cuda_pin(sy_device *device, char *data, size_t bytes, bool *pinned_here) {
    *pinned_here = false;
    if (ends_have(device, data, bytes, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_MEMORYTYPE_HOST))
        return SY_OK;
    SY_TRY(SY_CUDA(device, cuMemHostRegister, data, bytes,
                   CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    *pinned_here = true;
    return SY_OK;
}

void sy_cuda_unpin(sy_device *device, char *data) {
    SY_CUDA_QUIETLY(device, cuMemHostUnregister, data);
}

sy_status sy_cuda_ring_allocate(sy_device *device, size_t bytes, char **data) {
    SY_TRY(sy_cpu_backend.allocate(NULL, bytes, data));
    sy_status status = sy_cuda_pin(device, *data, bytes, &(bool){false});
    if (status != SY_OK)
        sy_cpu_backend.release(NULL, *data, bytes);
    return status;
}

void sy_cuda_ring_release(sy_device *device, char *data, size_t bytes) {
    sy_cuda_unpin(device, data);
    sy_cpu_backend.release(NULL, data, bytes);
}

sy_status sy_cuda_check_pointer(sy_device *device, const char *data, size_t bytes) {
    if (ends_have(device, data, bytes, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_MEMORYTYPE_DEVICE) &&
        ends_have(device, data, bytes, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device->ordinal))
        return SY_OK;
    return sy_fail(SY_INVALID, "the %zu bytes at %p are not memory of %s", bytes,
                   (const void *)data, device->name);
}
