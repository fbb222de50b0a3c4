/* Every array within a budget, ranked by the closed form. */
#include "systolic/network.h"

#include "base/common.h"
#include "base/file.h"
#include "picture/plot.h"
#include "systolic/checked.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <systole/parallel.h>

static const double MOST_EVALUATIONS = 1e10;

/* Networks repeat their layers, and each shape is worked out once. */
typedef struct repeated {
    const systolic_layer *layer;
    int64_t count;
} repeated;

typedef struct sweep {
    const systolic_design *base;
    repeated *layers;
    int64_t layer_count;
    systolic_candidate *candidates;
    atomic_bool overflows;
} sweep;

static int compare_shapes(const void *first, const void *second) {
    const repeated *a = first, *b = second;
    return memcmp(&a->layer->shape, &b->layer->shape, sizeof a->layer->shape);
}

static void gather_layers(sweep *own, const systolic_network *network) {
    for (int64_t i = 0; i < network->count; i++)
        own->layers[i] = (repeated){&network->layers[i], 1};
    qsort(own->layers, (size_t)network->count, sizeof *own->layers, compare_shapes);
    own->layer_count = 1;
    for (int64_t i = 1; i < network->count; i++)
        if (compare_shapes(&own->layers[i], &own->layers[own->layer_count - 1]) == 0)
            own->layers[own->layer_count - 1].count++;
        else
            own->layers[own->layer_count++] = own->layers[i];
}

/* Returns their number, and with no room for them, only that. */
static int64_t list_candidates(int64_t budget, unsigned dataflows, systolic_candidate *room) {
    int64_t count = 0;
    for (int32_t rows = 1; rows <= sy_min(budget, SYSTOLIC_MOST_SIDE); rows++)
        for (int32_t columns = 1; columns <= sy_min(budget / rows, SYSTOLIC_MOST_SIDE); columns++)
            for (systolic_dataflow dataflow = 0; dataflow < DATAFLOWS; dataflow++) {
                if (room && dataflows >> dataflow & 1)
                    room[count] = (systolic_candidate){rows, columns, dataflow};
                count += dataflows >> dataflow & 1;
            }
    return count;
}

static bool add_layer(systolic_candidate *sums, const systolic_design *design, repeated each) {
    systolic_cost cost;
    if (!systolic_predict(design, each.layer, &cost.array) ||
        !systolic_add_memory(design, each.layer, &cost))
        return false;
    bool overflows = false;
    sums->cycles = plus(&overflows, sums->cycles, times(&overflows, each.count, cost.cycles));
    sums->stalls = plus(&overflows, sums->stalls, times(&overflows, each.count, cost.stalls));
    sums->dram_words =
        plus(&overflows, sums->dram_words, times(&overflows, each.count, cost.dram_words));
    return !overflows;
}

static void evaluate(void *arg, int64_t begin, int64_t end) {
    sweep *own = arg;
    systolic_design design = *own->base;
    for (systolic_candidate *next = own->candidates + begin; next < own->candidates + end; next++) {
        design.rows = next->rows;
        design.columns = next->columns;
        design.dataflow = next->dataflow;
        for (int64_t i = 0; i < own->layer_count; i++)
            if (!add_layer(next, &design, own->layers[i]))
                atomic_store(&own->overflows, true);
    }
}

static int64_t size_of(const systolic_candidate *candidate) {
    return (int64_t)candidate->rows * candidate->columns;
}

static int compare_candidates(const void *first, const void *second) {
    const systolic_candidate *a = first, *b = second;
    int64_t differences[] = {a->cycles - b->cycles, size_of(a) - size_of(b),
                             a->dram_words - b->dram_words, a->rows - b->rows,
                             (int)a->dataflow - (int)b->dataflow};
    size_t i = 0;
    while (i + 1 < SY_LENGTH(differences) && differences[i] == 0)
        i++;
    return (differences[i] > 0) - (differences[i] < 0);
}

static sy_status rank_all(sy_runtime *runtime, sweep *own, int64_t budget, unsigned dataflows,
                          systolic_ranking *ranking) {
    ranking->count = list_candidates(budget, dataflows, NULL);
    if ((double)ranking->count * (double)own->layer_count > MOST_EVALUATIONS)
        return sy_fail(SY_INVALID,
                       "%" PRId64 " designs by %" PRId64 " different layers are over the limit of "
                       "%.0g; lower the budget",
                       ranking->count, own->layer_count, MOST_EVALUATIONS);
    own->candidates = calloc((size_t)ranking->count + 1, sizeof *own->candidates);
    if (!(ranking->best_first = own->candidates))
        return sy_fail_memory();
    list_candidates(budget, dataflows, own->candidates);
    SY_TRY(sy_parallel_for(runtime, 0, ranking->count, evaluate, own));
    if (atomic_load(&own->overflows))
        return sy_fail(SY_INVALID, "the counts of some design overflow 64 bits");
    qsort(own->candidates, (size_t)ranking->count, sizeof *own->candidates, compare_candidates);
    return SY_OK;
}

sy_status systolic_sweep(sy_runtime *runtime, const systolic_design *base,
                         const systolic_network *network, int64_t budget, unsigned dataflows,
                         systolic_ranking *ranking) {
    *ranking = (systolic_ranking){0};
    sweep own = {base, calloc((size_t)network->count, sizeof *own.layers)};
    if (!own.layers)
        return sy_fail_memory();
    gather_layers(&own, network);
    bool overflows = false;
    for (int64_t i = 0; i < network->count; i++)
        ranking->macs = plus(&overflows, ranking->macs, network->layers[i].macs);
    atomic_store(&own.overflows, overflows);
    sy_status status = rank_all(runtime, &own, budget, dataflows, ranking);
    free(own.layers);
    return status;
}

double systolic_candidate_utilisation(const systolic_ranking *ranking, int64_t rank) {
    const systolic_candidate *own = &ranking->best_first[rank];
    return systolic_utilisation(&(systolic_design){own->rows, own->columns}, ranking->macs,
                                own->cycles);
}

static plot_point point_of(const void *ranking, int64_t rank) {
    const systolic_candidate *own = &((const systolic_ranking *)ranking)->best_first[rank];
    return (plot_point){(double)size_of(own), (double)own->cycles, (int)own->dataflow};
}

sy_status systolic_ranking_plot(const systolic_ranking *ranking, const char *path) {
    const systolic_candidate *best = ranking->best_first;
    char title[160];
    snprintf(title, sizeof title,
             "%" PRId64 " designs; the fastest is %d x %d, %s, with %" PRId64 " cycles",
             ranking->count, best->rows, best->columns, systolic_dataflow_names[best->dataflow],
             best->cycles);
    plot all = {title,          "Processing elements",
                "Cycles",       {"output-stationary", "weight-stationary", "input-stationary"},
                ranking->count, point_of,
                ranking};
    return sy_file_replace(path, plot_write_svg, &all);
}
