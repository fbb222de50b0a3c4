/* A tick, compiled once for each instruction tier. It goes against the flow, from the bottom right,
 * so each register is read before it is overwritten. It runs against the vector stores. */
#include "systolic/clock.h"

#include "base/vector.h"

#define AT(address) (*(f64s *)(address))

SY_INLINE void tick(systolic_registers grid, int64_t first, int64_t end, bool sums_move) {
    const int64_t lanes = VECTOR_BYTES / sizeof(double), last = (grid.columns - 1) & -lanes;
    for (int64_t row = (end - 1) * grid.pitch; row >= first * grid.pitch; row -= grid.pitch)
        for (int64_t at = row + last; at >= row; at -= lanes) {
            f64s side = AT(grid.side + at) = AT(grid.side + at - 1);
            if (sums_move) {
                AT(grid.sum + at) = AT(grid.sum + at - grid.pitch) + side * AT(grid.top + at);
            } else {
                f64s top = AT(grid.top + at) = AT(grid.top + at - grid.pitch);
                AT(grid.sum + at) += side * top;
            }
        }
}

static void with_sums_held(const systolic_registers *grid, int64_t first, int64_t end) {
    tick(*grid, first, end, false);
}

static void with_sums_moving(const systolic_registers *grid, int64_t first, int64_t end) {
    tick(*grid, first, end, true);
}

const systolic_clock TIER_KERNELS = {with_sums_held, with_sums_moving};
