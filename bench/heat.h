/* The part of the heat benchmark that runs the programs. */
#ifndef BENCH_HEAT_H
#define BENCH_HEAT_H

#include "harness.h"

/* heat3d with its default slices, beside the same without them. */
void compare_slices(const sy_device_info *on);

/* heat3d_mpi beside heat3d, on the same cores. */
void compare_ranks(int threads);

#endif
