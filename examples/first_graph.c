/* A first graph: a product and a task that prints it. The edge between them is inferred, as are any
 * transfers. An argument names a file to draw the graph in. */
#include <stdio.h>
#include <systole/systole.h>

static sy_status print(sy_context *context, void *c) {
    const int *product = (const int *)sy_task_view(context, (sy_array *)c).data;
    printf("%d %d\n%d %d\n", product[0], product[1], product[2], product[3]);
    return SY_OK;
}

int main(int argc, char **argv) {
    int first[] = {1, 2, 3, 4}, second[] = {5, 6, 7, 8};
    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    sy_array *a = sy_array_wrap(runtime, first, SY_I32, SY_SHAPE(2, 2));
    sy_array *b = sy_array_wrap(runtime, second, SY_I32, SY_SHAPE(2, 2));
    sy_array *c = sy_array_create(runtime, SY_I32, SY_SHAPE(2, 2));

    sy_graph *graph = sy_graph_create(runtime, "first graph");
    sy_matmul(sy_graph_queue(graph, NULL), a, b, c, NULL);
    sy_task_desc printing = {.name = "print", .run = print, .arg = c, .reads = SY_ARRAYS(c)};
    sy_graph_add(graph, &printing);

    /* A failure in any call above shows here. */
    bool failed =
        sy_graph_run(graph) != SY_OK || (argc > 1 && sy_graph_write_dot(graph, argv[1]) != SY_OK);
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());

    sy_graph_destroy(graph);
    sy_array_destroy(a);
    sy_array_destroy(b);
    sy_array_destroy(c);
    sy_runtime_destroy(runtime);
    return failed;
}
