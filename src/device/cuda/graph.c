/* CUDA graphs, recorded by stream capture. Capture is thread-local, which leaves the program's
 * other threads free to make any CUDA call. A loop is a graph of one conditional node, into whose
 * body the stream is captured. */
#include "device/cuda/graph.h"

#include "device/cuda/kernel.h"
#include "device/cuda/loop.h"

#include <string.h>

extern const unsigned char sy_image_loop[];
static const sy_cuda_kernel loop_test = {sy_image_loop, "sy_loop_test", 1, 0};

static sy_status begin_loop(sy_device *device, void *stream, sy_device_loop *loop) {
    CUcontext context = sy_cuda_of(device)->context;
    CUgraphConditionalHandle handle = 0;
    SY_TRY(SY_CUDA(device, cuGraphConditionalHandleCreate, &handle, loop->graph, context, 1,
                   CU_GRAPH_COND_ASSIGN_DEFAULT));
    loop->handle = handle;
    CUgraphNodeParams parameters;
    memset(&parameters, 0, sizeof parameters);
    parameters.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    parameters.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){
        .handle = handle, .type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = context};
    CUgraphNode node = NULL;
    SY_TRY(SY_CUDA(device, cuGraphAddNode_v2, &node, loop->graph, NULL, NULL, 0, &parameters));
    return SY_CUDA(device, cuStreamBeginCaptureToGraph, stream,
                   parameters.conditional.phGraph_out[0], NULL, NULL, 0,
                   CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

sy_status sy_cuda_capture_begin(sy_device *device, void *stream, sy_device_loop *loop) {
    if (!loop)
        return SY_CUDA(device, cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    SY_TRY(sy_cuda_kernel_load(device, &loop_test));
    SY_TRY(SY_CUDA(device, cuGraphCreate, (CUgraph *)&loop->graph, 0));
    sy_status status = begin_loop(device, stream, loop);
    if (status != SY_OK)
        SY_CUDA_QUIETLY(device, cuGraphDestroy, loop->graph);
    return status;
}

sy_status sy_cuda_capture_after(sy_device *device, void *stream, void **nodes, size_t count) {
    return SY_CUDA(device, cuStreamUpdateCaptureDependencies_v2, stream, (CUgraphNode *)nodes, NULL,
                   count, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

sy_status sy_cuda_capture_tail(sy_device *device, void *stream, void **node) {
    CUstreamCaptureStatus capturing = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    const CUgraphNode *ends = NULL;
    const CUgraphEdgeData *edge_data = NULL;
    size_t end_count = 0;
    SY_TRY(SY_CUDA(device, cuStreamGetCaptureInfo_v3, stream, &capturing, NULL, &graph, &ends,
                   &edge_data, &end_count));
    if (end_count != 1)
        return SY_CUDA(device, cuGraphAddEmptyNode, (CUgraphNode *)node, graph, ends, end_count);
    *node = ends[0];
    return SY_OK;
}

sy_status sy_cuda_capture_end(sy_device *device, void *stream, sy_device_loop *loop,
                              void **executable) {
    sy_status status = SY_OK;
    if (loop && executable)
        status =
            sy_cuda_launch(device, stream, &loop_test, sy_line_of(1),
                           &(sy_loop_arguments){loop->handle, loop->passes_left, loop->condition});
    CUgraph graph = NULL;
    if (executable && status == SY_OK)
        status = SY_CUDA(device, cuStreamEndCapture, stream, &graph);
    else
        SY_CUDA_QUIETLY(device, cuStreamEndCapture, stream, &graph);
    graph = loop ? loop->graph : graph;
    if (executable && status == SY_OK)
        status = SY_CUDA(device, cuGraphInstantiate, (CUgraphExec *)executable, graph, 0);
    if (graph)
        SY_CUDA_QUIETLY(device, cuGraphDestroy, graph);
    return status;
}

sy_status sy_cuda_graph_launch(sy_device *device, void *stream, void *graph) {
    return SY_CUDA(device, cuGraphLaunch, graph, stream);
}

void sy_cuda_graph_destroy(sy_device *device, void *graph) {
    SY_CUDA_QUIETLY(device, cuGraphExecDestroy, graph);
}
