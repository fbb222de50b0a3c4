/* What the kernels on byte limbs share: which limbs are needed, the order of their products, and
 * the output. One accumulator serves all ten products by Horner's rule, since the tensor cores
 * wrap. */
#pragma once

#include "device/cuda/ptx.cuh"
#include "ops/matmul/cuda/kernels.h"

#include <type_traits>

/* The OR of what each of the block's threads has. */
__device__ inline sy_value_range unite(sy_value_range own) {
    __shared__ sy_value_range of_warp[32];
    int lane = threadIdx.x % 32;
    own = {__reduce_or_sync(~0u, own.any), __reduce_or_sync(~0u, own.magnitude)};
    __syncthreads(); /* an earlier call may still be reading */
    if (lane == 0)
        of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    own = lane < blockDim.x / 32 ? of_warp[lane] : sy_value_range{0, 0};
    return {__reduce_or_sync(~0u, own.any), __reduce_or_sync(~0u, own.magnitude)};
}

/* A thread's share of a packed operand's ranges. */
template <int THREADS>
__device__ __forceinline__ sy_value_range read_ranges(const sy_slabs &slabs) {
    sy_value_range own = {0, 0};
#pragma unroll
    for (int first = 0; first < SY_PACK_BLOCKS; first += THREADS) {
        sy_value_range more = sy_slabs_ranges(
            &slabs)[min(first + int(threadIdx.x), sy_slabs_range_count(&slabs) - 1)];
        own = {own.any | more.any, own.magnitude | more.magnitude};
    }
    return own;
}

struct needed_limbs {
    sy_limbs a, b;
};

/* All of the block's threads must call it. */
template <int THREADS>
__device__ __forceinline__ needed_limbs find_limbs(const sy_limb_arguments &job) {
    sy_value_range a = read_ranges<THREADS>(job.a), b = read_ranges<THREADS>(job.b);
    return {sy_byte_limbs(unite(a)), sy_byte_limbs(unite(b))};
}

/* Calls next_shift between the shifts, from the top one down, and pass(i, j, a_signed, b_signed)
 * for each pair of limbs, with the last two as types. */
template <typename Shift, typename Pass>
__device__ __forceinline__ void for_each_pair(needed_limbs limbs, Shift next_shift, Pass pass) {
    sy_limbs a = limbs.a, b = limbs.b;
#pragma unroll 1
    for (int shift = sy_top_shift(a, b); shift >= 0; shift--) {
#pragma unroll 1
        for (int i = sy_first_limb(shift, b); i <= sy_last_limb(shift, a); i++) {
            int j = shift - i;
            if (i == a.signed_limb && j == b.signed_limb)
                pass(i, j, std::true_type(), std::true_type());
            else if (i == a.signed_limb)
                pass(i, j, std::true_type(), std::false_type());
            else if (j == b.signed_limb)
                pass(i, j, std::false_type(), std::true_type());
            else
                pass(i, j, std::false_type(), std::false_type());
        }
        if (shift > 0)
            next_shift();
    }
}

/* Expands to an instruction's text for the two operands' signedness. */
#define WITH_TYPES(a_signed, b_signed, INSTRUCTION)                                                \
    if constexpr (a_signed && b_signed)                                                            \
        INSTRUCTION("s8.s8");                                                                      \
    else if constexpr (a_signed)                                                                   \
        INSTRUCTION("s8.u8");                                                                      \
    else if constexpr (b_signed)                                                                   \
        INSTRUCTION("u8.s8");                                                                      \
    else                                                                                           \
        INSTRUCTION("u8.u8")

/* Stores a warp's accumulators for 16 rows and 8 COUNT columns, in the tensor cores' layout: a
 * thread has two neighbours in each of two rows, for every 8 columns. */
template <int COUNT>
__device__ __forceinline__ void store_sums(const sy_product &p, const sy_share &share, int64_t top,
                                           int64_t left, const uint32_t (&sums)[4 * COUNT]) {
    int lane = threadIdx.x % 32;
    left += lane % 4 * 2;
#pragma unroll
    for (int half = 0; half < 2; half++) {
        int64_t row = top + lane / 4 + 8 * half;
        char *c = p.c.data + share.batch * p.c.batch + row * p.c.row + left * p.c.column;
        int columns = row < p.m ? int(max(min(p.n - left, int64_t(8 * COUNT)), int64_t(0))) : 0;
        bool pairs = !share.is_part && !p.beta.u64 && p.c.column == 4 && uintptr_t(c) % 8 == 0;
#pragma unroll
        for (int j = 0; j < COUNT; j++) {
            uint2 two = {p.alpha.u32 * sums[4 * j + 2 * half],
                         p.alpha.u32 * sums[4 * j + 2 * half + 1]};
            if (pairs && 8 * j + 1 < columns) {
                *(uint2 *)(c + 32 * j) = two;
                continue;
            }
#pragma unroll
            for (int i = 0; i < 2; i++) {
                uint32_t *at = (uint32_t *)(c + (8 * j + i) * p.c.column),
                         value = i ? two.y : two.x;
                if (8 * j + i < columns && share.is_part)
                    atomicAdd(at, value);
                else if (8 * j + i < columns)
                    *at = p.beta.u64 ? value + p.beta.u32 * *at : value;
            }
        }
    }
}
