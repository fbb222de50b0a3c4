/* One element of any type, as the host and device kernels both see it. */
#ifndef SY_BASE_NUMBER_H
#define SY_BASE_NUMBER_H

#include <stdint.h>

/* The bytes that the element does not use are zero. Integers are unsigned, so that they wrap. */
typedef union sy_number {
    uint64_t u64;
    uint32_t u32;
    uint8_t u8;
    float f32;
    double f64;
} sy_number;

#endif
