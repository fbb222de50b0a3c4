/* The registers of a grid of processing elements, and one tick of its clock. */
#ifndef SYSTOLIC_CLOCK_H
#define SYSTOLIC_CLOCK_H

#include <stdint.h>

#define SYSTOLIC_LANES 8 /* the pitch is a multiple of this, and leaves as many before each row */

/* Element (r, c) has the registers at r * pitch + c. Column -1 and row -1 are the latches through
 * which operands enter. */
typedef struct systolic_registers {
    double *side, *top, *sum;
    int64_t pitch, columns;
} systolic_registers;

/* Each element of the rows from first to end - 1 takes its left neighbour's side operand. It also
 * takes the top operand from above and adds their product to its own sum; or it keeps its top
 * operand, and adds the product to the sum from above. */
typedef struct systolic_clock {
    void (*with_sums_held)(const systolic_registers *grid, int64_t first, int64_t end);
    void (*with_sums_moving)(const systolic_registers *grid, int64_t first, int64_t end);
} systolic_clock;

#endif
