/* Choosing a kernel for a product that would leave the outer product's lanes empty, or whose b that
 * would have to turn. The costs are rough cycles. */
#include "ops/matmul/cpu/driver.h"

#include <math.h>

enum {
    MOST_DOT_COLUMNS = 32,
    FIRST_LEVEL_BYTES = 24 << 10 /* of b, that stay in that cache */
};

static double vectors_for(int64_t count, int lanes) {
    return (double)((count + lanes - 1) >> __builtin_ctz((unsigned)lanes));
}

/* Of turning b, by squares of 16 bytes where it is wide enough for those. */
static double packing_cost(const sy_product *p) {
    return 30 +
           (double)p->k * (double)p->n * (sy_min(p->k, p->n) * p->size < 32 ? 1.2 : 0.1 * p->size);
}

/* A tile of few sums waits for each multiply-add in turn. */
static double outer_cost(const sy_product *p, int lanes) {
    double m = (double)p->m, k = (double)p->k, vectors = vectors_for(p->n, lanes);
    double busy = m * vectors * (p->n <= lanes ? 0.6 : 0.5),
           waiting = 4 * vectors_for(p->n, 4 * lanes);
    return k * (busy > waiting ? busy : waiting) + 3 * m * vectors +
           (p->b.column == p->size ? 0 : packing_cost(p)) +
           (p->c.column == p->size ? 0 : 1.2 * m * (double)p->n * (1 + k / 128));
}

static double dot_cost(const sy_product *p, int lanes) {
    if (p->a.column != p->size || p->n > MOST_DOT_COLUMNS)
        return INFINITY;
    double step = p->n == 1 || p->n * p->k * p->size > FIRST_LEVEL_BYTES ? 1 : 0.7;
    return (double)sy_round_up(p->m, 4) * (double)p->n * (step * vectors_for(p->k, lanes) + 3) +
           (p->b.row == p->size ? 0 : packing_cost(p));
}

const sy_microkernel *sy_kernel_for_odd_shape(sy_product *p, const sy_microkernels *kernels) {
    int lanes = kernels->outer[p->type]->lanes;
    sy_product turned = *p;
    sy_product_transpose(&turned);
    double outer[] = {outer_cost(p, lanes),
                      turned.b.column == p->size ? outer_cost(&turned, lanes) : INFINITY};
    double dot[] = {dot_cost(p, lanes), dot_cost(&turned, lanes)};
    bool takes_dot =
        (dot[0] < dot[1] ? dot[0] : dot[1]) < (outer[0] < outer[1] ? outer[0] : outer[1]);
    if (takes_dot ? dot[1] < dot[0] : outer[1] < outer[0])
        *p = turned;
    return (takes_dot                ? kernels->dot
            : p->c.column == p->size ? kernels->outer
                                     : kernels->turning)[p->type];
}
