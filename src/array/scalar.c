/* Element types and scalars. */
#include "array/scalar.h"

#include "base/common.h"

static const struct {
    const char *name;
    size_t size;
} types[] = {{"?", 0},
             [SY_U8] = {"u8", 1},
             [SY_I32] = {"i32", 4},
             [SY_U32] = {"u32", 4},
             [SY_I64] = {"i64", 8},
             [SY_U64] = {"u64", 8},
             [SY_F32] = {"f32", 4},
             [SY_F64] = {"f64", 8}};

size_t sy_type_size(sy_type type) {
    return types[(size_t)type < SY_LENGTH(types) ? type : 0].size;
}

const char *sy_type_name(sy_type type) {
    return types[(size_t)type < SY_LENGTH(types) ? type : 0].name;
}

sy_status sy_scalar_convert(sy_scalar scalar, const char *name, sy_type type, sy_number *number) {
    *number = sy_number_of(type, scalar.integer);
    if (scalar.type == SY_I64)
        return SY_OK;
    if (scalar.type != SY_F64)
        return sy_fail(SY_INVALID, "%s was not made by sy_int or sy_real", name);

    double real = scalar.real;
    if (type == SY_F32)
        number->f32 = (float)real;
    else if (type == SY_F64)
        number->f64 = real;
    else if (real >= -0x1p63 && real < 0x1p63 && (double)(int64_t)real == real)
        *number = sy_number_of(type, (int64_t)real);
    else
        return sy_fail(SY_INVALID, "%s is %g, but the arrays are %s", name, real,
                       sy_type_name(type));
    return SY_OK;
}
