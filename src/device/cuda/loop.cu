/* The end of each pass of a loop in a device graph: one thread says whether there is another. */
#include "device/cuda/loop.h"

extern "C" __global__ void sy_loop_test(const __grid_constant__ sy_loop_arguments loop) {
    cudaGraphSetConditional(loop.handle,
                            --*loop.passes_left > 0 && (!loop.condition || *loop.condition));
}
