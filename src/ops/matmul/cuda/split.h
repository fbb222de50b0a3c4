/* What the host and the kernels of split.cu agree on. */
#ifndef SY_OPS_MATMUL_CUDA_SPLIT_H
#define SY_OPS_MATMUL_CUDA_SPLIT_H

#define SY_SPLIT_THREADS 128
#define SY_SPLIT_DEPTH 16
#define SY_SPLIT_STAGES 4

/* A block's rows and columns, a warp's rows, and the speed beside the others. A warp has 32
 * columns. */
#define SY_SPLIT_TILINGS(X)                                                                        \
    X(128, 64, 64, 1.0) X(64, 128, 64, 1.0) X(64, 64, 32, 0.97) X(128, 32, 32, 0.8)

/* The padding keeps the vectors that a quarter of a warp reads in different banks. */
#define SY_SPLIT_STAGE_FLOATS(rows, columns) (SY_SPLIT_DEPTH * ((rows) + 8 + (columns) + 4))

#endif
