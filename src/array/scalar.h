/* Scalars, converted to an element type. */
#ifndef SY_ARRAY_SCALAR_H
#define SY_ARRAY_SCALAR_H

#include "base/number.h"
#include "base/status.h"

#include <systole/array.h>

static inline sy_number sy_number_of(sy_type type, int64_t value) {
    sy_number number = {0};
    if (type == SY_F32)
        number.f32 = (float)value;
    else if (type == SY_F64)
        number.f64 = (double)value;
    else if (type == SY_I64 || type == SY_U64)
        number.u64 = (uint64_t)value;
    else if (type == SY_U8)
        number.u8 = (uint8_t)value;
    else
        number.u32 = (uint32_t)value;
    return number;
}

static inline bool sy_number_is_zero(sy_type type, sy_number number) {
    return type == SY_F32 ? number.f32 == 0 : type == SY_F64 ? number.f64 == 0 : number.u64 == 0;
}

/* name is the argument's, for the message. */
sy_status sy_scalar_convert(sy_scalar scalar, const char *name, sy_type type, sy_number *number);

#endif
