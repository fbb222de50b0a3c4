/* What the host and a kernel's frame both know. This is compiled as C, and its text on devices. */
#ifndef SY_OPS_KERNEL_TEXT_SHARED_H
#define SY_OPS_KERNEL_TEXT_SHARED_H

/* A range's loops fold into three: x is the innermost, y the one around it, and z counts the planes
 * that the rest make. Rank 2 has no y, and rank 1 is taken as rows of this length. */
#define SY_ROW 256

/* The planes that a thread has in flight at once. */
#define SY_UNROLLED 4

/* A quotient below 2^31 by a multiplication. See Granlund and Montgomery, "Division by Invariant
 * Integers using Multiplication", 1994. */
typedef struct sy_divisor {
    uint32_t value, factor;
} sy_divisor;

/* How a range is dealt out. A group takes a tile, whose sides along x and y are powers of two, and
 * each of its threads takes some consecutive planes. Tiles are numbered along x first. */
typedef struct sy_partition {
    int64_t planes, each;
    uint32_t groups, threads;
    sy_divisor tiles[2]; /* along x and y */
    uint8_t shifts[2];   /* the divisors' */
    uint8_t bits[2];
    uint8_t only_finishes; /* for a launch that combines an earlier one's partial results */
    uint8_t zero, unused[2];
} sy_partition;

typedef struct sy_workspace {
    sy_stray stray;
    uint32_t finished_groups; /* 0 between launches */
    int64_t partials[1];      /* for each reduction, each group's */
} sy_workspace;

#endif
