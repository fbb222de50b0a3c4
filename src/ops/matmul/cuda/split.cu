/* f32 products on the tensor cores, for an a whose columns are dense.
 *
 * Each operand is split, in registers, into a TF32 value and what that leaves, and the three
 * products that matter are added up: that carries 22 bits, with f32's range. Tensor cores truncate
 * as they add, so each 16 terms' sum moves to an ordinary f32 accumulator. An infinite operand
 * gives NaN.
 *
 * Tiles reach a ring in shared memory by asynchronous copies. Which of a tile's rows, columns and
 * depths a fragment holds is free, and is chosen so that all loads and stores are of four floats.
 * It runs against the tensor cores, or for few depths against the memory. */
#include "ops/matmul/cuda/split.h"
#include "ops/matmul/product.h"

#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)
#define INLINE __device__ __forceinline__

namespace {

constexpr int THREADS = SY_SPLIT_THREADS, DEPTH = SY_SPLIT_DEPTH, STAGES = SY_SPLIT_STAGES;

/* Copies up to four floats, and zeros for the rest. */
INLINE void copy_four(float *to, const char *from, int count) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                     unsigned(__cvta_generic_to_shared(to))),
                 "l"(from), "r"(4 * count));
}

/* A thread's share of an operand's tiles, of LINES rows of a or columns of b. */
template <int LINES, int PITCH, bool ALONG_DEPTH> struct copier {
    static constexpr int COUNT = LINES * DEPTH / 4 / THREADS;
    static constexpr int APART = 4 * THREADS / (ALONG_DEPTH ? DEPTH : LINES); /* lines, or depths */
    const char *from;
    int place, depth, lines_left;

    INLINE copier(const char *corner, int64_t line_stride, int64_t depth_stride, int64_t lines) {
        int at = 4 * threadIdx.x, line = ALONG_DEPTH ? at / DEPTH : at % LINES;
        depth = ALONG_DEPTH ? at % DEPTH : at / LINES;
        lines_left = int(lines) - line;
        from = corner + line * line_stride + depth * depth_stride;
        place = ALONG_DEPTH ? (line % 4 * 8 + line % 16 / 4 * 2 + line / 16) * DEPTH + depth
                            : (depth % 4 * 4 + depth / 4) * PITCH + line;
    }

    /* stride is that of the axis that is not dense. */
    INLINE void copy(float *tile, int64_t stride, int depths_left) {
        int left = depths_left - depth;
        EACH (i, COUNT)
            copy_four(tile + place + i * (ALONG_DEPTH ? APART * DEPTH : APART / 4 * PITCH),
                      from + i * APART * stride,
                      ALONG_DEPTH ? (lines_left > i * APART ? min(max(left, 0), 4) : 0)
                                  : (lines_left > 0 && left > i * APART ? 4 : 0));
        from += DEPTH * (ALONG_DEPTH ? sizeof(float) : stride);
    }
};

struct halves {
    unsigned high, low;

    halves() = default;

    INLINE halves(float value)
        : high((__float_as_uint(value) + 0x1000) & ~0x1FFFU),
          low(__float_as_uint(value - __uint_as_float(high))) {
    }
};

INLINE void load_four(const float *from, halves &a, halves &b, halves &c, halves &d) {
    float4 all = *(const float4 *)from;
    a = all.x, b = all.y, c = all.z, d = all.w;
}

INLINE void multiply_add(float (&sums)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3,
                         unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

/* Two of a thread's four rows, by its four depths, times its columns. The small terms go first. */
INLINE void accumulate(float (&sums)[4][4], const halves (&a)[4][4], int row,
                       const halves (&b)[4][4]) {
    float terms[4][4] = {};
#define PRODUCT(a_half, b_half)                                                                    \
    EACH (half, 2)                                                                                 \
        EACH (j, 4)                                                                                \
    multiply_add(terms[j], a[2 * half][row].a_half, a[2 * half][row + 1].a_half,                   \
                 a[2 * half + 1][row].a_half, a[2 * half + 1][row + 1].a_half,                     \
                 b[2 * half][j].b_half, b[2 * half + 1][j].b_half)
    PRODUCT(low, high);
    PRODUCT(high, low);
    PRODUCT(high, high);
    EACH (j, 4)
        EACH (i, 4)
            sums[j][i] += terms[j][i];
}

/* Four rows by two runs of four columns, from the given corner. c's lines are padded to fours. */
INLINE void store(const sy_product &p, char *c, int64_t top, int64_t left,
                  const float (&sums)[2][4][4]) {
    EACH (run, 2)
        EACH (i, 4) {
            int64_t column = left + 16 * run;
            const float(&pair)[4][4] = sums[i / 2];
            int at = i % 2 * 2 + run;
            if (p.c.column == sizeof(float) && top + i < p.m && column < p.n)
                *(float4 *)(c + (top + i) * p.c.row + column * sizeof(float)) = {
                    pair[0][at], pair[1][at], pair[2][at], pair[3][at]};
            if (p.c.column != sizeof(float) && top < p.m && column + i < p.n)
                *(float4 *)(c + top * sizeof(float) + (column + i) * p.c.column) = {
                    sums[0][i][run], sums[0][i][2 + run], sums[1][i][run], sums[1][i][2 + run]};
        }
}

template <int ROWS, int COLUMNS, int WARP_ROWS, bool B_ALONG_DEPTH>
INLINE void multiply(const sy_product &p) {
    constexpr int A_PITCH = ROWS + 8, B_PITCH = COLUMNS + 4, SETS = WARP_ROWS / 32;
    constexpr int STAGE = SY_SPLIT_STAGE_FLOATS(ROWS, COLUMNS);
    extern __shared__ __align__(16) float ring[];
    unsigned down = unsigned(p.m + ROWS - 1) / ROWS, across = unsigned(p.n + COLUMNS - 1) / COLUMNS;
    unsigned top = blockIdx.x % down * ROWS, left = blockIdx.x / down % across * COLUMNS;
    unsigned batch = blockIdx.x / down / across;
    copier<ROWS, A_PITCH, false> from_a(p.a.data + batch * p.a.batch + top * p.a.row, p.a.row,
                                        p.a.column, p.m - top);
    copier<COLUMNS, B_PITCH, B_ALONG_DEPTH> from_b(p.b.data + batch * p.b.batch + left * p.b.column,
                                                   p.b.column, p.b.row, p.n - left);
    auto fetch = [&](unsigned k) {
        float *stage = ring + k / DEPTH % STAGES * STAGE;
        if (k < unsigned(p.k)) {
            from_a.copy(stage, p.a.column, int(p.k) - k);
            from_b.copy(stage + DEPTH * A_PITCH, B_ALONG_DEPTH ? p.b.column : p.b.row,
                        int(p.k) - k);
        }
        asm volatile("cp.async.commit_group;");
    };

    int warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
    int y = warp % (ROWS / WARP_ROWS) * WARP_ROWS + 4 * group, x = warp / (ROWS / WARP_ROWS) * 32;
    int a_first = member * A_PITCH + y;
    int b_first =
        DEPTH * A_PITCH + (B_ALONG_DEPTH ? (x + group) * DEPTH + 4 * member
                                         : member * B_PITCH + x + group / 2 * 4 + group % 2 * 16);
#if __CUDA_ARCH__ >= 900
    /* The launch may have come before the last kernel's end. */
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    EACH (stage, STAGES - 1)
        fetch(stage * DEPTH);

    float sums[SETS][2][4][4] = {};
    for (unsigned k = 0; k < unsigned(p.k); k += DEPTH) {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        __syncthreads();
        fetch(k + (STAGES - 1) * DEPTH);
        const float *stage = ring + k / DEPTH % STAGES * STAGE;
        halves a[4][4], b[4][4]; /* by depth, and then by line */
        EACH (i, 4)
            if (B_ALONG_DEPTH)
                load_four(stage + b_first + 8 * i * DEPTH, b[0][i], b[1][i], b[2][i], b[3][i]);
            else
                load_four(stage + b_first + 4 * i * B_PITCH, b[i][0], b[i][1], b[i][2], b[i][3]);
        EACH (set, SETS) {
            EACH (i, 4)
                load_four(stage + a_first + 4 * i * A_PITCH + 32 * set, a[i][0], a[i][1], a[i][2],
                          a[i][3]);
            EACH (pair, 2)
                accumulate(sums[set][pair], a, 2 * pair, b);
        }
    }
    EACH (set, SETS)
        store(p, p.c.data + batch * p.c.batch, top + y + 32 * set, left + x + 4 * member,
              sums[set]);
}

} // namespace

#define KERNEL(rows, columns, warp_rows, layout, b_along_depth)                                    \
    extern "C" __global__ void __launch_bounds__(THREADS, warp_rows == 64 ? 3 : 4)                 \
        sy_split_##rows##x##columns##_##layout(const __grid_constant__ sy_product product) {       \
        multiply<rows, columns, warp_rows, b_along_depth>(product);                                \
    }
#define KERNELS(rows, columns, warp_rows, speed)                                                   \
    KERNEL(rows, columns, warp_rows, lines, false) KERNEL(rows, columns, warp_rows, depths, true)

SY_SPLIT_TILINGS(KERNELS)
