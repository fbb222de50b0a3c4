/* Large kernels, and the conjugate gradient example, beside hand-written loops. This file is
 * compiled as a user's would be, with -O2 and no other flag. */
#include "launch.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */
SY_KERNEL(triad, (SY_OUT(double, 1, a), SY_IN(double, 1, b), SY_IN(double, 1, c), SY_VALUE(double, s)), (i),
    SY_AT(a, i) = SY_AT(b, i) + s * SY_AT(c, i);
)

SY_KERNEL(dot, (SY_IN(double, 1, b), SY_IN(double, 1, c), SY_SUM(double, sum)), (i),
    SY_REDUCE(sum, SY_AT(b, i) * SY_AT(c, i));
)

SY_KERNEL(stencil, (SY_OUT(double, 3, v), SY_IN(double, 3, u)), (i, j, k),
    SY_AT(v, i, j, k) = SY_AT(u, i - 1, j, k) + SY_AT(u, i + 1, j, k) + SY_AT(u, i, j - 1, k) +
                        SY_AT(u, i, j + 1, k) + SY_AT(u, i, j, k - 1) + SY_AT(u, i, j, k + 1) -
                        6 * SY_AT(u, i, j, k);
)
/* clang-format on */

typedef enum loop_kind {
    TRIAD,
    DOT,
    STENCIL
} loop_kind;

typedef struct loop_case {
    const char *name;
    loop_kind kind;
    int64_t shape[3];
    bool is_recorded, is_by_columns;
} loop_case;

typedef struct trial {
    const target *on;
    const loop_case *what;
    int64_t count;
    double *host;        /* room for one array */
    sy_array *arrays[3]; /* out, first and second */
    sy_queue *queue;
    sy_graph *graph;
    loop_arrays peers;
} trial;

typedef struct way {
    const trial *of;
    int number;
} way;

/* Small integers, so that every result is exact in any order. */
static double input(int which, int64_t at) {
    return (double)((uint32_t)at * (which == 1 ? 2654435761U : 2246822519U) >> 28) - 7;
}

static double expected(const trial *t, int64_t at) {
    const int64_t *shape = t->what->shape, row = shape[2], plane = row * shape[1];
    if (t->what->kind == TRIAD)
        return input(1, at) + TRIAD_FACTOR * input(2, at);
    int64_t x = at % row, y = at / row % shape[1], z = at / plane;
    if (x % (row - 1) == 0 || y % (shape[1] - 1) == 0 || z % (shape[0] - 1) == 0)
        return 0;
    return input(1, at - plane) + input(1, at + plane) + input(1, at - row) + input(1, at + row) +
           input(1, at - 1) + input(1, at + 1) - 6 * input(1, at);
}

static bool is_right(const trial *t, const double *out) {
    double sum = 0;
    for (int64_t at = 0; at < t->count && t->what->kind == DOT; at++)
        sum += input(1, at) * input(2, at);
    if (t->what->kind == DOT)
        return *out == sum;
    for (int64_t at = t->count - 1; at >= 0; at -= 101)
        if (out[at] != expected(t, at))
            return false;
    return true;
}

static void submit(const trial *t) {
    sy_array *const *x = t->arrays;
    if (t->what->kind == TRIAD)
        triad(t->queue, sy_range_of(x[0]), x[0], x[1], x[2], TRIAD_FACTOR);
    else if (t->what->kind == DOT)
        dot(t->queue, sy_range_of(x[1]), x[1], x[2], x[0]);
    else
        stencil(t->queue, sy_range_inside(x[0], 1), x[0], x[1]);
}

static void run_ours(void *arg) {
    const trial *t = arg;
    if (!t->graph)
        submit(t);
    bench_require(t->graph ? sy_graph_run(t->graph) : sy_queue_wait(t->queue));
}

static bool check_ours(const contestant *self) {
    const trial *t = self->arg;
    run_ours(self->arg);
    sy_view view;
    bench_require(sy_array_map(t->arrays[0], SY_READ, &view));
    bool right = is_right(t, view.data);
    sy_array_unmap(t->arrays[0]);
    return right;
}

static void run_peer(void *arg) {
    const way *own = arg;
    const loop_peer *peer = own->of->on->peer;
    loop_kind kind = own->of->what->kind;
    (kind == TRIAD ? peer->triad
     : kind == DOT ? peer->dot
                   : peer->stencil)(&own->of->peers, own->number);
}

static bool check_peer(const contestant *self) {
    const trial *t = ((const way *)self->arg)->of;
    run_peer(self->arg);
    t->on->peer->copy(t->host, t->peers.out,
                      (t->what->kind == DOT ? 1 : (size_t)t->count) * sizeof(double));
    return is_right(t, t->host);
}

/* A column-major array has the same memory as the peer's, with its axes reversed. */
static sy_array_desc desc_of(const trial *t) {
    static int64_t strides[3];
    const int64_t *shape = t->what->shape;
    if (t->what->kind != STENCIL)
        return (sy_array_desc){SY_F64, SY_SHAPE(t->count)};
    if (!t->what->is_by_columns)
        return (sy_array_desc){SY_F64, SY_SHAPE(shape[0], shape[1], shape[2])};
    memcpy(strides, (int64_t[]){1, shape[2], shape[2] * shape[1]}, sizeof strides);
    return (sy_array_desc){SY_F64, SY_SHAPE(shape[2], shape[1], shape[0]), strides, {-1, -1, -1}};
}

static double *fill(trial *t, int which) {
    sy_runtime *runtime = t->on->runtime;
    size_t bytes = (size_t)t->count * sizeof(double);
    sy_array_desc desc = desc_of(t);
    t->arrays[which] = which == 0 && t->what->kind == DOT
                           ? sy_array_create(runtime, SY_F64, SY_RANK_0)
                           : sy_array_create_with(runtime, &desc);
    for (int64_t at = 0; at < t->count; at++)
        t->host[at] = which ? input(which, at) : 0;
    double *peers = t->on->peer->allocate(bytes);
    t->on->peer->copy(peers, t->host, bytes);
    if (which > 0) {
        desc.data = t->host;
        sy_array *wrap = sy_array_wrap_with(runtime, &desc);
        bench_require(sy_copy(t->queue, wrap, t->arrays[which]));
        sy_array_destroy(wrap);
    }
    return peers;
}

static void compare_loop(const target *on, const loop_case *what) {
    const int64_t *shape = what->shape;
    const char *device = on->info.name;
    trial t = {on, what, shape[0] * shape[1] * shape[2],
               .queue = sy_queue_create(on->runtime, device)};
    t.host = openmp_loops.allocate((size_t)t.count * sizeof(double));
    memcpy(t.peers.shape, shape, sizeof t.peers.shape);
    t.peers.out = fill(&t, 0);
    t.peers.first = fill(&t, 1);
    t.peers.second = what->kind == STENCIL ? NULL : fill(&t, 2);
    if (what->is_recorded) {
        sy_queue_destroy(t.queue);
        t.graph = sy_graph_create(on->runtime, what->name);
        t.queue = sy_graph_queue(t.graph, device);
        submit(&t);
    }
    const char *peer = what->kind == DOT && on->peer->ways > 1 ? "CUB" : on->peer->name;
    bool has_second_way = on->peer->ways > 1 && what->kind != DOT;
    bench_compare(
        what->name, device, sy_runtime_threads(on->runtime),
        (contestant[]){{"Systole", run_ours, &t, check_ours},
                       {peer, run_peer, &(way){&t, 0}, check_peer},
                       {has_second_way ? peer : NULL, run_peer, &(way){&t, 1}, check_peer},
                       {0}});
    sy_queue_destroy(t.queue);
    sy_graph_destroy(t.graph);
    for (int i = 0; i < 3; i++)
        sy_array_destroy(t.arrays[i]);
    on->peer->release(t.peers.out);
    on->peer->release(t.peers.first);
    on->peer->release(t.peers.second);
    openmp_loops.release(t.host);
    sy_runtime_trim(on->runtime);
}

void compare_loops(const target *on) {
    static const loop_case cases[] = {
        {"triad 2^26", TRIAD, {1, 1, 1 << 26}},
        {"triad 50000001 graph", TRIAD, {1, 1, 50000001}, true},
        {"triad 300000", TRIAD, {1, 1, 300000}},
        {"dot 2^26", DOT, {1, 1, 1 << 26}},
        {"dot 50000001 graph", DOT, {1, 1, 50000001}, true},
        {"dot 300000", DOT, {1, 1, 300000}},
        {"stencil 512^3", STENCIL, {512, 512, 512}},
        {"stencil 300x417x250 graph", STENCIL, {300, 417, 250}, true},
        {"stencil 300x417x250 columns", STENCIL, {300, 417, 250}, .is_by_columns = true},
        {"stencil 70^3", STENCIL, {70, 70, 70}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (bench_wants(cases[i].name, on->info.name))
            compare_loop(on, &cases[i]);
}

typedef struct solve {
    const target *on;
    int n, iterations[2];
    double seconds[2];
} solve;

/* The example checks its own result, and prints the best of several solves. */
static bool check_solves(const contestant *self) {
    solve *both = self->arg;
    char own_path[PATH_MAX] = "", path[PATH_MAX], n[16], line[256] = "", *rest = NULL;
    if (readlink("/proc/self/exe", own_path, sizeof own_path - 1) < 0)
        return false;
    snprintf(path, sizeof path, "%s/../examples/conjugate_gradient", dirname(own_path));
    snprintf(n, sizeof n, "%d", both->n);
    child example = child_start((const char *[]){path, n, both->on->info.name, NULL});
    bool has_printed = fgets(line, sizeof line, example.output);
    if (!child_end(&example) || !has_printed)
        return false;
    both->iterations[0] = (int)strtol(line, &rest, 10);
    both->seconds[0] = strtod(rest + strlen(" iterations in"), NULL);
    both->seconds[1] = both->on->peer->solve(both->n, &both->iterations[1]);
    return abs(both->iterations[0] - both->iterations[1]) <= 4;
}

static double our_solve(void *arg) {
    const solve *both = arg;
    return both->seconds[0];
}

static double peer_solve(void *arg) {
    const solve *both = arg;
    return both->seconds[1];
}

void compare_solves(const target *on) {
    static const int sides[] = {32, 48, 64, 101, 256};
    for (size_t i = 0; i < sizeof sides / sizeof *sides; i++) {
        char name[64];
        snprintf(name, sizeof name, "conjugate gradient %d^3", sides[i]);
        solve both = {on, sides[i]};
        if (bench_wants(name, on->info.name) && (on->info.is_gpu || sides[i] < 256))
            bench_compare(name, on->info.name, sy_runtime_threads(on->runtime),
                          (contestant[]){{"Systole", NULL, &both, check_solves, our_solve},
                                         {on->peer->name, NULL, &both, NULL, peer_solve},
                                         {0}});
    }
}
