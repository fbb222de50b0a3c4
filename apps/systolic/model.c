/* The counts in closed form, and the memory's model. No access count exceeds the layer's
 * multiply-accumulates, which are known to fit, so only cycles and sums need checks. */
#include "systolic/systolic.h"

#include "base/common.h"
#include "systolic/checked.h"

bool systolic_predict(const systolic_design *design, const systolic_layer *layer,
                      systolic_activity *activity) {
    const systolic_mapping map = systolic_map(design, layer->m, layer->n, layer->k);
    bool overflows = false;
    int64_t period = plus(&overflows, map.time, map.loading + design->rows + design->columns - 2);
    int64_t folds = map.row_folds * map.column_folds;
    *activity = (systolic_activity){folds, times(&overflows, folds, period), layer->macs};
    if (overflows)
        return false;

    /* The last fold's first cycle, and its last row and column. */
    int64_t start = activity->cycles - period;
    int64_t row = (map.rows - 1) % design->rows, column = (map.columns - 1) % design->columns;
    int64_t last_enters = start + map.loading + map.time - 1;
    activity->sram[map.side] =
        (systolic_accesses){map.rows * map.time * map.column_folds, map.loading, last_enters + row};
    if (design->dataflow == OUTPUT_STATIONARY) {
        activity->sram[map.top] =
            (systolic_accesses){map.columns * map.time * map.row_folds, 0, last_enters + column};
        activity->sram[OFMAP] =
            (systolic_accesses){map.rows * map.columns, map.time - 1, last_enters + row + column};
    } else {
        activity->sram[map.top] = (systolic_accesses){
            map.rows * map.columns, sy_max(design->rows - map.rows, 0), start + map.loading - 1};
        activity->sram[OFMAP] = (systolic_accesses){map.columns * map.time * map.row_folds,
                                                    map.loading + design->rows - 1,
                                                    last_enters + design->rows - 1 + column};
    }
    return true;
}

/* Of words that are used in turn, time after time, a buffer keeps as many as it holds. The others
 * move again each time. */
static int64_t moved_again(int64_t words, int64_t uses, int64_t held) {
    return (uses - 1) * sy_max(words - held, 0);
}

/* The same for each column fold's own panel, which its row folds share. */
static int64_t panels_moved_again(const systolic_design *design, const systolic_mapping *map,
                                  int64_t held) {
    int64_t whole = map->columns / design->columns, rest = map->columns % design->columns;
    return (whole ? whole * moved_again(map->time * design->columns, map->row_folds, held) : 0) +
           moved_again(map->time * rest, map->row_folds, held);
}

/* Windows overlap, so even one pass reads an input many times. Between those reads come the rest of
 * a band of the input; or with stationary weights, all of it. */
static int64_t inputs_fetched(const systolic_design *design, const systolic_layer *layer,
                              int64_t passes, int64_t held) {
    int64_t between = design->dataflow == WEIGHT_STATIONARY ? layer->inputs : layer->band;
    int64_t pass = layer->inputs, repeats = layer->m * layer->k - layer->inputs;
    if (held < between && repeats > 0)
        pass += (int64_t)((__int128)repeats * (between - held) / between);
    return pass + moved_again(pass, passes, sy_min(held, layer->inputs));
}

static void add_traffic(const systolic_design *design, const systolic_layer *layer,
                        const int64_t held[OPERANDS], systolic_cost *cost) {
    const systolic_mapping map = systolic_map(design, layer->m, layer->n, layer->k);
    int64_t weights = layer->n * layer->k;
    cost->dram[IFMAP] =
        inputs_fetched(design, layer, map.side == IFMAP ? map.column_folds : 1, held[IFMAP]);
    cost->dram[FILTER] = weights;
    if (design->dataflow == INPUT_STATIONARY)
        cost->dram[FILTER] += moved_again(weights, map.column_folds, held[FILTER]);
    if (design->dataflow == OUTPUT_STATIONARY)
        cost->dram[FILTER] += panels_moved_again(design, &map, held[FILTER]);
    cost->read_back =
        design->dataflow == OUTPUT_STATIONARY ? 0 : panels_moved_again(design, &map, held[OFMAP]);
    cost->dram[OFMAP] = layer->m * layer->n + cost->read_back;
}

/* The array uses one half of each SRAM while the other is filled or emptied. So all but one half's
 * worth of the traffic must move while it runs. */
bool systolic_add_memory(const systolic_design *design, const systolic_layer *layer,
                         systolic_cost *cost) {
    int64_t held[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        held[i] = design->sram_words[i] / 2;
    add_traffic(design, layer, held, cost);

    bool overflows = false;
    int64_t most_meanwhile = 1;
    cost->dram_words = 0;
    for (int i = 0; i < OPERANDS; i++) {
        int64_t words = plus(&overflows, cost->dram[i], i == OFMAP ? cost->read_back : 0);
        cost->dram_words = plus(&overflows, cost->dram_words, words);
        most_meanwhile = sy_max(most_meanwhile, words - held[i]);
        cost->busy[i] = design->bandwidth ? parts_of(words, design->bandwidth) : 0;
    }
    cost->needed_bandwidth = parts_of(most_meanwhile, cost->array.cycles);
    cost->cycles = design->bandwidth && design->bandwidth < cost->needed_bandwidth
                       ? parts_of(most_meanwhile, design->bandwidth)
                       : cost->array.cycles;
    cost->stalls = cost->cycles - cost->array.cycles;
    cost->cold_cycles = 0;
    for (int i = 0; i < OPERANDS; i++) {
        cost->busy[i] = sy_max(cost->busy[i], cost->cycles);
        cost->cold_cycles = sy_max(cost->cold_cycles, cost->busy[i]);
    }
    return !overflows;
}

double systolic_utilisation(const systolic_design *design, int64_t macs, int64_t cycles) {
    return 100 * (double)macs / ((double)cycles * (double)(design->rows * design->columns));
}

double systolic_mapping_efficiency(const systolic_design *design, const systolic_layer *layer) {
    const systolic_mapping map = systolic_map(design, layer->m, layer->n, layer->k);
    return systolic_utilisation(design, map.rows * map.columns, map.row_folds * map.column_folds);
}
