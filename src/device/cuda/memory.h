/* The memory part of the CUDA backend's table. */
#ifndef SY_DEVICE_CUDA_MEMORY_H
#define SY_DEVICE_CUDA_MEMORY_H

#include "device/backend.h"

sy_status sy_cuda_memory_start(sy_device *device);
sy_status sy_cuda_allocate(sy_device *device, size_t bytes, char **data);
void sy_cuda_release(sy_device *device, char *data, size_t bytes);
sy_status sy_cuda_walk(sy_device *device, void *stream, const sy_walk *walk);
sy_status sy_cuda_ring_allocate(sy_device *device, size_t bytes, char **data);
void sy_cuda_ring_release(sy_device *device, char *data, size_t bytes);
sy_status sy_cuda_pin(sy_device *device, char *data, size_t bytes, bool *pinned_here);
void sy_cuda_unpin(sy_device *device, char *data);
sy_status sy_cuda_transfer(sy_device *device, void *stream, char *to, const char *from,
                           size_t bytes);
sy_status sy_cuda_check_pointer(sy_device *device, const char *data, size_t bytes);

#endif
