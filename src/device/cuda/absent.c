/* Stands in for the CUDA backend in a build without it. */
#include "device/backend.h"

static sy_status count(int *devices) {
    *devices = 0;
    return sy_fail(SY_UNAVAILABLE, "Systole was built without CUDA");
}

const sy_backend sy_cuda_backend = {.id = SY_BACKEND_CUDA, .name = "cuda", .count = count};
