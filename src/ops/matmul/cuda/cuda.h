/* The parts of sy_matmul's plans for CUDA. */
#ifndef SY_OPS_MATMUL_CUDA_CUDA_H
#define SY_OPS_MATMUL_CUDA_CUDA_H

#include "device/cuda/kernel.h"
#include "ops/matmul/matmul.h"

/* limbs.c. The form of b is made by the first call, and shared by the panels that follow. */
int64_t sy_cuda_limbs_scratch(const sy_product *product);
sy_status sy_cuda_limbs_load(sy_device *device);
sy_status sy_cuda_limbs_plan(const sy_operands *operands, sy_plan *plan, const sy_array **b_form);

/* split.c, likewise. The choice is for the whole product, and says whether it is the
 * fastest way. */
bool sy_cuda_split_choose(const sy_device *device, const sy_product *p, sy_split_choice *choice);
sy_status sy_cuda_split_plan(const sy_operands *operands, sy_plan *plan, const sy_array **b_form);

/* vendor.c */
sy_status sy_cuda_vendor_plan(const sy_operands *operands, sy_plan *plan);
bool sy_cuda_vendor_takes_as_is(const sy_product *product);
sy_status sy_cuda_engine_prepare(sy_device *device, const sy_engine_job *job);
sy_status sy_cuda_engine_run(sy_device *device, void *stream, const sy_engine_job *job);

#endif
