/* The memory part of the OpenCL backend's table.
 *
 * A buffer has no address, but the layers above reckon with addresses. So each gets a made-up one,
 * which no host pointer can equal, and which holds the buffer's place in a table and an offset. */
#ifndef SY_DEVICE_OPENCL_MEMORY_H
#define SY_DEVICE_OPENCL_MEMORY_H

#include "device/opencl/driver.h"

typedef struct sy_opencl_place {
    cl_mem buffer;   /* NULL for the address NULL, and for the host's memory */
    uint64_t serial; /* the buffer's, which unlike its handle is never used again */
    size_t offset;
} sy_opencl_place;

sy_opencl_place sy_opencl_place_of(const char *address);

sy_status sy_opencl_allocate(sy_device *device, size_t bytes, char **data);
void sy_opencl_release(sy_device *device, char *data, size_t bytes);
sy_status sy_opencl_ring_allocate(sy_device *device, size_t bytes, char **data);
void sy_opencl_ring_release(sy_device *device, char *data, size_t bytes);
sy_status sy_opencl_transfer(sy_device *device, void *stream, char *to, const char *from,
                             size_t bytes);

/* walk.c */
sy_status sy_opencl_walk(sy_device *device, void *stream, const sy_walk *walk);

#endif
