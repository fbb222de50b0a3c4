/* The fake driver's devices, contexts, memory and modules. */
#include "fake.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CUctx_st {
    int ordinal;
    size_t used;
    bool has_faulted;
};

typedef struct allocation {
    char *data;
    size_t bytes;
    CUcontext context; /* NULL for pinned host memory */
    struct allocation *next;
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[FAKE_DEVICES] = {{0}, {1}};
static allocation *allocations;
static bool next_kernel_faults;
static long calls_to_go;
static _Thread_local CUcontext stack[8];
static _Thread_local int depth;

CUresult fake_enter(void) {
    pthread_mutex_lock(&lock);
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (calls_to_go > 0 && --calls_to_go == 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    return stack[depth - 1]->has_faulted ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

CUresult fake_leave(CUresult result) {
    if (result == CUDA_SUCCESS && depth > 0 && stack[depth - 1]->has_faulted)
        result = CUDA_ERROR_ILLEGAL_ADDRESS;
    pthread_mutex_unlock(&lock);
    return result;
}

void fake_fault(void) {
    stack[depth - 1]->has_faulted = true;
}

bool fake_takes_fault(void) {
    bool faults = next_kernel_faults;
    next_kernel_faults = false;
    return faults;
}

void fake_cuda_set_faulty(bool faulty) {
    fake_enter();
    next_kernel_faults = faulty;
    for (int i = 0; i < FAKE_DEVICES; i++)
        contexts[i].has_faulted = false;
    fake_leave(CUDA_SUCCESS);
}

long fake_cuda_fail_call(long nth) {
    pthread_mutex_lock(&lock);
    long former = calls_to_go;
    calls_to_go = nth;
    pthread_mutex_unlock(&lock);
    return former;
}

static allocation **find(const void *address) {
    allocation **link = &allocations;
    while (*link && (size_t)((uintptr_t)address - (uintptr_t)(*link)->data) >= (*link)->bytes)
        link = &(*link)->next;
    return link;
}

bool fake_is_reachable(const void *address) {
    return *find(address);
}

static CUresult remember(char *data, size_t bytes, CUcontext context) {
    allocation *made = malloc(sizeof *made);
    if (!made)
        abort();
    *made = (allocation){data, bytes, context, allocations};
    allocations = made;
    return CUDA_SUCCESS;
}

static CUresult forget(void *data) {
    allocation **link = find(data), *found = *link;
    if (!found)
        return CUDA_ERROR_INVALID_VALUE;
    *link = found->next;
    if (found->context) {
        found->context->used -= found->bytes;
        free(found->data);
    }
    free(found);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    CUresult result = fake_enter();
    if (result != CUDA_SUCCESS)
        return fake_leave(result);
    CUcontext context = stack[depth - 1];
    void *data = NULL;
    if (context->used + bytesize > FAKE_MEMORY_BYTES || posix_memalign(&data, 256, bytesize) != 0)
        return fake_leave(CUDA_ERROR_OUT_OF_MEMORY);
    context->used += bytesize;
    *dptr = (CUdeviceptr)memset(data, 0xDB, bytesize < (4 << 20) ? bytesize : 4 << 20);
    return fake_leave(remember(data, bytesize, context));
}

CUresult cuMemFree(CUdeviceptr dptr) {
    fake_enter();
    return fake_leave(forget(fake_pointer(dptr)));
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags) {
    (void)Flags;
    CUresult result = fake_enter();
    if (fake_is_reachable(p))
        result = CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    return fake_leave(result ? result : remember(p, bytesize, NULL));
}

CUresult cuMemHostUnregister(void *p) {
    fake_enter();
    return fake_leave(forget(p));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is CUDA's */
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr) {
    fake_enter();
    const allocation *found = *find(fake_pointer(ptr));
    for (unsigned i = 0; i < numAttributes; i++) {
        if (found && attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(int *)data[i] = found->context ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
        else
            *(int *)data[i] = found && found->context ? found->context->ordinal : 0;
    }
    return fake_leave(CUDA_SUCCESS);
}

CUresult cuInit(unsigned Flags) {
    return Flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                                : "a fake error";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = FAKE_DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    snprintf(name, (size_t)len, "Fake \"GPU\" %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    (void)dev;
    *bytes = FAKE_MEMORY_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    (void)dev;
    *pi = attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR            ? 9
          : attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR          ? 0
          : attrib == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT              ? 132
          : attrib == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK             ? 1024
          : attrib == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN ? 227 * 1024
                                                                            : 1;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    *pctx = &contexts[dev];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    return dev < FAKE_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    *pctx = stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = depth ? stack[depth - 1] : NULL;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    *module = (CUmodule)image;
    return fake_leave(fake_enter());
}

CUresult cuModuleUnload(CUmodule hmod) {
    return hmod ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    *hfunc = (CUfunction)fake_kernel_find(name);
    return hmod && *hfunc ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    (void)attrib;
    return hfunc && value >= 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    *pi = 0;
    return hfunc && attrib == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                          size_t dynamicSMemSize, int blockSizeLimit) {
    *minGridSize = 1;
    *blockSize = blockSizeLimit;
    return func && !blockSizeToDynamicSMemSize && !dynamicSMemSize ? CUDA_SUCCESS
                                                                   : CUDA_ERROR_INVALID_VALUE;
}
