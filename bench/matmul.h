/* The parts of the matmul benchmark. */
#ifndef BENCH_MATMUL_H
#define BENCH_MATMUL_H

#include "operands.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* By which of a (bit 0) and b are transposed. */
extern const char *const turn_names[4];

void compare_on_cpu(sy_runtime *runtime);
void compare_on_gpu(sy_runtime *runtime, int index);
void compare_f32_on_gpu(sy_runtime *runtime, int index);
void sweep_on_cpu(sy_runtime *runtime);
void sweep_on_gpu(sy_runtime *runtime, int index);

#endif
