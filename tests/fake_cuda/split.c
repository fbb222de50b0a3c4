/* The split product's kernels. A line holds its 32 floats as they are, in place of their halves. */
#include "fake.h"

#include "base/common.h"
#include "ops/matmul/cuda/split.h"

static float *at(const sy_matrix *matrix, int64_t batch, int64_t row, int64_t column) {
    return (float *)(matrix->data + batch * matrix->batch + row * matrix->row +
                     column * matrix->column);
}

static float *held(const sy_halves *form, int64_t batch, int64_t line, int64_t k) {
    return (float *)sy_halves_line(form, form->batch > 1 ? batch : 0, k / SY_SPLIT_DEPTH, line) +
           k % SY_SPLIT_DEPTH;
}

static void pack(const sy_split_packing *job, const void *end_of_notes) {
    const sy_halves *form = &job->to;
    if (!fake_is_reachable((const char *)end_of_notes - 1))
        fake_fault();
    for (int64_t batch = 0; batch < form->batch; batch++)
        for (int64_t line = 0; line < form->lines; line++)
            for (int64_t k = 0; k < form->slabs * SY_SPLIT_DEPTH; k++)
                *held(form, batch, line, k) =
                    line < job->lines && k < job->depth ? *at(&job->from, batch, line, k) : 0;
}

void fake_split_rows(const void *arguments, unsigned blocks) {
    (void)blocks;
    const sy_split_packing *job = arguments;
    pack(job, sy_row_notes(&job->to, job->to.batch, 0));
}

void fake_split_columns(const void *arguments, unsigned blocks) {
    (void)blocks;
    const sy_split_packing *job = arguments;
    pack(job, sy_column_surveys(&job->to, 0, job->surveys));
}

/* It doubts every third piece. a is given if it has no form. */
static void multiply(const sy_split_job *job, const sy_product *given) {
    int64_t depth = given ? given->k : job->a.slabs * SY_SPLIT_DEPTH;
    int64_t each = sy_split_slabs_a_part(job) * SY_SPLIT_DEPTH;
    for (int64_t index = 0; index < job->batch * job->parts * job->m * job->n; index++) {
        int64_t sheet = index / (job->m * job->n), i = index / job->n % job->m, j = index % job->n;
        int64_t first = sheet % job->parts * each, piece = sy_split_doubt_at(job, sheet, i, j);
        if ((job->doubts[piece] = piece % 3 == 2))
            continue;
        float sum = 0, *c = at(&job->c, sheet, i, j);
        for (int64_t k = first; k < sy_min(first + each, depth); k++)
            sum += *(given ? at(&given->a, sheet / job->parts, i, k)
                           : held(&job->a, sheet / job->parts, i, k)) *
                   *held(&job->b, sheet / job->parts, j, k);
        *c = job->alpha * sum + (job->beta != 0 ? job->beta * *c : 0);
    }
}

void fake_split_product(const void *arguments, unsigned blocks) {
    (void)blocks;
    multiply(arguments, NULL);
}

void fake_split_fused(const void *arguments, unsigned blocks) {
    const sy_split_product *whole = arguments;
    if (blocks != sy_split_tiles(&whole->split))
        fake_fault();
    multiply(&whole->split, &whole->product);
}

void fake_split_redo(const void *arguments, unsigned blocks) {
    (void)blocks;
    const sy_split_product *whole = arguments;
    const sy_split_job *job = &whole->split;
    const sy_product *p = &whole->product;
    int64_t each = sy_split_slabs_a_part(job) * SY_SPLIT_DEPTH;
    for (int64_t index = 0; index < p->batch * job->parts * p->m * p->n; index++) {
        int64_t sheet = index / (p->m * p->n), i = index / p->n % p->m, j = index % p->n;
        if (!job->doubts[sy_split_doubt_at(job, sheet, i, j)])
            continue;
        int64_t batch = sheet / job->parts, first = sheet % job->parts * each;
        float sum = 0, *c = at(&job->c, sheet, i, j);
        for (int64_t k = first; k < sy_min(first + each, p->k); k++)
            sum += *at(&p->a, batch, i, k) * *at(&p->b, batch, k, j);
        *c = job->alpha * sum + (job->beta != 0 ? job->beta * *c : 0);
    }
}

void fake_split_add(const void *arguments, unsigned blocks) {
    const sy_split_job *job = &((const sy_split_product *)arguments)->split;
    const sy_product *p = &((const sy_split_product *)arguments)->product;
    int64_t count = sy_min(p->batch * p->m * p->n, (int64_t)blocks * SY_SPLIT_ADDING_THREADS);
    for (int64_t index = 0; index < count; index++) {
        int64_t batch = index / (p->m * p->n), i = index / p->n % p->m, j = index % p->n;
        float sum = 0, *c = at(&p->c, batch, i, j);
        for (int64_t part = 0; part < job->parts; part++)
            sum += *at(&job->c, batch * job->parts + part, i, j);
        *c = p->alpha.f32 * sum + (p->beta.u64 ? p->beta.f32 * *c : 0);
    }
}
