/* The register-level simulators. */
#ifndef SYSTOLIC_SIMULATE_H
#define SYSTOLIC_SIMULATE_H

#include "systolic/film.h"
#include "systolic/systolic.h"

/* Element (i, j) is data[rows[i] + columns[j]], so overlapping windows need no copies. */
typedef struct systolic_matrix {
    double *data;
    const int64_t *rows, *columns;
} systolic_matrix;

typedef struct systolic_product {
    systolic_layer layer;
    systolic_matrix matrices[OPERANDS];
    int64_t *offsets;
} systolic_product;

/* product.c. The matrices start as zeros. Those of a plain product are dense, by rows. */
sy_status systolic_product_create(const systolic_layer *layer, systolic_product *product);
void systolic_product_free(systolic_product *product);
double systolic_product_bytes(const systolic_layer *layer);

/* Fills the operands with small integers; and checks the result for such, by Freivalds's method. */
void systolic_product_randomise(const systolic_product *product, uint64_t seed);
sy_status systolic_product_verify(const systolic_product *product);

/* grid.c: refuses what would take hours, from the work of one product or more. */
double systolic_element_cycles(const systolic_design *design, const systolic_layer *layer);
sy_status systolic_check_work(const systolic_design *design, double element_cycles);

/* Adds the product to its third matrix, clock by clock. film may be NULL. */
sy_status systolic_multiply(sy_runtime *runtime, const systolic_design *design,
                            const systolic_product *product, systolic_film *film,
                            systolic_activity *activity);

typedef struct systolic_sorting {
    int64_t cycles, phases, swaps; /* the phases end with the last swap */
} systolic_sorting;

/* line.c: a linear array's odd-even transposition sort, with NaN last. film may be NULL. */
sy_status systolic_sort(double *keys, int64_t count, systolic_film *film, systolic_sorting *counts);

#endif
