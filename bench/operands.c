/* A product's operands, and Systole as a contestant. */
#include "operands.h"

#include "problem.h"

#include <stdlib.h>
#include <string.h>

static size_t bytes_of(const sy_view *view) {
    return (size_t)(view->shape[0] * view->shape[1]) * sy_type_size(view->type);
}

operands operands_make(sy_runtime *runtime, sy_type type, int64_t m, int64_t n, int64_t k, int bits,
                       int transposed) {
    static const char *const names[] = {"a", "b", "c"};
    const int64_t shapes[3][2] = {{m, k}, {k, n}, {m, n}};
    operands x = {.runtime = runtime};
    for (int i = 0; i < 3; i++) {
        int64_t rows = shapes[i][0], columns = shapes[i][1];
        bool by_columns = transposed >> i & 1;
        sy_view *view = &x.views[i];
        *view = (sy_view){
            NULL, type, 2, {rows, columns}, {by_columns ? 1 : columns, by_columns ? rows : 1}, {0}};
        if (posix_memalign(&view->data, 64, bytes_of(view)) != 0)
            abort();
        problem_randomise(runtime, view, bits, (uint64_t)i + 1);
        x.wraps[i] = sy_array_wrap_with(runtime, &(sy_array_desc){type, SY_SHAPE(rows, columns),
                                                                  view->strides, .name = names[i],
                                                                  .data = view->data});
    }
    return x;
}

void operands_free(operands *x) {
    for (int i = 0; i < 3; i++) {
        sy_array_destroy(x->wraps[i]);
        free(x->views[i].data);
    }
}

bool operands_check(const contestant *self) {
    const operands *x = *(operands **)self->arg;
    memset(x->views[2].data, 0xFF, bytes_of(&x->views[2]));
    self->run(self->arg);
    return problem_is_product(x->runtime, &x->views[0], &x->views[1], &x->views[2]);
}

entry entry_make(operands *x, sy_array *const *arrays, const char *device, bool recorded) {
    entry own = {.x = x, .graph = recorded ? sy_graph_create(x->runtime, "matmul") : NULL};
    memcpy((void *)own.arrays, (const void *)(arrays ? arrays : x->wraps), sizeof own.arrays);
    own.queue = recorded ? sy_graph_queue(own.graph, device) : sy_queue_create(x->runtime, device);
    if (recorded)
        bench_require(sy_matmul(own.queue, own.arrays[0], own.arrays[1], own.arrays[2], NULL));
    return own;
}

void entry_run(void *arg) {
    entry *own = arg;
    if (!own->graph)
        sy_matmul(own->queue, own->arrays[0], own->arrays[1], own->arrays[2], NULL);
    bench_require(own->graph ? sy_graph_run(own->graph) : sy_queue_wait(own->queue));
}

static void run_and_download(void *arg) {
    entry *own = arg;
    sy_queue *queue = sy_queue_create(own->x->runtime, "cpu");
    entry_run(own);
    sy_copy(queue, own->arrays[2], own->x->wraps[2]);
    bench_require(sy_queue_wait(queue));
    sy_queue_destroy(queue);
}

bool entry_check_resident(const contestant *self) {
    return operands_check(&(contestant){"", run_and_download, self->arg});
}

void entry_free(entry *own) {
    sy_queue_destroy(own->queue);
    sy_graph_destroy(own->graph);
}
