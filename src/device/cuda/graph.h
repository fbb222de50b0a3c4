/* The graph part of the CUDA backend's table. */
#ifndef SY_DEVICE_CUDA_GRAPH_H
#define SY_DEVICE_CUDA_GRAPH_H

#include "device/backend.h"

sy_status sy_cuda_capture_begin(sy_device *device, void *stream, sy_device_loop *loop);
sy_status sy_cuda_capture_after(sy_device *device, void *stream, void **nodes, size_t count);
sy_status sy_cuda_capture_tail(sy_device *device, void *stream, void **node);
sy_status sy_cuda_capture_end(sy_device *device, void *stream, sy_device_loop *loop,
                              void **executable);
sy_status sy_cuda_graph_launch(sy_device *device, void *stream, void *graph);
void sy_cuda_graph_destroy(sy_device *device, void *graph);

#endif
