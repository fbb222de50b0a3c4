/* libsystole-mpi, on however many ranks it is started with. A rank that fails ends them all, since
 * the others would wait for it. */
#include "support.h"

#include <sched.h>
#include <systole/mpi.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s; the last error is: %s\n", __FILE__, __LINE__,      \
                            #condition, sy_last_error()),                                          \
                    abort()))
#define CHECK_REFUSED(call, text) CHECK(!(call) && strstr(sy_last_error(), text))

static int rank, ranks;

enum {
    UNTOUCHED = -1
};

/* What a cell should hold: its place in the grid, or nothing if it is outside that or the halo. */
static int expected_at(const sy_subdomain *block, const sy_domain_desc *desc, const int64_t *width,
                       const int64_t *index, int turn) {
    int64_t code = turn;
    for (int axis = 0; axis < block->shape.rank; axis++) {
        int64_t at = block->first[axis] + index[axis], cells = block->whole.extent[axis];
        if (index[axis] < -width[axis] || index[axis] >= block->shape.extent[axis] + width[axis] ||
            (!desc->periodic[axis] && (at < 0 || at >= cells)))
            return UNTOUCHED;
        code = code * 50 + (at + cells) % cells;
    }
    return (int)code;
}

/* Sets the block alone, or checks it with its halo. */
static void visit(sy_array *array, const sy_subdomain *block, const sy_domain_desc *desc,
                  const int64_t *width, int turn, bool sets) {
    sy_view view;
    CHECK(sy_array_map(array, SY_READ_WRITE, &view) == SY_OK);
    int64_t count = 1, none[SY_MAX_RANK] = {0};
    for (int axis = 0; axis < view.rank; axis++)
        count *= view.shape[axis];
    for (int64_t n = 0; n < count; n++) {
        int64_t index[SY_MAX_RANK] = {0}, left = n;
        for (int axis = 0; axis < view.rank; left /= view.shape[axis++])
            index[axis] = view.start[axis] + left % view.shape[axis];
        int *cell = (int *)view.data + sy_view_offset(&view, index);
        if (sets)
            *cell = expected_at(block, desc, none, index, turn);
        else
            CHECK(*cell == expected_at(block, desc, width, index, turn));
    }
    sy_array_unmap(array);
}

static void try_exchange(int axes, sy_halo_route route) {
    sy_domain_desc desc = {{axes}};
    for (int axis = 0; axis < axes; axis++) {
        desc.shape.extent[axis] = random_in(axis ? 2 : ranks, 19);
        desc.periodic[axis] = !one_in(3);
    }
    sy_domain *domain = sy_domain_create(MPI_COMM_WORLD, &desc);
    CHECK(domain);
    sy_subdomain block = sy_domain_block(domain);
    sy_halo_desc wanted = {.device = device_name, .route = route, .is_timed = one_in(2)};
    sy_array_desc layout = {SY_I32, {axes}};
    int64_t strides[SY_MAX_RANK] = {1}, padding = one_in(3);
    for (int axis = 0; axis < axes; axis++) {
        int64_t thinnest = desc.shape.extent[axis] / block.parts[axis];
        int64_t width = wanted.width[axis] = random_in(0, thinnest < 3 ? thinnest : 3);
        layout.start[axis] = -width - padding;
        layout.shape.extent[axis] = block.shape.extent[axis] + 2 * width + padding;
        strides[axis + 1] = strides[axis] * layout.shape.extent[axis];
    }
    layout.strides = one_in(3) ? strides : NULL;
    sy_array *arrays[] = {keep(sy_array_create_with(runtime, &layout)),
                          keep(sy_array_create_with(runtime, &layout))};
    wanted.like = arrays[0];
    sy_halo *halo = sy_halo_create(domain, runtime, &wanted);
    sy_graph *graph = new_graph("exchange");
    for (int i = 0; i < 2; i++)
        CHECK(sy_halo_exchange(halo, graph, arrays[i]) == SY_OK);
    for (int turn = 0; turn < 4; turn += 2) {
        for (int i = 0; i < 2; i++)
            visit(arrays[i], &block, &desc, wanted.width, turn + i, true);
        CHECK(sy_graph_run(graph) == SY_OK);
        for (int i = 0; i < 2; i++)
            visit(arrays[i], &block, &desc, wanted.width, turn + i, false);
    }
    clean_up();
    sy_halo_destroy(halo);
    sy_domain_destroy(domain);
}

/* The fake GPU's memory can be reached by any MPI, as a real one's can by one that is
 * CUDA-aware. */
TEST(halos_get_their_neighbours_cells) {
    for (int trial = 0; trial < 24; trial++)
        try_exchange(1 + trial % 4, trial % 3 == 0                               ? SY_HALO_STAGED
                                    : trial % 3 == 1 && (on_fake_gpu || !on_gpu) ? SY_HALO_DIRECT
                                                                                 : SY_HALO_AUTO);
}

static sy_status tell_the_others(sy_context *context, void *arg) {
    (void)context, (void)arg;
    MPI_Barrier(MPI_COMM_WORLD);
    return SY_OK;
}

/* The other ranks join the exchange only once rank 0, with its one thread, has worked on
 * its block. */
TEST(work_on_the_block_does_not_wait_for_the_exchange) {
    restart(&(sy_runtime_desc){.threads = 1});
    sy_domain *domain =
        sy_domain_create(MPI_COMM_WORLD, &(sy_domain_desc){SY_SHAPE(4), true, .periodic = {true}});
    sy_array *array =
        keep(sy_array_create_with(runtime, &(sy_array_desc){SY_I32, SY_SHAPE(6), .start = {-1}}));
    sy_halo *halo = sy_halo_create(domain, runtime, &(sy_halo_desc){array, {1}, device_name});
    sy_graph *graph = new_graph("overlap");
    sy_halo_exchange(halo, graph, array);
    if (rank == 0)
        sy_graph_add(graph, &(sy_task_desc){"interior", tell_the_others,
                                            .reads = SY_ARRAYS(keep(
                                                sy_array_slice(array, SY_SPANS(SY_SPAN(0, 4)))))});
    else
        MPI_Barrier(MPI_COMM_WORLD);
    CHECK(sy_graph_run(graph) == SY_OK);
    sy_halo_counts counts = sy_halo_count(halo);
    CHECK(counts.messages == (ranks > 1 ? 2 : 0) && counts.bytes == 4 * counts.messages);
    clean_up();
    sy_halo_destroy(halo);
    sy_domain_destroy(domain);
}

TEST(blocks_tile_the_grid_with_the_least_surface) {
    sy_domain *cube = sy_domain_create(MPI_COMM_WORLD, &(sy_domain_desc){SY_SHAPE(5, 5, 5), true});
    sy_domain *rod = sy_domain_create(MPI_COMM_WORLD, &(sy_domain_desc){SY_SHAPE(9, 501)});
    sy_subdomain block = sy_domain_block(cube);
    CHECK(ranks != 8 ||
          (block.parts[0] == 2 && block.parts[1] == 2 && block.whole.extent[2] == 10));
    block = sy_domain_block(rod);
    int64_t end = 0;
    MPI_Scan(&block.shape.extent[1], &end, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    CHECK(block.parts[1] == ranks && block.first[1] + block.shape.extent[1] == end);
    CHECK(block.shape.extent[1] - 501 / ranks <= 1 && (rank < ranks - 1 || end == 501));
    sy_domain_destroy(rod);
    sy_domain_destroy(cube);
}

TEST(a_refusal_reaches_every_rank) {
    MPI_Comm all = MPI_COMM_WORLD;
    CHECK_REFUSED(sy_domain_create(all, &(sy_domain_desc){SY_SHAPE(99), .parts = {ranks + 1}}),
                  "the parts multiply to");
    CHECK_REFUSED(sy_domain_create(all, &(sy_domain_desc){SY_SHAPE(ranks - 1)}), "planes");
    sy_domain *domain =
        sy_domain_create(all, &(sy_domain_desc){SY_SHAPE(2), true, .periodic = {true}});
    sy_array *array = keep(sy_array_create_with(
        runtime, &(sy_array_desc){SY_I32, SY_SHAPE(rank == ranks - 1 ? 5 : 6), .start = {-2}}));
    CHECK_REFUSED(sy_halo_create(domain, runtime, &(sy_halo_desc){array, {3}}), "thinnest block");
    CHECK_REFUSED(sy_halo_create(domain, runtime, &(sy_halo_desc){array, {2}}),
                  "has the indices -2 to 2, but needs -2 to 3");
    sy_halo *halo = sy_halo_create(domain, runtime, &(sy_halo_desc){array, {1}});
    sy_graph *graph = new_graph("other");
    sy_halo_exchange(halo, graph, owned_ints("other", SY_SHAPE(2)));
    CHECK(sy_graph_run(graph) == SY_INVALID && strstr(sy_last_error(), "other indices"));
    sy_halo_destroy(halo);
    sy_domain_destroy(domain);
}

TEST(ranks_share_the_cores_and_the_gpus) {
    cpu_set_t before;
    sched_getaffinity(0, sizeof before, &before);
    sy_runtime *shared = NULL;
    CHECK(sy_mpi_runtime_create(MPI_COMM_WORLD, NULL, &shared) == SY_OK);
    int threads = 0, most = CPU_COUNT(&before) > ranks ? CPU_COUNT(&before) : ranks;
    MPI_Allreduce(&(int){sy_runtime_threads(shared)}, &threads, 1, MPI_INT, MPI_SUM,
                  MPI_COMM_WORLD);
    CHECK(threads >= ranks && threads <= most);
    sy_mpi_device device;
    CHECK(sy_mpi_choose_device(MPI_COMM_WORLD, shared, on_fake_gpu ? "cuda" : "cpu", &device) ==
          SY_OK);
    CHECK(strcmp(device.name, !on_fake_gpu ? "cpu" : rank % 2 ? "cuda:1" : "cuda:0") == 0);
    CHECK(device.ranks == (on_fake_gpu ? (ranks + 1 - rank % 2) / 2 : ranks));
    sy_runtime_destroy(shared);
    sched_setaffinity(0, sizeof before, &before);
}

int main(int argc, char **argv) {
    const struct CMUnitTest cases[] = {CASE(halos_get_their_neighbours_cells),
                                       CASE(work_on_the_block_does_not_wait_for_the_exchange),
                                       CASE(blocks_tile_the_grid_with_the_least_surface),
                                       CASE(a_refusal_reaches_every_rank),
                                       CASE(ranks_share_the_cores_and_the_gpus)};
    begin_program(argc > 1 ? argv[1] : NULL);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int failures = cmocka_run_group_tests(cases, NULL, NULL);
    MPI_Finalize();
    return failures != 0;
}
