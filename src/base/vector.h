/* The widest vectors of the instruction set that the including file is compiled for, and the few
 * operations on them that the compilers' vector extensions cannot say. */
#ifndef SY_BASE_VECTOR_H
#define SY_BASE_VECTOR_H

#include "base/common.h"

#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#else
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
#endif

/* With a sanitizer's checks in them, unrolled loops take long to compile and run no faster. Given a
 * count, Clang would unroll a loop before inlining has made its bounds constant. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED
#define UNROLLED_FULLY
#elif defined(__clang__)
#define UNROLLED _Pragma("GCC unroll 8")
#define UNROLLED_FULLY _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 8")
#define UNROLLED_FULLY _Pragma("GCC unroll 32")
#endif
#define UNROLLED_TWICE _Pragma("GCC unroll 2")

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR_BYTES), aligned(1)))

typedef VECTOR_OF(uint32_t) u32s;
typedef VECTOR_OF(int32_t) i32s;
typedef VECTOR_OF(uint64_t) u64s;
typedef VECTOR_OF(float) f32s;
typedef VECTOR_OF(double) f64s;

#ifdef __x86_64__
#include <immintrin.h>
typedef VECTOR_OF(long long) x86_integers;
#endif

/* A part is a vector's first 32-bit words. Loading or storing one touches no other memory. */
#if VECTOR_BYTES == 64
typedef __mmask16 part;

SY_INLINE part part_of(int words) {
    return (part)((1U << words) - 1);
}

SY_INLINE u32s load_part(const char *from, part which) {
    return (u32s)_mm512_maskz_loadu_epi32(which, from);
}

SY_INLINE void store_part(char *to, part which, u32s value) {
    _mm512_mask_storeu_epi32(to, which, (__m512i)value);
}
#elif VECTOR_BYTES == 32
typedef __m256i part;

SY_INLINE part part_of(int words) {
    return (part)((i32s){0, 1, 2, 3, 4, 5, 6, 7} < words);
}

SY_INLINE u32s load_part(const char *from, part which) {
    return (u32s)_mm256_maskload_epi32((const int *)from, which);
}

SY_INLINE void store_part(char *to, part which, u32s value) {
    _mm256_maskstore_epi32((int *)to, which, (__m256i)value);
}
#else
typedef int part;

SY_INLINE part part_of(int words) {
    return words;
}

SY_INLINE u32s load_part(const char *from, part words) {
    const uint32_t *word = (const uint32_t *)from;
    if (words == 4)
        return *(const u32s *)from;
    return (u32s){word[0], words > 1 ? word[1] : 0, words > 2 ? word[2] : 0, 0};
}

SY_INLINE void store_part(char *to, part words, u32s value) {
    for (int i = 0; i < 4; i++)
        if (i < words)
            ((uint32_t *)to)[i] = value[i];
}
#endif

/* A span is a vector's words from one up to another. Loading one touches no other memory. */
#if VECTOR_BYTES > 16
typedef part lane_span;

SY_INLINE lane_span span_of(int begin, int end) {
    return part_of(end) & ~part_of(begin);
}

SY_INLINE u32s load_span(const char *from, lane_span which) {
    return load_part(from, which);
}
#else
typedef struct lane_span {
    int begin, end;
} lane_span;

SY_INLINE lane_span span_of(int begin, int end) {
    return (lane_span){begin, end};
}

SY_INLINE u32s load_span(const char *from, lane_span which) {
    if (which.end - which.begin == 4)
        return *(const u32s *)from;
    u32s made = {0};
    for (int i = which.begin; i < which.end; i++)
        made[i] = ((const uint32_t *)from)[i];
    return made;
}
#endif

/* For a vector that is used several times, which GCC would load again for each. */
#ifdef __x86_64__
#define KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define KEEP_IN_REGISTER(vector) (void)0
#endif

/* Takes a line from the cores that have read it. Without a flag, compilers would only read
 * it too. */
SY_INLINE void fetch_to_write(const char *address) {
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Stores an aligned vector past the caches. Such stores are unordered until end_streaming. */
SY_INLINE void stream(char *to, u32s value) {
#ifdef __x86_64__
    X86(stream_ps)((float *)to, (f32s)value);
#else
    *(u32s *)to = value;
#endif
}

SY_INLINE void end_streaming(void) {
#ifdef __x86_64__
    _mm_sfence();
#endif
}

/* a b + c. It is spelt out, and contraction is off, so that every tile shape rounds alike. */
#define PLAIN_MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#if defined(__FMA__)
#define F32_MULTIPLY_ADD X86(fmadd_ps)
#define F64_MULTIPLY_ADD X86(fmadd_pd)
#else
#define F32_MULTIPLY_ADD PLAIN_MULTIPLY_ADD
#define F64_MULTIPLY_ADD PLAIN_MULTIPLY_ADD
#endif

/* To each word of c, adds the products of the two signed halves of a's word and b's. */
#ifdef __x86_64__
SY_INLINE u32s multiply_add_halves(u32s a, u32s b, u32s c) {
#ifdef __AVX512VNNI__
    /* With the intrinsic, GCC 12 copies the accumulators at every step. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
#else
    return c + (u32s)X86(madd_epi16)((x86_integers)a, (x86_integers)b);
#endif
}
#endif

#endif
