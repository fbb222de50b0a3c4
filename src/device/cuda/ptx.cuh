/* The instructions that several kernels share. */
#pragma once

#include <stdint.h>

#define INLINE __device__ __forceinline__
#ifndef EACH
#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)
#endif

INLINE uint32_t shared_address(const void *pointer) {
    return uint32_t(__cvta_generic_to_shared(pointer));
}

/* A value that the whole warp has, which the compiler then keeps and does not work out again. */
INLINE uint32_t kept(uint32_t value) {
    return __shfl_sync(~0U, value, 0);
}

/* For a kernel that may begin before the last one has ended. One that takes most of the shared
 * memory should not let the next do so, which would then be left with its small L1 cache. */
INLINE void await_others(bool lets_next_begin = true) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (lets_next_begin)
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}

INLINE void barrier_begin(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

INLINE void barrier_arrive(uint32_t barrier) {
    asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(barrier)
                 : "memory");
}

#if __CUDA_ARCH__ >= 900
#define BARRIER_TEST "try_wait"
#else
#define BARRIER_TEST "test_wait"
#endif

INLINE void barrier_wait(uint32_t barrier, uint32_t phase) {
    asm volatile("{ .reg .pred passed;\n"
                 "again: mbarrier." BARRIER_TEST ".parity.shared.b64 passed, [%0], %1;\n"
                 "@!passed bra again; }" ::"r"(barrier),
                 "r"(phase)
                 : "memory");
}

INLINE void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

INLINE void copy_16_bytes(uint32_t to, const char *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

INLINE void load_matrices(uint32_t *to, uint32_t from) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(from));
}

/* The rest is for Hopper. */

INLINE void barrier_expect(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

INLINE void copy_bulk(uint32_t to, const void *from, uint32_t bytes, uint32_t barrier) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(to),
        "l"(from), "r"(bytes), "r"(barrier)
        : "memory");
}

/* A matrix in shared memory with the 128-byte swizzle, whose groups of 8 lines are 1024 bytes
 * apart. */
INLINE uint64_t describe(uint32_t address, uint32_t offset = 0) {
    return (((address & 0x3FFFF) >> 4 | 1 << 16) + (offset >> 4)) | uint64_t(1024 >> 4) << 32 |
           uint64_t(1) << 62;
}

/* wgmma names each of its accumulators. */
/* clang-format off */
#define NAMES_32 \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, " \
    "%18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_56 NAMES_32 \
    ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
    "%48, %49, %50, %51, %52, %53, %54, %55"
#define NAMES_64 NAMES_56 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_128 NAMES_64 \
    ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
    "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
    "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, " \
    "%110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, " \
    "%123, %124, %125, %126, %127"
#define SUMS_4(as, at) as(sums[at]), as(sums[at + 1]), as(sums[at + 2]), as(sums[at + 3])
#define SUMS_16(as, at) SUMS_4(as, at), SUMS_4(as, at + 4), SUMS_4(as, at + 8), SUMS_4(as, at + 12)
#define SUMS_32(as, at) SUMS_16(as, at), SUMS_16(as, at + 16)
#define SUMS_56(as, at) SUMS_32(as, at), SUMS_16(as, at + 32), SUMS_4(as, at + 48), SUMS_4(as, at + 52)
#define SUMS_64(as, at) SUMS_32(as, at), SUMS_32(as, at + 32)
#define SUMS_128(as) SUMS_64(as, 0), SUMS_64(as, 64)
/* clang-format on */
