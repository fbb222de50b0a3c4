/* Loading the CUDA driver, and turning its results into messages. */
#include "device/cuda/driver.h"

struct sy_cuda_driver sy_cuda;

static const char *describe(CUresult result) {
    const char *text = NULL;
    sy_cuda.cuGetErrorString(result, &text);
    return text ? text : "unknown error";
}

static sy_status start(void) {
    CUresult result = sy_cuda.cuInit(0);
    return result == CUDA_SUCCESS ? SY_OK : sy_fail(SY_UNAVAILABLE, "%s", describe(result));
}

sy_status sy_cuda_load(void) {
#define SYMBOL(name) {SY_QUOTE(name), offsetof(struct sy_cuda_driver, name)},
    static const sy_symbol symbols[] = { SY_CUDA_FUNCTIONS(SYMBOL) };
    static sy_library driver = SY_DRIVER("NVIDIA driver", "libcuda.so.1", symbols, &sy_cuda, start);
    return sy_library_load(&driver);
}

/* The results after which, cuda.h says, the process can do no more CUDA work. */
static bool is_fatal(CUresult result) {
    switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
        return true;
    default:
        return false;
    }
}

sy_status sy_cuda_check(sy_device *device, const char *function, CUresult result) {
    if (result == CUDA_SUCCESS)
        return SY_OK;
    if (is_fatal(result))
        atomic_store(&device->lost, true);
    return sy_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? SY_NO_MEMORY : SY_DEVICE_FAULT,
                   "%s: %s: %s", device->name, function, describe(result));
}

void sy_cuda_enter(const sy_device *device) {
    sy_cuda.cuCtxPushCurrent(sy_cuda_of(device)->context);
}

sy_status sy_cuda_leave(sy_status status) {
    CUcontext left = NULL;
    sy_cuda.cuCtxPopCurrent(&left);
    return status;
}
