/* Making a halo: its checks, its route and its slabs. */
#include "mpi/halo.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static bool mpi_is_cuda_aware(void) {
#if (defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
    return MPIX_Query_cuda_support();
#else
    return false;
#endif
}

sy_spans sy_halo_slab(const sy_halo *halo, int axis, sy_way way, int side) {
    sy_spans slab = {halo->like.rank};
    for (int other = 0; other < slab.count; other++)
        slab.span[other] = other < axis && halo->width[other]
                               ? SY_SPAN(0, halo->block.shape.extent[other])
                               : SY_ALL;
    int64_t width = halo->width[axis], face = side ? halo->block.shape.extent[axis] : 0;
    bool is_below_face = (way == SY_OUTWARD) == side;
    slab.span[axis] = is_below_face ? SY_SPAN(face - width, face) : SY_SPAN(face, face + width);
    return slab;
}

sy_shape sy_halo_slab_shape(const sy_halo *halo, int axis) {
    sy_spans slab = sy_halo_slab(halo, axis, SY_OUTWARD, 0);
    sy_shape shape = {slab.count};
    for (int i = 0; i < slab.count; i++)
        shape.extent[i] = slab.span[i].end == SY_END ? halo->like.shape[i]
                                                     : slab.span[i].end - slab.span[i].begin;
    return shape;
}

static sy_status check_axis(const sy_halo *halo, int axis) {
    const sy_subdomain *block = &halo->block;
    const sy_view *like = &halo->like;
    int64_t width = halo->width[axis], thinnest = block->whole.extent[axis] / block->parts[axis];
    if (width < 0 || width > thinnest)
        return sy_fail(SY_INVALID,
                       "width[%d] is %" PRId64 ", but the thinnest block has %" PRId64 " planes",
                       axis, width, thinnest);
    int64_t first = block->neighbours[axis][0] == MPI_PROC_NULL ? 0 : -width;
    int64_t end =
        block->shape.extent[axis] + (block->neighbours[axis][1] == MPI_PROC_NULL ? 0 : width);
    if (like->start[axis] > first || like->start[axis] + like->shape[axis] < end)
        return sy_fail(
            SY_INVALID,
            "axis %d has the indices %" PRId64 " to %" PRId64 ", but needs %" PRId64 " to %" PRId64,
            axis, like->start[axis], like->start[axis] + like->shape[axis] - 1, first, end - 1);
    double elements = (double)width;
    for (int other = 0; other < like->rank; other++)
        elements *= other == axis ? 1 : (double)like->shape[other];
    if (elements > INT_MAX)
        return sy_fail(SY_INVALID, "a face of axis %d has 2^31 elements or more", axis);
    return SY_OK;
}

static sy_status read_route(const sy_halo_desc *desc, sy_halo *halo) {
    snprintf(halo->device, sizeof halo->device, "%s", desc->device ? desc->device : "cpu");
    bool on_cpu = strcasecmp(halo->device, "cpu") == 0;
    bool on_cuda = strncasecmp(halo->device, "cuda", 4) == 0;
    if (strcasecmp(halo->device, "auto") == 0)
        return sy_fail(SY_INVALID, "device is auto, but must name one");
    if (desc->route == SY_HALO_DIRECT && !on_cpu && !on_cuda)
        return sy_fail(SY_INVALID, "MPI cannot reach the memory of %s directly", halo->device);
    halo->is_direct = desc->route == SY_HALO_AUTO ? on_cpu || (on_cuda && mpi_is_cuda_aware())
                                                  : desc->route == SY_HALO_DIRECT;
    return SY_OK;
}

static sy_status read_desc(const sy_halo_desc *desc, sy_halo *halo) {
    int level = 0;
    SY_TRY(SY_MPI(MPI_Query_thread, &level));
    if (level < MPI_THREAD_SERIALIZED)
        return sy_fail(SY_INVALID, "tasks call MPI, so start it with MPI_Init_thread and "
                                   "MPI_THREAD_SERIALIZED or more");
    if (!desc)
        return sy_fail(SY_INVALID, "desc is NULL");
    if (!desc->like || !halo->runtime)
        return sy_fail_null(halo->runtime ? "like" : "the runtime");
    halo->like = sy_array_layout(desc->like);
    if (halo->like.rank != halo->block.shape.rank)
        return sy_fail(SY_INVALID, "like has %d axes, but the domain has %d", halo->like.rank,
                       halo->block.shape.rank);
    memcpy(halo->width, desc->width, sizeof halo->width);
    for (int axis = 0; axis < halo->like.rank; axis++)
        SY_TRY(check_axis(halo, axis));
    halo->is_timed = desc->is_timed;
    return read_route(desc, halo);
}

static sy_status create(const sy_domain *domain, sy_runtime *runtime, const sy_halo_desc *desc,
                        sy_halo **made) {
    if (!domain)
        return sy_fail_null("the domain");
    sy_halo *halo = *made = malloc(sizeof *halo);
    if (!halo)
        return sy_mpi_agree(domain->comm, sy_fail_memory());
    *halo = (sy_halo){MPI_COMM_NULL, runtime, domain->block};
    SY_TRY(sy_mpi_agree(domain->comm, read_desc(desc, halo)));
    SY_ASSUME(desc);
    SY_TRY(SY_MPI(MPI_Comm_dup, domain->comm, &halo->comm));
    return sy_halo_share_boxes(halo,
                               desc->route == SY_HALO_AUTO && strcasecmp(halo->device, "cpu") == 0);
}

sy_halo *sy_halo_create(const sy_domain *domain, sy_runtime *runtime, const sy_halo_desc *desc) {
    sy_halo *halo = NULL;
    sy_status status = create(domain, runtime, desc, &halo);
    if (status != SY_OK)
        sy_halo_destroy(halo);
    return sy_constructed("halo_create", status, status == SY_OK ? halo : NULL);
}

void sy_halo_destroy(sy_halo *halo) {
    if (!halo)
        return;
    sy_halo_free_transfers(halo);
    sy_halo_free_buffers(halo);
    if (halo->comm != MPI_COMM_NULL)
        MPI_Comm_free(&halo->comm);
    free(halo);
}

sy_halo_counts sy_halo_count(const sy_halo *halo) {
    return halo ? halo->counts : (sy_halo_counts){0};
}
