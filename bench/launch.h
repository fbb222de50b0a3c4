/* The parts of the launch benchmark. */
#ifndef BENCH_LAUNCH_H
#define BENCH_LAUNCH_H

#include "harness.h"
#include "peers/loops.h"

typedef struct target {
    sy_runtime *runtime;
    sy_device_info info;
    const loop_peer *peer; /* or NULL */
} target;

/* launch_loops.c */
void compare_loops(const target *on);
void compare_solves(const target *on);

/* launch_clblast.c, after opencl_begin. */
void compare_products(const target *on);

#endif
