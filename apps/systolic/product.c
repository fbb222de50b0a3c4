/* A layer's three matrices, with values. */
#include "systolic/simulate.h"

#include "base/common.h"
#include "base/process.h"
#include "base/status.h"

#include <stdlib.h>

/* The input has room for the windows that reach past it. Its channels are its densest axis. */
static double room_along(const systolic_layer *layer, int axis) {
    return (double)(layer->outputs[axis] - 1) * (double)layer->shape.stride[axis] +
           (double)layer->shape.window[axis];
}

static double elements_of(const systolic_layer *layer, int operand) {
    return operand == IFMAP ? (double)layer->shape.images * room_along(layer, 0) *
                                  room_along(layer, 1) * (double)layer->shape.channels
                            : (double)layer->n * (double)(operand == FILTER ? layer->k : layer->m);
}

double systolic_product_bytes(const systolic_layer *layer) {
    double words = 3 * ((double)layer->m + (double)layer->n + (double)layer->k);
    for (int i = 0; i < OPERANDS; i++)
        words += elements_of(layer, i);
    return words * sizeof(double);
}

/* Fills the next table with the offsets of three nested loops. */
static const int64_t *add_offsets(int64_t **next, const int64_t counts[3],
                                  const int64_t strides[3]) {
    const int64_t *table = *next;
    for (int64_t i = 0; i < counts[0]; i++)
        for (int64_t j = 0; j < counts[1]; j++)
            for (int64_t k = 0; k < counts[2]; k++)
                *(*next)++ = i * strides[0] + j * strides[1] + k * strides[2];
    return table;
}

static const int64_t *add_steps(int64_t **next, int64_t count, int64_t stride) {
    return add_offsets(next, (int64_t[]){1, 1, count}, (int64_t[]){0, 0, stride});
}

sy_status systolic_product_create(const systolic_layer *layer, systolic_product *product) {
    *product = (systolic_product){*layer};
    systolic_matrix *matrices = product->matrices;
    double bytes = systolic_product_bytes(layer);
    if (bytes > (double)sy_process_quota().bytes)
        return sy_fail(SY_NO_MEMORY, "the matrices need %.1f GiB, which is more than there is",
                       bytes / (1 << 30));
    for (int i = 0; i < OPERANDS; i++)
        if (!(matrices[i].data = calloc((size_t)elements_of(layer, i), sizeof(double))))
            return sy_fail_memory();
    int64_t *next = calloc((size_t)(2 * (layer->m + layer->k) + layer->n), sizeof *next);
    if (!(product->offsets = next))
        return sy_fail_memory();

    const systolic_shape *shape = &layer->shape;
    int64_t row = (int64_t)room_along(layer, 1) * shape->channels;
    matrices[IFMAP].rows =
        add_offsets(&next, (int64_t[]){shape->images, layer->outputs[0], layer->outputs[1]},
                    (int64_t[]){(int64_t)room_along(layer, 0) * row,
                                layer->outputs[0] > 1 ? shape->stride[0] * row : 0,
                                layer->outputs[1] > 1 ? shape->stride[1] * shape->channels : 0});
    matrices[IFMAP].columns =
        add_offsets(&next, (int64_t[]){shape->window[0], shape->window[1], shape->channels},
                    (int64_t[]){row, shape->channels, 1});
    matrices[FILTER].rows = add_steps(&next, layer->k, layer->n);
    matrices[OFMAP].rows = add_steps(&next, layer->m, layer->n);
    matrices[FILTER].columns = matrices[OFMAP].columns = add_steps(&next, layer->n, 1);
    return SY_OK;
}

void systolic_product_free(systolic_product *product) {
    for (int i = 0; i < OPERANDS; i++)
        free(product->matrices[i].data);
    free(product->offsets);
}

/* Knuth's 64-bit congruential generator, whose high bits are the good ones. */
static uint64_t next_random(uint64_t *state) {
    return (*state = *state * 6364136223846793005U + 1442695040888963407U) >> 32;
}

void systolic_product_randomise(const systolic_product *product, uint64_t seed) {
    for (int i = IFMAP; i <= FILTER; i++)
        for (int64_t at = 0, count = (int64_t)elements_of(&product->layer, i); at < count; at++)
            product->matrices[i].data[at] = (int8_t)next_random(&seed);
}

/* Modulo 2^64. */
static uint64_t row_times(const systolic_matrix *matrix, int64_t row, const uint64_t *vector,
                          int64_t count) {
    const double *first = matrix->data + matrix->rows[row];
    uint64_t sum = 0;
    for (int64_t j = 0; j < count; j++)
        sum += (uint64_t)(int64_t)first[matrix->columns[j]] * vector[j];
    return sum;
}

sy_status systolic_product_verify(const systolic_product *product) {
    const systolic_layer *layer = &product->layer;
    const systolic_matrix *matrices = product->matrices;
    uint64_t *x = calloc((size_t)(layer->n + layer->k), sizeof *x), state = 1;
    if (!x)
        return sy_fail_memory();
    uint64_t *filtered = x + layer->n;
    for (int64_t j = 0; j < layer->n; j++)
        x[j] = next_random(&state) | 1;
    for (int64_t i = 0; i < layer->k; i++)
        filtered[i] = row_times(&matrices[FILTER], i, x, layer->n);
    int64_t row = 0;
    while (row < layer->m && row_times(&matrices[IFMAP], row, filtered, layer->k) ==
                                 row_times(&matrices[OFMAP], row, x, layer->n))
        row++;
    free(x);
    return row == layer->m
               ? SY_OK
               : sy_fail(SY_TASK_FAILED, "row %" PRId64 " of the simulated product is wrong", row);
}
