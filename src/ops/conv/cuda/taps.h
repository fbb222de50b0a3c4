/* Deep layers with few filters or pixels, on CUDA's tensor cores. Each place in a filter's window,
 * a tap, becomes a 1 x 1 filter of its own, and their outputs are then shifted and added up. That
 * makes a narrow, deep product wide and shallow, and reads each input once for all taps. */
#ifndef SY_OPS_CONV_CUDA_TAPS_H
#define SY_OPS_CONV_CUDA_TAPS_H

#include "ops/conv/conv.h"

bool sy_taps_gain(const sy_device *device, int64_t budget, const sy_conv_job *job);
sy_status sy_taps_arrange(sy_device *device, int64_t budget, const sy_conv_job *job,
                          sy_conv_needs *needs);
sy_status sy_taps_run(sy_device *device, void *stream, sy_conv_phase phase, const sy_conv_job *job);

#endif
