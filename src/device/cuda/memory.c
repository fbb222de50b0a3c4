/* Memory on CUDA. Addresses are unified, so kernels reach pinned host memory by its own address. */
#include "device/cuda/memory.h"

#include "device/cuda/kernel.h"

#include <string.h>

enum {
    THREADS = 256,
    BLOCKS_A_UNIT = 32,
    WIDEST_ITEM = 16,
    TILE_SIDE = 32
};

extern const unsigned char sy_image_walk[];
static const sy_cuda_kernel walk_items = {sy_image_walk, "sy_walk_items", THREADS, 0};
static const sy_cuda_kernel walk_tiles = {sy_image_walk, "sy_walk_tiles", THREADS, 0};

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

/* Joins the items of a dense last axis into the widest that every address allows. */
static void widen(sy_walk *walk) {
    sy_walk_axis *last = &walk->axes[walk->rank - 1];
    if (last->to != walk->item || (walk->from && last->from != walk->item))
        return;
    int64_t bytes = last->count * walk->item;
    uint64_t bits = (uintptr_t)walk->to | (uintptr_t)walk->from | (uint64_t)bytes | WIDEST_ITEM;
    for (int i = 0; i < walk->rank - 1; i++)
        bits |= (uint64_t)(walk->axes[i].to | walk->axes[i].from);
    int item = 1 << __builtin_ctzll(bits);
    if (item <= walk->item || item == 2)
        return;
    for (int filled = walk->item; filled < 8; filled *= 2)
        walk->value |= walk->value << 8 * filled;
    *last = (sy_walk_axis){bytes / item, item, item};
    walk->item = item;
}

/* If the walk transposes, moves the source's dense axis next to the last one. */
static bool arrange_for_tiles(sy_walk *walk) {
    sy_walk_axis *last = &walk->axes[walk->rank - 1];
    if (!walk->from || last->from == walk->item || last->count < TILE_SIDE / 2)
        return false;
    for (sy_walk_axis *axis = walk->axes; axis < last; axis++)
        if (axis->from == walk->item && axis->count >= TILE_SIDE / 2) {
            sy_walk_axis dense = *axis;
            *axis = last[-1];
            last[-1] = dense;
            return true;
        }
    return false;
}

sy_status sy_cuda_walk(sy_device *device, void *stream, const sy_walk *walk) {
    int64_t bytes = sy_walk_bytes(walk);
    if (sy_walk_is_dense(walk))
        return sy_cuda_transfer(device, stream, walk->to, walk->from, (size_t)bytes);
    sy_walk arranged = *walk;
    bool tiles = arrange_for_tiles(&arranged);
    if (!tiles)
        widen(&arranged);
    int64_t blocks = sy_divide_up(bytes / arranged.item, tiles ? TILE_SIDE * TILE_SIDE : THREADS);
    sy_grid grid = {(unsigned)sy_min(blocks, (int64_t)device->units * BLOCKS_A_UNIT), 1, 1};
    return sy_cuda_launch(device, stream, tiles ? &walk_tiles : &walk_items, grid, &arranged);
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

sy_status sy_cuda_check_pointer(sy_device *device, const char *data, size_t bytes) {
    if (ends_have(device, data, bytes, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_MEMORYTYPE_DEVICE) &&
        ends_have(device, data, bytes, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device->ordinal))
        return SY_OK;
    return sy_fail(SY_INVALID, "the %zu bytes at %p are not memory of %s", bytes,
                   (const void *)data, device->name);
}
