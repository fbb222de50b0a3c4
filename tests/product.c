/* Products in any layout, checked against the plain loop. */
#include "product.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

void *element_of(const operand *x, int64_t batch, int64_t row, int64_t column) {
    const int64_t *strides = x->view.strides;
    return (char *)x->view.data + (batch * strides[0] + row * strides[1] + column * strides[2]) *
                                      (int64_t)sy_type_size(x->view.type);
}

void set_real(const operand *x, int64_t row, int64_t column, double value) {
    void *at = element_of(x, 0, row, column);
    if (x->view.type == SY_F32)
        *(float *)at = (float)value;
    else
        *(double *)at = value;
}

static void randomise(const operand *x, int bits) {
    size_t size = sy_type_size(x->view.type);
    for (size_t at = 0; at < x->bytes; at += size) {
        uint64_t value = random_bits();
        if (bits)
            value = bits > 0 ? (uint64_t)((int64_t)value >> (64 - bits)) : value >> (64 + bits);
        if (x->view.type == SY_F32)
            *(float *)(x->buffer + at) = (float)(int64_t)value * 0x1p-63F;
        else if (x->view.type == SY_F64)
            *(double *)(x->buffer + at) = (double)(int64_t)value * 0x1p-63;
        else
            memcpy(x->buffer + at, &value, size);
    }
}

static operand make_operand(const product *p, int which, int64_t rows, int64_t columns) {
    layout kind = p->layouts[which];
    int64_t batch = which < 2 && p->is_shared[which] ? 0 : p->batch,
            size = (int64_t)sy_type_size(p->type);
    bool by_rows = kind != COLUMN_MAJOR && kind != PADDED_COLUMNS;
    int64_t inner = kind == SPACED ? 2 : 1, gap = kind >= PADDED_ROWS ? 3 : 0;
    int64_t outer = (by_rows ? columns : rows) * inner + gap,
            plane = outer * (by_rows ? rows : columns) + gap;

    operand x = {.bytes = (size_t)((batch ? batch : 1) * plane * size)};
    x.buffer = memory(x.bytes);
    x.view = (sy_view){x.buffer,
                       p->type,
                       3,
                       {batch, rows, columns},
                       {batch ? plane : 0, by_rows ? outer : inner, by_rows ? inner : outer},
                       {0}};
    if (kind == REVERSED && rows > 0 && columns > 0) {
        x.view.data = element_of(&x, 0, rows - 1, columns - 1);
        x.view.strides[1] *= -1;
        x.view.strides[2] *= -1;
    }
    randomise(&x, which < 2 && (p->type == SY_I32 || p->type == SY_I64) ? p->bits[which] : 0);
    x.array = keep(sy_array_wrap_with(
        runtime,
        &(sy_array_desc){p->type, batch ? SY_SHAPE(batch, rows, columns) : SY_SHAPE(rows, columns),
                         x.view.strides + !batch, .data = x.view.data, .pinned = p->is_pinned}));
    return x;
}

void product_make(product *p) {
    p->a = make_operand(p, 0, p->m, p->k);
    p->b = make_operand(p, 1, p->k, p->n);
    p->c = make_operand(p, 2, p->m, p->n);
}

static long double real_at(sy_type type, const void *at) {
    return type == SY_F32 ? *(const float *)at : *(const double *)at;
}

static uint64_t integer_at(sy_type type, const void *at) {
    return type == SY_I32 ? *(const uint32_t *)at : *(const uint64_t *)at;
}

static long double real_of(sy_scalar scalar, int otherwise) {
    return scalar.type == SY_F64 ? scalar.real
                                 : (long double)(scalar.type ? scalar.integer : otherwise);
}

/* The standard bound for a sum of k products in any order, with three more roundings for the
 * scaling. Split operands are off by as much as 16 terms would be. */
static bool is_right_real(const product *p, int64_t batch, int64_t i, int64_t j, const void *old) {
    long double alpha = real_of(p->options.alpha, 1), beta = real_of(p->options.beta, 0), sum = 0,
                size = 0;
    for (int64_t k = 0; k < p->k && alpha != 0; k++) {
        long double term = real_at(p->type, element_of(&p->a, batch, i, k)) *
                           real_at(p->type, element_of(&p->b, batch, k, j));
        sum += alpha * term;
        size += fabsl(alpha * term);
    }
    long double kept = beta != 0 ? beta * real_at(p->type, old) : 0, expected = sum + kept;
    long double found = real_at(p->type, element_of(&p->c, batch, i, j));
    if (!isfinite(expected))
        return isnan(expected) ? isnan(found) : found == expected;
    long double unit = (p->type == SY_F32 ? FLT_EPSILON : DBL_EPSILON) / 2;
    bool is_split = p->options.algorithm && strcmp(p->options.algorithm, "split") == 0;
    int64_t terms = is_split && p->k < 16 ? 16 : p->k;
    return fabsl(found - expected) <= (long double)(terms + 3) * unit * (size + fabsl(kept));
}

static bool is_right_integer(const product *p, int64_t batch, int64_t i, int64_t j,
                             const void *old) {
    const char *a = element_of(&p->a, batch, i, 0), *b = element_of(&p->b, batch, 0, j);
    int64_t size = (int64_t)sy_type_size(p->type);
    uint64_t sum = 0;
    for (int64_t k = 0; k < p->k; k++)
        sum += integer_at(p->type, a + k * p->a.view.strides[2] * size) *
               integer_at(p->type, b + k * p->b.view.strides[1] * size);
    sum = sum * (p->options.alpha.type ? (uint64_t)p->options.alpha.integer : 1) +
          integer_at(p->type, old) * (uint64_t)p->options.beta.integer;
    return memcmp(&sum, element_of(&p->c, batch, i, j), (size_t)size) == 0;
}

static void run(product *p) {
    sy_graph *graph = p->is_recorded ? new_graph("product") : NULL;
    OK(sy_matmul(graph ? sy_graph_queue(graph, NULL) : queue, p->a.array, p->b.array, p->c.array,
                 &p->options));
    OK(graph ? sy_graph_run(graph) : sy_queue_wait(queue));
}

void product_check(product *p) {
    char *before = memcpy(memory(p->c.bytes), p->c.buffer, p->c.bytes);
    run(p);
    int64_t count = (p->batch ? p->batch : 1) * p->m * p->n;
    int every = 1 + (int)(count * p->k / (is_slow() ? 500000 : 4000000));
    for (int64_t at = 0; at < count; at++) {
        int64_t batch = at / (p->m * p->n), i = at / p->n % p->m, j = at % p->n;
        char *found = element_of(&p->c, batch, i, j), *old = before + (found - p->c.buffer);
        bool is_corner = (i == 0 || i == p->m - 1) && (j == 0 || j == p->n - 1);
        if (every == 1 || is_corner || one_in(every))
            REQUIRE((p->type >= SY_F32 ? is_right_real : is_right_integer)(p, batch, i, j, old),
                    "c[%" PRId64 "][%" PRId64 "][%" PRId64 "] is wrong: %s, m %" PRId64
                    ", n %" PRId64 ", k %" PRId64 ", layouts %d %d %d, bits %d %d, %s",
                    batch, i, j, sy_type_name(p->type), p->m, p->n, p->k, p->layouts[0],
                    p->layouts[1], p->layouts[2], p->bits[0], p->bits[1],
                    p->is_recorded ? "recorded" : sy_queue_algorithm(queue));
        memcpy(old, found, sy_type_size(p->type));
    }
    REQUIRE(memcmp(before, p->c.buffer, p->c.bytes) == 0, "bytes outside c were written");
}

void product_try(product p) {
    product_make(&p);
    product_check(&p);
    clean_up();
}
