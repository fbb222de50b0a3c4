/* The classic tutorial's graph, task by task: three allocations in parallel; two uploads, a product
 * and a download, which are one device graph; and a free.
 *
 *     matmul_by_hand [DEVICE [GRAPH.dot]]
 *
 * sy_matmul on the host's three arrays would infer all of this. Systole reserves a graph's memory
 * before it runs, so here an allocation has only its first contents left to set. */
#include <stdio.h>
#include <systole/systole.h>

enum {
    N = 256
};

typedef struct matrix {
    int elements[N][N];
    sy_array *host, *device;
} matrix;

static matrix a, b, c;

static sy_status allocate(sy_context *context, void *arg) {
    (void)context;
    matrix *x = (matrix *)arg;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            x->elements[i][j] = x == &a ? i + j : x == &b ? i - j : 0;
    return SY_OK;
}

static sy_status check_and_free(sy_context *context, void *arg) {
    (void)arg;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            int sum = 0;
            for (int k = 0; k < N; k++)
                sum += (i + k) * (k - j);
            if (c.elements[i][j] != sum)
                return sy_task_fail(context, "c[%d][%d] is %d, not %d", i, j, c.elements[i][j],
                                    sum);
        }
    /* Their memory goes back to the pool when the graph lets go of them too. */
    sy_array_destroy(a.device);
    sy_array_destroy(b.device);
    sy_array_destroy(c.device);
    a.device = b.device = c.device = NULL;
    return SY_OK;
}

static sy_task add_allocation(sy_runtime *runtime, sy_graph *graph, matrix *x, const char *name) {
    /* Only copies to and from pinned memory can be part of a device graph. */
    sy_array_desc pinned = {
        .type = SY_I32, .shape = SY_SHAPE(N, N), .pinned = true, .data = x->elements};
    x->host = sy_array_wrap_with(runtime, &pinned);
    x->device = sy_array_create(runtime, SY_I32, SY_SHAPE(N, N));
    sy_task_desc task = {name, allocate, x};
    return sy_graph_add(graph, &task);
}

static sy_task add_copy(sy_queue *queue, const sy_array *from, sy_array *to) {
    sy_copy(queue, from, to);
    return sy_queue_last_task(queue);
}

int main(int argc, char **argv) {
    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    sy_graph *graph = sy_graph_create(runtime, "matmul by hand");
    sy_queue *queue = sy_graph_queue(graph, argc > 1 ? argv[1] : NULL);

    sy_task allocate_a = add_allocation(runtime, graph, &a, "allocate a");
    sy_task allocate_b = add_allocation(runtime, graph, &b, "allocate b");
    sy_task allocate_c = add_allocation(runtime, graph, &c, "allocate c");
    sy_task upload_a = add_copy(queue, a.host, a.device);
    sy_task upload_b = add_copy(queue, b.host, b.device);
    sy_matmul(queue, a.device, b.device, c.device, NULL);
    sy_task product = sy_queue_last_task(queue);
    sy_task download_c = add_copy(queue, c.device, c.host);
    sy_task_desc last = {"free", check_and_free};
    sy_task free_all = sy_graph_add(graph, &last);

    sy_task_precede(allocate_a, upload_a);
    sy_task_precede(allocate_b, upload_b);
    sy_task_precede(allocate_c, product);
    sy_task_precede(download_c, free_all);

    bool failed =
        sy_graph_run(graph) != SY_OK || (argc > 2 && sy_graph_write_dot(graph, argv[2]) != SY_OK);
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());
    else
        printf("the product on %s is right\n", sy_queue_device(queue));

    sy_graph_destroy(graph);
    matrix *all[] = {&a, &b, &c, NULL};
    for (matrix **x = all; *x; x++) {
        sy_array_destroy((*x)->host);
        sy_array_destroy((*x)->device);
    }
    sy_runtime_destroy(runtime);
    return failed;
}
