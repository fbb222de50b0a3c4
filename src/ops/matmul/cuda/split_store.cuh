/* The end of a warp's piece of a split product: its guard, and its way to c. In the tensor cores'
 * layout, a thread has two neighbours in each of two rows, for every 8 columns. */
#pragma once

#include "ops/matmul/cuda/ptx.cuh"
#include "ops/matmul/cuda/split.h"

#include <math.h>

template <int WIDTH> struct piece {
    float sums[WIDTH / 8][2][2] = {};
    /* For each row: its largest unit, and the sum of those of its slabs that have a tiny value. */
    float most_unit[2] = {}, tiny_units[2] = {};
    int64_t batch, top, left; /* the last two are the thread's own */
    int rows, columns;        /* that c has from there on */

    /* Takes the sums out of the columns' units. Returns whether any is in doubt, and makes it NaN.
     */
    INLINE bool settle(const sy_column_note *notes) {
        const float4 *pairs = (const float4 *)notes + threadIdx.x % 4;
        float any_tiny = tiny_units[0] + tiny_units[1], probes[2] = {};
        EACH (j, WIDTH / 8)
            any_tiny += 8 * j < columns ? pairs[4 * j].y + pairs[4 * j].w : 0;
        if (any_tiny != 0)
            EACH (j, WIDTH / 8)
                EACH (at, 4) {
                    sy_column_note note = notes[8 * j + threadIdx.x % 4 * 2 + at % 2];
                    float least = note.least_sum * most_unit[at / 2] +
                                  SY_SPLIT_SUM_FOR_A_TINY * SY_SPLIT_DEPTH * tiny_units[at / 2];
                    if (fabsf(sums[j][at / 2][at % 2]) < least && note.unit != 0)
                        sums[j][at / 2][at % 2] = NAN;
                }
        EACH (j, WIDTH / 8)
            EACH (at, 4) {
                float &sum = sums[j][at / 2][at % 2];
                sum *= at % 2 ? pairs[4 * j].z : pairs[4 * j].x;
                if (8 * j < columns)
                    probes[at / 2] = fmaf(sum, 0, probes[at / 2]);
            }
        return (rows > 0 && probes[0] != 0) || (rows > 8 && probes[1] != 0);
    }

    INLINE void activate(const sy_split_job &job) {
        const char *bias = job.bias.data + batch * job.bias.batch + left * job.bias.column;
        EACH (j, WIDTH / 8)
            EACH (i, 2) {
                bool has_bias = job.bias.data && 8 * j + i < columns;
                float added =
                    has_bias ? *(const float *)(bias + (8 * j + i) * job.bias.column) : -0.0F;
                EACH (half, 2) {
                    float sum = fmaf(job.alpha, sums[j][half][i], added);
                    sums[j][half][i] = job.relu && sum < 0 ? 0 : sum;
                }
            }
    }

    INLINE char *row_at(const sy_split_job &job, int64_t row) const {
        int64_t sheet = job.rows_a_sheet ? unsigned(row) / unsigned(job.rows_a_sheet) : 0;
        return job.c.data + batch * job.c.batch + sheet * job.sheet +
               (row - sheet * job.rows_a_sheet) * job.c.row + left * job.c.column;
    }

    INLINE void store_row(const sy_split_job &job, int half) {
        char *c = row_at(job, top + 8 * half);
        const int64_t step = job.c.column;
        if (job.beta != 0)
            EACH (j, WIDTH / 8)
                EACH (i, 2)
                    if (8 * j + i < columns)
                        sums[j][half][i] += job.beta * *(float *)(c + (8 * j + i) * step);
        if (step == sizeof(float) && uintptr_t(c) % 8 == 0 && columns % 2 == 0) {
            EACH (j, WIDTH / 8)
                if (8 * j < columns)
                    ((float2 *)c)[4 * j] = {sums[j][half][0], sums[j][half][1]};
            return;
        }
        EACH (j, WIDTH / 8) {
            EACH (i, 2)
                if (8 * j + i < columns)
                    *(float *)(c + i * step) = sums[j][half][i];
            c += 8 * step;
        }
    }

    INLINE void store(const sy_split_job &job, bool is_in_doubt) {
        if (job.doubts) {
            is_in_doubt = __any_sync(~0U, is_in_doubt);
            if (threadIdx.x % 32 == 0 && rows > 0)
                job.doubts[sy_split_doubt_at(&job, batch, top, left)] = is_in_doubt;
            if (is_in_doubt)
                return;
        }
        if (job.bias.data || job.relu || job.alpha != 1)
            activate(job);
        EACH (half, 2)
            if (8 * half < rows)
                store_row(job, half);
    }
};
