/* One tier's kernels for the convolution. This file is compiled once for each. */
#include "base/vector.h"
#include "ops/conv/cpu/cpu.h"

#include <math.h>

#define LANES (VECTOR_BYTES / 4)
#define AT(address) (*(f32s *)(address))
#define SPREAD(value) ((value) - (f32s){0})
#define MULTIPLY_ADD(a, b, c) (f32s) F32_MULTIPLY_ADD(a, b, c)
#define STRIDES(array) (work->job->tensors[array].strides)

#define SHUFFLED f32s
#include "base/shuffle.h"

SY_INLINE f32s larger(f32s a, f32s b) {
#ifdef __x86_64__
    return X86(max_ps)(a, b);
#else
    i32s takes_a = a > b;
    return (f32s)(((i32s)a & takes_a) | ((i32s)b & ~takes_a));
#endif
}

SY_INLINE f32s picked(f32s values, i32s lanes) {
#if LANES == 16
    return _mm512_permutexvar_ps((x86_integers)lanes, values);
#elif LANES == 8
    return _mm256_permutevar8x32_ps(values, (x86_integers)lanes);
#else
    return (f32s){values[lanes[0]], values[lanes[1]], values[lanes[2]], values[lanes[3]]};
#endif
}

typedef f32s sy_lanes;
#define SY_PORTABLE SY_INLINE
#define SY_MAD(constant, x, y) MULTIPLY_ADD(SPREAD(constant), x, y)
#define SY_LARGER larger
#include "ops/conv/winograd.h"

#include "ops/conv/cpu/pixels.inc"

#include "ops/conv/cpu/box.inc"
#include "ops/conv/cpu/filters.inc"
#include "ops/conv/cpu/patch.inc"
#include "ops/conv/cpu/tiles.inc"

#include "ops/conv/cpu/depthwise.inc"
#include "ops/conv/cpu/depthwise_planes.inc"
#include "ops/conv/cpu/direct.inc"
#include "ops/conv/cpu/few_tiles.inc"
#include "ops/conv/cpu/transforms.inc"

const sy_conv_kernels TIER_KERNELS = {LANES,
                                      prepare_filters,
                                      transform_input,
                                      transform_output,
                                      multiply_few,
                                      direct,
                                      {depthwise, depthwise_by_planes}};
