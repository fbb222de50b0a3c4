/* What sy_matmul's implementations share. */
#ifndef SY_OPS_MATMUL_MATMUL_H
#define SY_OPS_MATMUL_MATMUL_H

#include "graph/operation.h"
#include "ops/matmul/product.h"

typedef enum sy_matmul_algorithm {
    SY_MATMUL_AUTO,
    SY_MATMUL_DIRECT,
    SY_MATMUL_LIMBS,
    SY_MATMUL_SPLIT,
    SY_MATMUL_WIDE,
    SY_MATMUL_CUBLAS, /* it runs the rest too */
    SY_MATMUL_CUBLAS_PANELS,
    SY_MATMUL_TF32,
    SY_MATMUL_ALGORITHMS
} sy_matmul_algorithm;

extern const char *const sy_matmul_algorithm_names[SY_MATMUL_ALGORITHMS];

/* How a split product is done, which its panels must all keep to. */
typedef struct sy_split_choice {
    bool is_turned; /* whether it is of the transposes */
    bool is_fused;  /* whether the product splits its rows itself */
    unsigned width, parts;
} sy_split_choice;

/* The operation's arguments, and those of its steps. */
typedef struct sy_matmul_arguments {
    sy_number alpha, beta;
    sy_matmul_algorithm algorithm;
    int64_t staged_bytes; /* of the scratch that it may have, what a dense copy of c has taken */
    bool only_scales;     /* whether alpha or k is 0, so that a and b are not read */
    sy_split_choice split;
    unsigned wide_parts; /* of k, which its panels too keep to */
} sy_matmul_arguments;

/* a and b are NULL where c is only scaled. */
typedef struct sy_operands {
    const sy_array *a, *b, *c;
    sy_matmul_arguments arguments;
} sy_operands;

SY_INLINE sy_operands sy_operands_of(const sy_access *accesses, const void *arguments) {
    const sy_matmul_arguments *given = arguments;
    if (given->only_scales)
        return (sy_operands){NULL, NULL, accesses[0].array, *given};
    return (sy_operands){accesses[0].array, accesses[1].array, accesses[2].array, *given};
}

/* For a space that is only being planned for: the product's pointers are then NULL. */
#define SY_NO_SPACE (-1)

/* The stride of an axis with one index is free, and is made that of a dense one. */
SY_INLINE sy_matrix sy_matrix_of(const sy_array *array, int size, int space) {
    const sy_view *view = &array->view;
    int last = view->rank - 1;
    return (sy_matrix){space == SY_NO_SPACE ? NULL
                                            : array->storage->copies[space].data + array->offset,
                       last == 2 && view->shape[0] > 1 ? view->strides[0] * size : 0,
                       view->shape[last - 1] > 1 ? view->strides[last - 1] * size : size,
                       view->shape[last] > 1 ? view->strides[last] * size : size};
}

SY_INLINE void sy_product_of(const sy_operands *operands, int space, sy_product *product) {
    const sy_view *c = &operands->c->view;
    int size = c->type == SY_I32 || c->type == SY_F32 ? 4 : 8;
    product->type = c->type;
    product->size = size;
    product->batch = c->rank == 3 ? c->shape[0] : 1;
    product->m = c->shape[c->rank - 2];
    product->n = c->shape[c->rank - 1];
    product->k = operands->a ? operands->a->view.shape[operands->a->view.rank - 1] : 0;
    product->a = operands->a ? sy_matrix_of(operands->a, size, space) : (sy_matrix){0};
    product->b = operands->b ? sy_matrix_of(operands->b, size, space) : (sy_matrix){0};
    product->c = sy_matrix_of(operands->c, size, space);
    product->alpha = operands->arguments.alpha;
    product->beta = operands->arguments.beta;
}

static inline sy_mode sy_output_mode(const sy_operands *operands) {
    return operands->arguments.beta.u64 ? SY_UPDATES : SY_OVERWRITES;
}

/* Adds a step whose first accesses are a, b and c, or c alone; and reads them back from it. */
sy_step *sy_matmul_step(sy_plan *plan, const char *name,
                        sy_status (*run)(const sy_step *, sy_device *, void *),
                        const sy_operands *operands);
sy_product sy_matmul_step_product(const sy_step *step);

/* Plans a product for a kernel that cannot take every layout: operands that it does not accept go
 * through dense temporaries. */
sy_status sy_matmul_stage(const sy_operands *operands, sy_plan *plan,
                          bool (*accepts)(const sy_matrix *matrix, int64_t rows, int64_t columns,
                                          int size),
                          bool inputs_too, sy_status (*plan_dense)(const sy_operands *, sy_plan *));

int64_t sy_product_bytes(const sy_product *product);
double sy_product_operations(const sy_product *product);

/* A plain f32 product on a GPU, as a part of another operation. alpha is 1 and beta 0. Each matrix
 * begins a storage, and has a dense axis that is padded to fours; a's is its columns. */
typedef struct sy_engine_job {
    sy_product product;
    char *workspace;
} sy_engine_job;

#define SY_ENGINE_WORKSPACE_BYTES (128 * SY_KIB)

/* A plan prepares, and a step runs. */
sy_status sy_matmul_engine_prepare(sy_device *device, const sy_engine_job *job);
sy_status sy_matmul_engine_run(sy_device *device, void *stream, const sy_engine_job *job);

typedef struct sy_matmul_implementation {
    sy_status (*plan)(const sy_operands *operands, sy_plan *plan);
    sy_estimate (*estimate)(const sy_operands *operands, const sy_device *device);
    sy_status (*warm)(sy_device *device); /* needed where estimate gives a setup time */
    sy_status (*prepare_engine)(sy_device *device, const sy_engine_job *job);
    sy_status (*run_engine)(sy_device *device, void *stream, const sy_engine_job *job);
} sy_matmul_implementation;

extern const sy_matmul_implementation sy_matmul_cpu, sy_matmul_cuda, sy_matmul_opencl;

/* Whether the host does a product at once, on one thread and with no scratch. Past so many
 * multiplications or elements, limbs or a second thread are faster. */
SY_INLINE bool sy_matmul_is_brief(const sy_operands *operands) {
    const sy_view *c = &operands->c->view;
    if (c->rank != 2 || operands->arguments.algorithm > SY_MATMUL_DIRECT)
        return false;
    int64_t m = c->shape[0], n = c->shape[1], k = operands->a ? operands->a->view.shape[1] : 0;
    return (m | n | k) < 1 << 14 && m > 0 && n > 0 && (m + n) * k + m * n <= 20000 &&
           m * n * k <= (c->type == SY_F32 ? 1 << 18 : 1 << 17) &&
           (c->strides[1] == 1 || c->strides[0] == 1);
}

void sy_matmul_cpu_briefly(const sy_operands *operands);

#endif
