/* The arguments of the kernel that ends a loop's pass. */
#ifndef SY_DEVICE_CUDA_LOOP_H
#define SY_DEVICE_CUDA_LOOP_H

#include <stdint.h>

typedef struct sy_loop_arguments {
    unsigned long long handle;
    int64_t *passes_left;
    const int32_t *condition;
} sy_loop_arguments;

#endif
