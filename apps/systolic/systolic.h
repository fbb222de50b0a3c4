/* A systolic array, the layers that it runs, and what they cost. docs/systolic.md has the model. */
#ifndef SYSTOLIC_SYSTOLIC_H
#define SYSTOLIC_SYSTOLIC_H

#include <systole/runtime.h>

#define SYSTOLIC_MOST_SIDE 65536

typedef enum systolic_dataflow {
    OUTPUT_STATIONARY,
    WEIGHT_STATIONARY,
    INPUT_STATIONARY,
    DATAFLOWS
} systolic_dataflow;

extern const char *const systolic_dataflow_names[DATAFLOWS]; /* "os", "ws" and "is" */

/* Takes those names in either case. */
bool systolic_find_dataflow(const char *name, systolic_dataflow *dataflow);

/* The M x K, K x N and M x N matrices of a product. */
enum {
    IFMAP,
    FILTER,
    OFMAP,
    OPERANDS
};

typedef struct systolic_design {
    int64_t rows, columns;
    systolic_dataflow dataflow;
    int64_t sram_words[OPERANDS];
    int64_t bandwidth; /* words a cycle between each SRAM and the DRAM; 0 for as many as needed */
} systolic_design;

/* A convolution with no padding. The pairs are for rows and columns. */
typedef struct systolic_shape {
    int64_t images, side[2], window[2], stride[2], channels, filters;
} systolic_shape;

typedef struct systolic_layer {
    char *name;
    systolic_shape shape;
    int64_t outputs[2], m, n, k, macs;
    int64_t inputs, band; /* the distinct inputs that it uses, and those of one row of windows */
} systolic_layer;

/* layer.c. A shape's numbers must be positive. The name is left NULL. */
systolic_shape systolic_product_shape(int64_t m, int64_t n, int64_t k);
sy_status systolic_layer_make(const systolic_shape *shape, systolic_layer *layer);

/* How a product lies on an array. One operand enters from the side, and one from the top. */
typedef struct systolic_mapping {
    int side, top;
    int64_t rows, columns, time; /* what is spread along each, before folding */
    int64_t row_folds, column_folds;
    int64_t
        loading; /* the cycles at the start of a fold in which the top operand moves into place */
} systolic_mapping;

systolic_mapping systolic_map(const systolic_design *design, int64_t m, int64_t n, int64_t k);

/* Words, and the first and the last cycle in which they move. */
typedef struct systolic_accesses {
    int64_t count, first, last;
} systolic_accesses;

/* What the array does when it never waits. The model and the simulator both give this. */
typedef struct systolic_activity {
    int64_t folds, cycles, macs;
    systolic_accesses sram[OPERANDS];
} systolic_activity;

typedef struct systolic_cost {
    systolic_activity array;
    int64_t dram[OPERANDS], read_back; /* words; the second are partial sums that were spilt */
    int64_t dram_words;                /* all of those */
    int64_t stalls, cycles;            /* the second include the first */
    int64_t busy[OPERANDS];            /* the cycles over which each SRAM's transfers are spread */
    int64_t cold_cycles;      /* with nothing fetched beforehand, and nothing left to write */
    int64_t needed_bandwidth; /* the least at which it does not stall */
} systolic_cost;

/* model.c. These return false if a count passes 2^63. The second completes a cost whose array has
 * been filled in. */
bool systolic_predict(const systolic_design *design, const systolic_layer *layer,
                      systolic_activity *activity);
bool systolic_add_memory(const systolic_design *design, const systolic_layer *layer,
                         systolic_cost *cost);

/* Percentages: of all elements' cycles, those that multiply; and of the elements in each fold,
 * those that are used. */
double systolic_utilisation(const systolic_design *design, int64_t macs, int64_t cycles);
double systolic_mapping_efficiency(const systolic_design *design, const systolic_layer *layer);

#endif
