/* The fake driver's streams, events and graphs. */
#include "fake.h"

#include "base/common.h"

#include <stdlib.h>

/* A place in a stream: after its first count commands. */
struct CUevent_st {
    CUstream stream;
    size_t count;
    bool was_queried;
    double time; /* at which it was recorded, which stands for when it is reached */
};

/* A command of a stream, or a node of a graph. It does one of three things, or nothing. */
struct CUgraphNode_st {
    const fake_kernel *kernel;
    void *arguments;
    unsigned blocks;
    struct CUevent_st awaited;
    CUgraph graph;

    CUgraphNode next, *before;
    size_t before_count, last_run;
};

struct CUgraph_st {
    CUgraphNode latest;
    size_t runs;
    int references;
    /* A graph of one conditional node stands for that node's body too, and is its own handle. */
    bool is_loop, goes_on;
    CUgraph self;
};

struct CUstream_st {
    CUgraphNode first, last;
    size_t enqueued, done;
    CUgraph capture;
    CUgraphNode *tails;
    size_t tail_count;
    CUstream older; /* streams are never freed, since events outlive them */
};

static struct CUstream_st default_stream;
static CUstream streams;
static int graphs_made, graphs_launched;

static void *copy_of(const void *data, size_t bytes) {
    void *copy = calloc(1, bytes + 1);
    if (!copy)
        abort();
    return data ? memcpy(copy, data, bytes) : copy;
}

static void free_nodes(CUgraphNode node) {
    while (node) {
        CUgraphNode next = node->next;
        free(node->arguments);
        free((void *)node->before);
        free(node);
        node = next;
    }
}

static void release_graph(CUgraph graph) {
    if (graph && --graph->references == 0) {
        free_nodes(graph->latest);
        free(graph);
    }
}

static void reach(struct CUevent_st place);

static void run_node(CUgraphNode node, size_t run) {
    if (node->last_run == run)
        return;
    node->last_run = run;
    for (size_t i = 0; i < node->before_count; i++)
        run_node(node->before[i], run);
    reach(node->awaited);
    if (node->kernel && fake_takes_fault())
        fake_fault();
    else if (node->kernel)
        node->kernel->run(node->arguments, node->blocks);
    for (CUgraph graph = node->graph; graph;
         graph = graph->is_loop && graph->goes_on ? graph : NULL) {
        graph->runs++;
        graph->goes_on = false;
        for (CUgraphNode inner = graph->latest; inner; inner = inner->next)
            run_node(inner, graph->runs);
    }
}

static void reach(struct CUevent_st place) {
    for (CUstream stream = place.stream; stream && stream->done < place.count; stream->done++) {
        CUgraphNode command = stream->first;
        run_node(command, 1);
        stream->first = command->next;
        command->next = NULL;
        release_graph(command->graph);
        free_nodes(command);
    }
}

static struct CUevent_st end_of(CUstream stream) {
    stream = stream ? stream : &default_stream;
    return (struct CUevent_st){stream, stream->enqueued, false};
}

static void set_tails(CUstream stream, const CUgraphNode *nodes, size_t count) {
    CUgraphNode *tails = (CUgraphNode *)copy_of((const void *)nodes, count * sizeof(CUgraphNode));
    free((void *)stream->tails);
    stream->tails = tails;
    stream->tail_count = count;
}

static CUgraphNode add_node(CUgraph graph, struct CUgraphNode_st node, const CUgraphNode *before,
                            size_t count) {
    node.before = (CUgraphNode *)copy_of((const void *)before, count * sizeof(CUgraphNode));
    node.before_count = count;
    node.next = graph->latest;
    return graph->latest = copy_of(&node, sizeof node);
}

static CUresult enqueue(CUstream stream, struct CUgraphNode_st command) {
    stream = end_of(stream).stream;
    if (stream->capture) {
        CUgraphNode node = add_node(stream->capture, command, stream->tails, stream->tail_count);
        set_tails(stream, &node, 1);
        return CUDA_SUCCESS;
    }
    CUgraphNode made = copy_of(&command, sizeof command);
    *(stream->first ? &stream->last->next : &stream->first) = made;
    stream->last = made;
    stream->enqueued++;
    return CUDA_SUCCESS;
}

static CUresult launch(CUstream stream, const fake_kernel *kernel, const void *arguments,
                       size_t bytes, unsigned blocks) {
    return enqueue(stream, (struct CUgraphNode_st){kernel, copy_of(arguments, bytes), blocks});
}

CUresult fake_launch(CUstream stream, const fake_kernel *kernel, const void *arguments,
                     unsigned blocks) {
    CUresult result = fake_enter();
    return fake_leave(result ? result
                             : launch(stream, kernel, arguments, kernel->argument_bytes, blocks));
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    if (gridDimX * gridDimY * gridDimZ == 0 || gridDimY > 65535 ||
        blockDimX * blockDimY * blockDimZ > 1024 || sharedMemBytes > 227 * 1024 || extra)
        return CUDA_ERROR_INVALID_VALUE;
    return fake_launch(hStream, (const fake_kernel *)f, kernelParams[0], gridDimX);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
    return cuLaunchKernel(f, config->gridDimX, config->gridDimY, config->gridDimZ,
                          config->blockDimX, config->blockDimY, config->blockDimZ,
                          config->sharedMemBytes, config->hStream, kernelParams, extra);
}

typedef struct copying {
    void *to;
    const void *from; /* NULL if the bytes follow this struct */
    size_t bytes;
} copying;

static void run_copy(const void *arguments, unsigned blocks) {
    (void)blocks;
    const copying *copy = arguments;
    memcpy(copy->to, copy->from ? copy->from : copy + 1, copy->bytes);
}

/* Pageable memory is read at once, and is written before the call returns. */
CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
    static const fake_kernel kernel = {"copy", sizeof(copying), run_copy};
    CUresult result = fake_enter();
    void *to = fake_pointer(dst), *from = fake_pointer(src);
    bool reads_now = !fake_is_reachable(from), writes_now = !fake_is_reachable(to);
    if (result || ((reads_now || writes_now) && end_of(hStream).stream->capture))
        return fake_leave(result ? result : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    copying *copy = copy_of(NULL, sizeof *copy + (reads_now ? ByteCount : 0));
    *copy = (copying){to, reads_now ? NULL : from, ByteCount};
    if (reads_now)
        memcpy(copy + 1, from, ByteCount);
    enqueue(hStream, (struct CUgraphNode_st){&kernel, copy});
    if (writes_now)
        reach(end_of(hStream));
    return fake_leave(CUDA_SUCCESS);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    CUresult result = fake_enter();
    *phStream = streams = copy_of(&(struct CUstream_st){.older = streams}, sizeof **phStream);
    return fake_leave(Flags == CU_STREAM_NON_BLOCKING ? result : CUDA_ERROR_INVALID_VALUE);
}

/* Work that nothing has waited for is dropped, since its memory may be gone. */
CUresult cuStreamDestroy(CUstream hStream) {
    fake_enter();
    for (CUgraphNode command = hStream->first; command; command = command->next)
        release_graph(command->graph);
    free_nodes(hStream->first);
    hStream->first = NULL;
    hStream->done = hStream->enqueued;
    return fake_leave(CUDA_SUCCESS);
}

CUresult cuStreamQuery(CUstream hStream) {
    CUresult result = fake_enter();
    return fake_leave(end_of(hStream).stream->first ? CUDA_ERROR_NOT_READY : result);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    (void)Flags;
    CUresult result = fake_enter();
    return fake_leave(result ? result
                             : enqueue(hStream, (struct CUgraphNode_st){.awaited = *hEvent}));
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    (void)Flags;
    *phEvent = copy_of(NULL, sizeof **phEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    free(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    CUresult result = fake_enter();
    *hEvent = end_of(hStream);
    hEvent->time = sy_now();
    return fake_leave(hEvent->stream->capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : result);
}

CUresult cuEventSynchronize(CUevent hEvent) {
    CUresult result = fake_enter();
    if (result == CUDA_SUCCESS)
        reach(*hEvent);
    return fake_leave(result);
}

/* An event is never ready the first time that it is asked. */
CUresult cuEventQuery(CUevent hEvent) {
    CUresult result = fake_enter();
    if (result == CUDA_SUCCESS && !hEvent->was_queried)
        result = CUDA_ERROR_NOT_READY;
    hEvent->was_queried = true;
    if (result == CUDA_SUCCESS)
        reach(*hEvent);
    return fake_leave(result);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    hStream->capture = copy_of(&(struct CUgraph_st){.references = 1}, sizeof *hStream->capture);
    return mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    *phGraph = hStream->capture;
    free((void *)hStream->tails);
    hStream->capture = NULL;
    hStream->tails = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream hStream, CUgraphNode *dependencies,
                                              const CUgraphEdgeData *dependencyData,
                                              size_t numDependencies, unsigned flags) {
    set_tails(hStream, dependencies, numDependencies);
    return flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES && !dependencyData
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   const CUgraphEdgeData **edgeData_out,
                                   size_t *numDependencies_out) {
    if (id_out)
        *id_out = 0;
    *captureStatus_out = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *graph_out = hStream->capture;
    *dependencies_out = hStream->tails;
    *edgeData_out = NULL;
    *numDependencies_out = hStream->tail_count;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddEmptyNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                             const CUgraphNode *dependencies, size_t numDependencies) {
    *phGraphNode = add_node(hGraph, (struct CUgraphNode_st){0}, dependencies, numDependencies);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
    (void)flags;
    fake_enter();
    hGraph->references++;
    graphs_made++;
    *phGraphExec = (CUgraphExec)hGraph;
    return fake_leave(CUDA_SUCCESS);
}

int fake_cuda_graphs_made(void) {
    return graphs_made;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    CUresult result = fake_enter();
    if (result != CUDA_SUCCESS)
        return fake_leave(result);
    graphs_launched++;
    ((CUgraph)hGraphExec)->references++;
    return fake_leave(enqueue(hStream, (struct CUgraphNode_st){.graph = (CUgraph)hGraphExec}));
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    fake_enter();
    release_graph(hGraph);
    return fake_leave(CUDA_SUCCESS);
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    return cuGraphDestroy((CUgraph)hGraphExec);
}

int fake_cuda_graphs_launched(void) {
    return graphs_launched;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    *pMilliseconds = (float)(1e3 * (hEnd->time - hStart->time));
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags) {
    *phGraph = copy_of(&(struct CUgraph_st){.references = 1}, sizeof **phGraph);
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *pHandle_out, CUgraph hGraph,
                                        CUcontext ctx, unsigned defaultLaunchValue,
                                        unsigned flags) {
    *pHandle_out = (uintptr_t)hGraph;
    return ctx && defaultLaunchValue == 1 && flags == CU_GRAPH_COND_ASSIGN_DEFAULT
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddNode_v2(CUgraphNode *phGraphNode, CUgraph hGraph,
                           const CUgraphNode *dependencies, const CUgraphEdgeData *dependencyData,
                           size_t numDependencies, CUgraphNodeParams *nodeParams) {
    *phGraphNode = NULL;
    hGraph->is_loop = true;
    hGraph->self = hGraph;
    nodeParams->conditional.phGraph_out = &hGraph->self;
    bool is_loop = nodeParams->type == CU_GRAPH_NODE_TYPE_CONDITIONAL &&
                   nodeParams->conditional.type == CU_GRAPH_COND_TYPE_WHILE;
    return is_loop && !dependencies && !dependencyData && !numDependencies
               ? CUDA_SUCCESS
               : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuStreamBeginCaptureToGraph(CUstream hStream, CUgraph hGraph,
                                     const CUgraphNode *dependencies,
                                     const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                     CUstreamCaptureMode mode) {
    hStream->capture = hGraph;
    return mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && !dependencies && !dependencyData &&
                   !numDependencies
               ? CUDA_SUCCESS
               : CUDA_ERROR_NOT_SUPPORTED;
}

void fake_set_conditional(CUgraphConditionalHandle handle, bool value) {
    ((CUgraph)fake_pointer(handle))->goes_on = value;
}
