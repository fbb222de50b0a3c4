/* The stencil in plain OpenMP, on huge pages, with a vectorised inner loop. */
#include "heat.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20,
    STAGGER = 1184 /* elements, which keep the two fields out of each other's cache sets */
};

static double *memory, *fields[2];

static size_t cells_of(const heat_job *job) {
    return (size_t)job->shape[0] * (size_t)job->shape[1] * (size_t)job->shape[2];
}

static void begin(const heat_job *job, const double *field, int ordinal) {
    (void)ordinal;
    size_t cells = cells_of(job), bytes = (2 * cells + STAGGER) * sizeof *field;
    if (posix_memalign((void **)&memory, HUGE_PAGE, bytes) != 0)
        abort();
    madvise(memory, bytes, MADV_HUGEPAGE);
    fields[0] = memory;
    fields[1] = memory + cells + STAGGER;
#pragma omp parallel for
    for (size_t i = 0; i < cells; i++)
        fields[0][i] = fields[1][i] = field[i];
}

static void sweep(const heat_job *job, const double *restrict u, double *restrict v) {
    int64_t nz = job->shape[0], ny = job->shape[1], nx = job->shape[2];
    double cz = job->weights[0], cy = job->weights[1], cx = job->weights[2];
    double centre = 1 - 2 * (cx + cy + cz);
#pragma omp parallel for collapse(2)
    for (int64_t z = 0; z < nz; z++)
        for (int64_t y = 0; y < ny; y++) {
            const double *own = u + (z * ny + y) * nx;
            const double *up = own + (y ? -1 : ny - 1) * nx;
            const double *down = own + (y + 1 < ny ? 1 : 1 - ny) * nx;
            const double *behind = own + (z ? -1 : nz - 1) * ny * nx;
            const double *ahead = own + (z + 1 < nz ? 1 : 1 - nz) * ny * nx;
            double *out = v + (z * ny + y) * nx;
#define UPDATE(x, before, after)                                                                   \
    (out[x] = centre * own[x] + cx * (own[before] + own[after]) + cy * (up[x] + down[x]) +         \
              cz * (behind[x] + ahead[x]))
            UPDATE(0, nx - 1, 1);
#pragma omp simd
            for (int64_t x = 1; x < nx - 1; x++)
                UPDATE(x, x - 1, x + 1);
            UPDATE(nx - 1, nx - 2, 0);
        }
}

static void step(void *job) {
    for (int i = 0; i < ((const heat_job *)job)->steps; i++)
        sweep(job, fields[i % 2], fields[1 - i % 2]);
}

static void read_field(const heat_job *job, double *field) {
    memcpy(field, fields[0], cells_of(job) * sizeof *field);
}

static void end(void) {
    free(memory);
}

const heat_peer openmp_heat = {begin, step, NULL, read_field, end};
