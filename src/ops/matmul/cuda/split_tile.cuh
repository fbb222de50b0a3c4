/* A block's tile of a split product, and a warp's piece of that: its guard, and its way to c. */
#pragma once

#include "device/cuda/ptx.cuh"
#include "ops/matmul/cuda/split.h"

#include <math.h>

INLINE unsigned divide(unsigned value, const sy_divisor &by) {
    return by.value == 1 ? value : unsigned(__umul64hi(value, by.inverse));
}

/* Tiles go down bands, so that those in flight share their operands in the L2 cache. */
struct tile {
    unsigned sheet, batch, first, slabs; /* a sheet is a part of one of the batch */
    int64_t top, left;

    INLINE tile(const sy_split_job &job, unsigned index) {
        batch = sheet = divide(index, job.tiles_a_sheet);
        unsigned within = index - sheet * job.tiles_a_sheet.value,
                 band = divide(within, job.tiles_a_band);
        within -= band * job.tiles_a_band.value;
        bool is_last = (band + 1) * job.tiles_a_band.value > job.tiles_a_sheet.value;
        unsigned panel = is_last ? divide(within, job.last_band) : within / SY_SPLIT_BAND;
        within -= panel * (is_last ? job.last_band.value : SY_SPLIT_BAND);
        top = int64_t(band * SY_SPLIT_BAND + within) * job.height;
        left = int64_t(panel) * job.width;
        first = 0, slabs = job.a.slabs;
        if (job.parts > 1) {
            unsigned each = sy_split_slabs_a_part(&job);
            batch = sheet / job.parts;
            first = sheet % job.parts * each;
            slabs = min(each, slabs - first);
        }
    }
};

/* The first of a thread's two rows in its tile. The second is 8 below. */
INLINE int own_row() {
    return threadIdx.x / 32 * SY_SPLIT_PIECE_ROWS + threadIdx.x % 32 / 4;
}

/* In the tensor cores' layout, a thread has two neighbours in each row, for every 8 columns. */
template <int WIDTH> struct piece {
    static constexpr int GROUPS = WIDTH / 8;
    float sums[GROUPS][2][2] = {};
    /* For each row: its largest unit, and the sum of those of its slabs that have a tiny value. */
    float most_unit[2] = {}, tiny_units[2] = {};
    int64_t batch, top, left; /* the last two are the thread's own */
    int rows, columns;        /* that c has from there on */

    INLINE void note_slab(int half, float unit, bool has_tiny) {
        most_unit[half] = fmaxf(most_unit[half], unit);
        tiny_units[half] += has_tiny ? unit : 0;
    }

    /* Takes the sums out of the columns' units, and makes those that are too small to trust NaN. */
    INLINE void settle(const sy_split_job &job, const tile &own, const sy_column_note *notes) {
        batch = own.sheet;
        top = own.top + own_row();
        left = own.left + threadIdx.x % 4 * 2;
        rows = min(job.m - top, int64_t(SY_SPLIT_PIECE_ROWS));
        columns = min(job.n - left, int64_t(WIDTH));
        bool has_tiny = (rows > 0 && tiny_units[0] != 0) || (rows > 8 && tiny_units[1] != 0);
        EACH (i, WIDTH / 32)
            has_tiny |= notes[32 * i + threadIdx.x % 32].least_sum != 0 &&
                        own.left + 32 * i + threadIdx.x % 32 < job.n;
        if (__any_sync(~0U, has_tiny))
            distrust(notes + threadIdx.x % 4 * 2);
        EACH (j, GROUPS) {
            float4 pair = ((const float4 *)notes)[4 * j + threadIdx.x % 4];
            EACH (half, 2)
                sums[j][half][0] *= pair.x, sums[j][half][1] *= pair.z;
        }
    }

    INLINE void distrust(const sy_column_note *notes) {
        EACH (j, GROUPS)
            EACH (at, 4) {
                sy_column_note note = notes[8 * j + at % 2];
                float least = note.least_sum * most_unit[at / 2] +
                              SY_SPLIT_SUM_FOR_A_TINY * SY_SPLIT_DEPTH * tiny_units[at / 2];
                if (fabsf(sums[j][at / 2][at % 2]) < least && note.unit != 0)
                    sums[j][at / 2][at % 2] = NAN;
            }
    }

    /* Whether any of the thread's sums is not finite. */
    INLINE bool is_in_doubt() const {
        float probes[2][2] = {};
        EACH (j, GROUPS)
            if (8 * j < columns)
                EACH (at, 4)
                    probes[at / 2][at % 2] =
                        fmaf(sums[j][at / 2][at % 2], 0, probes[at / 2][at % 2]);
        return (rows > 0 && probes[0][0] + probes[0][1] != 0) ||
               (rows > 8 && probes[1][0] + probes[1][1] != 0);
    }

    INLINE void activate(const sy_split_job &job) {
        const char *bias = job.bias.data + batch * job.bias.batch + left * job.bias.column;
        EACH (j, GROUPS)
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
        int64_t sheet = job.rows_a_sheet.value ? divide(row, job.rows_a_sheet) : 0;
        return job.c.data + batch * job.c.batch + sheet * job.sheet +
               (row - sheet * job.rows_a_sheet.value) * job.c.row + left * job.c.column;
    }

    INLINE void store_row(const sy_split_job &job, int half) {
        char *c = row_at(job, top + 8 * half);
        const int64_t step = job.c.column;
        EACH (j, GROUPS) {
            EACH (i, 2)
                if (8 * j + i < columns)
                    *(float *)(c + i * step) = sums[j][half][i];
            c += 8 * step;
        }
    }

    INLINE void add_old_row(const sy_split_job &job, int half) {
        const char *c = row_at(job, top + 8 * half);
        EACH (j, GROUPS)
            EACH (i, 2)
                if (8 * j + i < columns)
                    sums[j][half][i] += job.beta * *(const float *)(c + (8 * j + i) * job.c.column);
    }

    /* Through the warp's tray in shared memory, so that an instruction stores 32 neighbours. */
    INLINE void store_dense_rows(const sy_split_job &job, float *trays) const {
        int lane = threadIdx.x % 32, down = lane / 4, along = lane % 4 * 2;
        auto tray = (float(*)[SY_SPLIT_TRAY_PITCH])trays + threadIdx.x / 32 * SY_SPLIT_PIECE_ROWS;
        int all_rows = __shfl_sync(~0U, rows, 0), all_columns = __shfl_sync(~0U, columns, 0);
        char *corner = job.c.data + batch * job.c.batch + (top - down) * job.c.row +
                       (left - along + lane) * sizeof(float);
        EACH (turn, WIDTH / 32) {
            __syncwarp();
            EACH (j, 4)
                EACH (half, 2)
                    *(float2 *)&tray[down + 8 * half][8 * j + along] = {
                        sums[4 * turn + j][half][0], sums[4 * turn + j][half][1]};
            __syncwarp();
            float column[SY_SPLIT_PIECE_ROWS];
            EACH (row, SY_SPLIT_PIECE_ROWS)
                column[row] = tray[row][lane];
            int stored = 32 * turn + lane < all_columns ? all_rows : 0;
            EACH (row, SY_SPLIT_PIECE_ROWS)
                if (row < stored)
                    ((float *)(corner + row * job.c.row))[32 * turn] = column[row];
        }
    }

    INLINE void store(const sy_split_job &job, float *trays) {
        if (job.bias.data || job.relu || job.alpha != 1)
            activate(job);
        EACH (half, 2)
            if (job.beta != 0 && 8 * half < rows)
                add_old_row(job, half);
        if (job.c.column == sizeof(float) && !job.rows_a_sheet.value)
            return store_dense_rows(job, trays);
        EACH (half, 2)
            if (8 * half < rows)
                store_row(job, half);
    }

    /* Each instruction stores whole lines of the cache. */
    INLINE void store_blocked(const sy_split_job &job) const {
        EACH (half, 2) {
            float2 *to =
                (float2 *)(job.c.data + batch * job.c.batch + (top / 8 + half) * job.sheet) +
                left / 8 * 32 + threadIdx.x % 32;
            int groups = 8 * half < rows ? (columns + 7) / 8 : 0;
            EACH (j, GROUPS)
                if (j < groups)
                    to[32 * j] = {sums[j][half][0], sums[j][half][1]};
        }
    }

    /* Notes whether the warp's piece is in doubt, and if not, stores it. */
    INLINE void store_or_doubt(const sy_split_job &job, float *trays) {
        bool is_doubted = __any_sync(~0U, is_in_doubt());
        if (threadIdx.x % 32 == 0 && rows > 0)
            job.doubts[sy_split_doubt_at(&job, batch, top, left)] = is_doubted;
        if (!is_doubted)
            store(job, trays);
    }
};
