/* The functions of <math.h> that would keep a loop scalar, in forms that do not. Bodies get these
 * under the usual names. The results are the same, but errno is left alone. Nothing here is for
 * programs to use. */
#ifndef SYSTOLE_DETAIL_MATHS_H
#define SYSTOLE_DETAIL_MATHS_H

#include <systole/detail/host.h>

#ifdef __clang__
float sy_root_f32(float x) __asm__("llvm.sqrt.f32");
double sy_root_f64(double x) __asm__("llvm.sqrt.f64");
#else
#ifndef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
float __builtin_sqrtf(float x) __attribute__((const));
double __builtin_sqrt(double x) __attribute__((const));
#pragma GCC diagnostic pop
#endif
#define sy_root_f32 __builtin_sqrtf
#define sy_root_f64 __builtin_sqrt
#endif

#define SY_DEFINE_MATHS(type, suffix)                                                              \
    static inline type sy_sqrt_##suffix(type x) {                                                  \
        return sy_root_##suffix(x);                                                                \
    }                                                                                              \
    static inline type sy_fmin_##suffix(type x, type y) {                                          \
        return ((y < x) | __builtin_isnan(x)) ? y : x;                                             \
    }                                                                                              \
    static inline type sy_fmax_##suffix(type x, type y) {                                          \
        return ((y > x) | __builtin_isnan(x)) ? y : x;                                             \
    }
SY_DEFINE_MATHS(float, f32)
SY_DEFINE_MATHS(double, f64)

/* clang-format off */
#define SY_SHADOW(name, function) __typeof__(function) *const name __attribute__((unused)) = function;
#define SY_SHADOW_MATHS                                                                            \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                  \
    SY_SHADOW(sqrtf, sy_sqrt_f32) SY_SHADOW(fminf, sy_fmin_f32) SY_SHADOW(fmaxf, sy_fmax_f32)      \
    SY_SHADOW(sqrt, sy_sqrt_f64) SY_SHADOW(fmin, sy_fmin_f64) SY_SHADOW(fmax, sy_fmax_f64)         \
    _Pragma("GCC diagnostic pop")
/* clang-format on */

#endif
