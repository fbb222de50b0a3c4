/* Products in any layout, checked against the plain loop. */
#ifndef TESTS_PRODUCT_H
#define TESTS_PRODUCT_H

#include "support.h"

typedef enum layout {
    ROW_MAJOR,
    COLUMN_MAJOR,
    PADDED_ROWS,
    PADDED_COLUMNS,
    SPACED,   /* no stride is 1 */
    REVERSED, /* both are negative */
    LAYOUTS
} layout;

/* A batch of matrices in a buffer whose other bytes must not change. */
typedef struct operand {
    char *buffer;
    size_t bytes;
    sy_view view; /* of rank 3, even if the array has rank 2 */
    sy_array *array;
} operand;

typedef struct product {
    sy_type type;
    int64_t m, n, k;
    int64_t batch;     /* 0 for plain matrices */
    bool is_shared[2]; /* whether a, or b, serves the whole batch */
    layout layouts[3];
    int bits[2]; /* of a's and b's integers; 0 for all, and negative for unsigned */
    sy_matmul_options options;
    bool is_recorded; /* whether it goes through a graph */
    bool is_pinned;
    operand a, b, c;
} product;

/* Makes the operands, with random values. */
void product_make(product *p);

/* Runs it, and compares c and all the bytes around it with what the plain loop gives. A large
 * product is compared on a sample of its elements. */
void product_check(product *p);

/* Both, followed by clean_up. */
void product_try(product p);

void *element_of(const operand *x, int64_t batch, int64_t row, int64_t column);
void set_real(const operand *x, int64_t row, int64_t column, double value);

#endif
