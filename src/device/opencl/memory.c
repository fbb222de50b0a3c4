/* OpenCL's buffers, and their made-up addresses. */
#include "device/opencl/memory.h"

#include <string.h>
#include <systole/native.h>

/* An address is the mark, a slot's number and an offset. */
enum {
    OFFSET_BITS = 42,
    SLOT_BITS = 18
};

static const uint64_t MARK = (uint64_t)1 << 62;

/* A slot is read without the lock, by those who hold its buffer. Slot 0 stays empty. */
static struct slot {
    cl_mem buffer;
    uint64_t serial; /* in a free slot, the number of the next free one */
} slots[1 << SLOT_BITS];
static sy_lock lock;
static uint64_t slots_made = 1, first_free, buffers_made;

static uint64_t slot_of(const char *address) {
    uint64_t bits = (uintptr_t)address;
    return bits >> (OFFSET_BITS + SLOT_BITS) == MARK >> (OFFSET_BITS + SLOT_BITS)
               ? (bits - MARK) >> OFFSET_BITS
               : 0;
}

sy_opencl_place sy_opencl_place_of(const char *address) {
    const struct slot *slot = &slots[slot_of(address)];
    return (sy_opencl_place){slot->buffer, slot->serial,
                             (uintptr_t)address & (((uint64_t)1 << OFFSET_BITS) - 1)};
}

void *sy_native_buffer(const void *data, size_t *offset) {
    sy_opencl_place place = sy_opencl_place_of(data);
    *offset = place.buffer ? place.offset : 0;
    return place.buffer;
}

static uint64_t take_slot(cl_mem buffer) {
    sy_lock_take(&lock);
    uint64_t slot = first_free;
    if (slot)
        first_free = slots[slot].serial;
    else if (slots_made < SY_LENGTH(slots))
        slot = slots_made++;
    if (slot)
        slots[slot] = (struct slot){buffer, ++buffers_made};
    sy_lock_give(&lock);
    return slot;
}

sy_status sy_opencl_allocate(sy_device *device, size_t bytes, char **data) {
    const sy_opencl_state *state = sy_opencl_of(device);
    uint64_t most = sy_opencl_number(state->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (bytes > most)
        return sy_fail(SY_UNAVAILABLE, "%s allows an array %.0f MiB, and one needs %.0f",
                       device->name, (double)most / SY_MIB, (double)bytes / SY_MIB);
    cl_mem buffer = NULL;
    SY_OPENCL_MAKE(device, buffer, clCreateBuffer, state->context, CL_MEM_READ_WRITE, bytes, NULL);
    uint64_t slot = take_slot(buffer), address = MARK | slot << OFFSET_BITS;
    if (!slot) {
        sy_opencl.clReleaseMemObject(buffer);
        return SY_NO_MEMORY;
    }
    memcpy(data, &address, sizeof *data);
    return SY_OK;
}

void sy_opencl_release(sy_device *device, char *data, size_t bytes) {
    (void)device, (void)bytes;
    uint64_t slot = slot_of(data);
    sy_opencl.clReleaseMemObject(slots[slot].buffer);
    sy_lock_take(&lock);
    slots[slot] = (struct slot){NULL, first_free};
    first_free = slot;
    sy_lock_give(&lock);
}

/* Drivers pin a buffer that they allocate on the host, and know its mapping when they meet it. */
static sy_status make_ring(sy_device *device, size_t bytes) {
    sy_opencl_state *state = sy_opencl_of(device);
    SY_TRY(sy_opencl_allocate(device, bytes, &state->staging));
    SY_OPENCL_MAKE(device, state->ring_buffer, clCreateBuffer, state->context,
                   CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL);
    SY_OPENCL_MAKE(device, state->ring, clEnqueueMapBuffer, device->sweeper->native,
                   state->ring_buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL,
                   NULL);
    return SY_OK;
}

sy_status sy_opencl_ring_allocate(sy_device *device, size_t bytes, char **data) {
    sy_status status = make_ring(device, bytes);
    *data = sy_opencl_of(device)->ring;
    if (status != SY_OK)
        sy_opencl_ring_release(device, *data, bytes);
    return status;
}

void sy_opencl_ring_release(sy_device *device, char *data, size_t bytes) {
    sy_opencl_state *state = sy_opencl_of(device);
    if (data) {
        sy_opencl.clEnqueueUnmapMemObject(device->sweeper->native, state->ring_buffer, data, 0,
                                          NULL, NULL);
        sy_opencl.clFinish(device->sweeper->native);
    }
    if (state->ring_buffer)
        sy_opencl.clReleaseMemObject(state->ring_buffer);
    if (state->staging)
        sy_opencl_release(device, state->staging, bytes);
    state->ring = state->staging = NULL;
    state->ring_buffer = NULL;
}

sy_status sy_opencl_transfer(sy_device *device, void *stream, char *to, const char *from,
                             size_t bytes) {
    sy_opencl_place target = sy_opencl_place_of(to), source = sy_opencl_place_of(from);
    if (!source.buffer)
        return SY_OPENCL(device, clEnqueueWriteBuffer, stream, target.buffer, CL_FALSE,
                         target.offset, bytes, from, 0, NULL, NULL);
    if (!target.buffer)
        return SY_OPENCL(device, clEnqueueReadBuffer, stream, source.buffer, CL_FALSE,
                         source.offset, bytes, to, 0, NULL, NULL);
    return SY_OPENCL(device, clEnqueueCopyBuffer, stream, source.buffer, target.buffer,
                     source.offset, target.offset, bytes, 0, NULL, NULL);
}
