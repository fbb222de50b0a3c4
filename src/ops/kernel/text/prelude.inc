/* What follows the dialect in a kernel's source: the host's macros, as they have been expanded. */
#define _Generic(...) sy_atomic
#define sy_is_first(flag) (!sy_atomic(SY_EXCHANGES, flag, 1, 0))

#define __builtin_isnan(x) (isnan(x) != 0)
#define __builtin_isfinite(x) (isfinite(x) != 0)
#define __builtin_isinf_sign(x) sy_infinite_sign(x)
#define __builtin_signbit(x) (signbit(x) != 0)

#define SY_DEFINE_INFINITE_SIGN(type)                                                              \
    SY_OVERLOADED int sy_infinite_sign(type x) {                                                   \
        return isinf(x) ? x < 0 ? -1 : 1 : 0;                                                      \
    }
SY_DEFINE_INFINITE_SIGN(float)
#if !defined(__OPENCL_VERSION__) || defined(cl_khr_fp64)
SY_DEFINE_INFINITE_SIGN(double)
#endif
