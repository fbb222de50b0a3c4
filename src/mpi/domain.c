/* Cutting a grid into blocks. */
#include "mpi/calls.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct search {
    const sy_domain_desc *desc;
    int trial[SY_MAX_RANK], best[SY_MAX_RANK];
    double least; /* a block's surface, over its volume */
} search;

/* Among equals, the first axes get the most parts, since their faces are dense. */
static void try_parts(search *state, int axis, int ranks, double surface) {
    const sy_domain_desc *desc = state->desc;
    if (axis == desc->shape.rank) {
        if (ranks == 1 && surface < state->least * (1 - 1e-12)) {
            state->least = surface;
            memcpy(state->best, state->trial, sizeof state->best);
        }
        return;
    }
    int64_t cells = desc->shape.extent[axis];
    for (int parts = ranks; parts >= 1; parts--)
        if (ranks % parts == 0 && (!desc->parts[axis] || desc->parts[axis] == parts) &&
            (desc->is_for_each || parts <= cells)) {
            state->trial[axis] = parts;
            try_parts(state, axis + 1, ranks / parts,
                      surface + parts / (desc->is_for_each ? 1 : (double)cells));
        }
}

static sy_status check_desc(const sy_domain_desc *desc, int ranks) {
    if (!desc)
        return sy_fail(SY_INVALID, "desc is NULL");
    if (desc->shape.rank < 1 || desc->shape.rank > SY_MAX_RANK)
        return sy_fail(SY_INVALID, "the shape has %d axes, not 1 to %d", desc->shape.rank,
                       SY_MAX_RANK);
    double product = 1;
    bool is_free = false;
    for (int axis = 0; axis < desc->shape.rank; axis++) {
        int64_t cells = desc->shape.extent[axis];
        int parts = desc->parts[axis];
        if (cells < 1 || cells > INT64_MAX / ranks || parts < 0 ||
            (!desc->is_for_each && parts > cells))
            return sy_fail(SY_INVALID, "%" PRId64 " planes cannot be divided among %d ranks", cells,
                           parts ? parts : 1);
        product *= parts ? parts : 1;
        is_free |= !parts;
    }
    if (is_free ? fmod(ranks, product) != 0 : product != ranks)
        return sy_fail(SY_INVALID, "the parts multiply to %.0f, but there are %d ranks", product,
                       ranks);
    return SY_OK;
}

static sy_status choose_parts(const sy_domain_desc *desc, int ranks, int *parts) {
    SY_TRY(check_desc(desc, ranks));
    search state = {desc, .least = INFINITY};
    try_parts(&state, 0, ranks, 0);
    if (isinf(state.least))
        return sy_fail(SY_INVALID, "the grid has too few planes to be divided among %d ranks",
                       ranks);
    memcpy(parts, state.best, sizeof state.best);
    return SY_OK;
}

static sy_status divide(MPI_Comm comm, const sy_domain_desc *desc, sy_domain *domain) {
    sy_subdomain *block = &domain->block;
    int axes = desc->shape.rank, rank = 0, periods[SY_MAX_RANK], place[SY_MAX_RANK];
    for (int axis = 0; axis < axes; axis++)
        periods[axis] = desc->periodic[axis];
    SY_TRY(SY_MPI(MPI_Cart_create, comm, axes, block->parts, periods, false, &domain->comm));
    SY_TRY(SY_MPI(MPI_Comm_set_errhandler, domain->comm, MPI_ERRORS_RETURN));
    SY_TRY(SY_MPI(MPI_Comm_rank, domain->comm, &rank));
    SY_TRY(SY_MPI(MPI_Cart_coords, domain->comm, rank, axes, place));
    block->whole.rank = block->shape.rank = axes;
    for (int axis = 0; axis < axes; axis++) {
        int parts = block->parts[axis], *neighbours = block->neighbours[axis];
        SY_ASSUME(parts > 0);
        int64_t cells = desc->shape.extent[axis] * (desc->is_for_each ? parts : 1);
        block->whole.extent[axis] = cells;
        block->shape.extent[axis] = cells / parts + (place[axis] < cells % parts);
        block->first[axis] = cells / parts * place[axis] + sy_min(place[axis], cells % parts);
        SY_TRY(SY_MPI(MPI_Cart_shift, domain->comm, axis, 1, &neighbours[0], &neighbours[1]));
    }
    return SY_OK;
}

static sy_status create(MPI_Comm comm, const sy_domain_desc *desc, sy_domain **made) {
    int ranks = 0;
    SY_TRY(sy_mpi_check_running());
    SY_TRY(SY_MPI(MPI_Comm_size, comm, &ranks));
    sy_domain *domain = *made = malloc(sizeof *domain);
    if (!domain)
        return sy_mpi_agree(comm, sy_fail_memory());
    *domain = (sy_domain){MPI_COMM_NULL};
    SY_TRY(sy_mpi_agree(comm, choose_parts(desc, ranks, domain->block.parts)));
    SY_ASSUME(desc);
    return divide(comm, desc, domain);
}

sy_domain *sy_domain_create(MPI_Comm comm, const sy_domain_desc *desc) {
    sy_domain *domain = NULL;
    sy_status status = create(comm, desc, &domain);
    if (status != SY_OK)
        sy_domain_destroy(domain);
    return sy_constructed("domain_create", status, status == SY_OK ? domain : NULL);
}

void sy_domain_destroy(sy_domain *domain) {
    if (domain && domain->comm != MPI_COMM_NULL)
        MPI_Comm_free(&domain->comm);
    free(domain);
}

sy_subdomain sy_domain_block(const sy_domain *domain) {
    return domain ? domain->block : (sy_subdomain){0};
}
