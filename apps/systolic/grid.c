/* A whole product on the grid: its folds, shared among the workers. */
#include "systolic/fold.h"

#include "base/common.h"
#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <systole/parallel.h>

enum {
    MOST_ELEMENTS = 1 << 22
};

static const double MOST_ELEMENT_CYCLES = 1e13;

extern const systolic_clock sy_systolic_baseline_kernels, sy_systolic_avx2_kernels,
    sy_systolic_avx512_kernels;

/* Folds that add to the same outputs stay in one task, and in their order. */
typedef struct sharing {
    systolic_run run;
    int64_t task_folds;
    atomic_bool lacks_memory;
} sharing;

double systolic_element_cycles(const systolic_design *design, const systolic_layer *layer) {
    const systolic_mapping map = systolic_map(design, layer->m, layer->n, layer->k);
    /* A tick has a cost of its own, however few the elements. */
    return (double)map.row_folds * (double)map.column_folds *
           ((double)map.time + (double)(map.loading + design->rows + design->columns)) *
           (double)sy_max(design->rows * design->columns, 256);
}

sy_status systolic_check_work(const systolic_design *design, double element_cycles) {
    if (design->rows * design->columns > MOST_ELEMENTS)
        return sy_fail(SY_INVALID, "a simulated array has at most %d elements, not %" PRId64,
                       MOST_ELEMENTS, design->rows * design->columns);
    if (element_cycles > MOST_ELEMENT_CYCLES)
        return sy_fail(SY_INVALID,
                       "simulating this takes %.2g element-cycles, and the limit is %.0g; the "
                       "closed form gives the same counts",
                       element_cycles, MOST_ELEMENT_CYCLES);
    return SY_OK;
}

static void run_tasks(void *arg, int64_t begin, int64_t end, void *activity) {
    sharing *own = arg;
    const systolic_run *run = &own->run;
    int64_t pitch = SYSTOLIC_LANES + sy_round_up(run->design->columns, SYSTOLIC_LANES);
    int64_t plane = (run->design->rows + 1) * pitch;
    size_t bytes = (size_t)(3 * plane) * sizeof(double);
    double *memory = aligned_alloc(SYSTOLIC_LANES * sizeof(double), bytes);
    if (!memory) {
        atomic_store(&own->lacks_memory, true);
        return;
    }
    double *first = memory + pitch + SYSTOLIC_LANES;
    for (int64_t fold = begin * own->task_folds; fold < end * own->task_folds; fold++) {
        memset(memory, 0, bytes);
        systolic_run_fold(run, (systolic_registers){first, first + plane, first + 2 * plane, pitch},
                          fold % run->map.row_folds, fold / run->map.row_folds, activity);
    }
    free(memory);
}

/* Adds an activity that began when the first one ended. */
static void append(void *unused, void *first, const void *second) {
    (void)unused;
    systolic_activity *sum = first;
    const systolic_activity *later = second;
    for (int i = 0; i < OPERANDS && later->folds > 0; i++) {
        sum->sram[i].first = sum->folds > 0 ? sum->sram[i].first : later->sram[i].first;
        sum->sram[i].last = sum->cycles + later->sram[i].last;
        sum->sram[i].count += later->sram[i].count;
    }
    sum->folds += later->folds;
    sum->cycles += later->cycles;
    sum->macs += later->macs;
}

static systolic_matrix turned(systolic_matrix matrix, bool turns) {
    return turns ? (systolic_matrix){matrix.data, matrix.columns, matrix.rows} : matrix;
}

static sy_status begin_film(const systolic_run *run, const systolic_layer *layer) {
    static const char *const kinds[] = {"an output", "a weight", "an input"};
    const systolic_design *design = run->design;
    systolic_film *film = run->film;
    systolic_activity expected;
    systolic_predict(design, layer, &expected);
    *film = (systolic_film){film->most_cells, false,    design->rows, design->columns,
                            expected.folds,   layer->m, layer->n,     {"a", "b", "sum"}};
    if (run->map.side == FILTER) {
        film->names[FROM_SIDE] = "b";
        film->names[FROM_TOP] = "a";
    }
    snprintf(film->title, sizeof film->title,
             "a (%" PRId64 " x %" PRId64 ") times b (%" PRId64 " x %" PRId64
             ") on %s-stationary array of %" PRId64 " x %" PRId64,
             layer->m, layer->k, layer->k, layer->n, kinds[design->dataflow], design->rows,
             design->columns);
    SY_TRY(systolic_film_reserve(film, expected.cycles + 1, expected.sram[OFMAP].count));
    systolic_film_add(film, 0, false);
    return SY_OK;
}

static const systolic_clock *clock_for(sy_runtime *runtime) {
    sy_device_info cpu;
    sy_cpu_tier tier = SY_CPU_BASELINE;
    if (sy_device_describe(runtime, 0, &cpu) == SY_OK)
        while (strcmp(sy_cpu_tier_names[tier], cpu.tier) != 0)
            tier++;
    return SY_FOR_TIER(tier, &sy_systolic_baseline_kernels, &sy_systolic_avx2_kernels,
                       &sy_systolic_avx512_kernels);
}

sy_status systolic_multiply(sy_runtime *runtime, const systolic_design *design,
                            const systolic_product *product, systolic_film *film,
                            systolic_activity *activity) {
    const systolic_layer *layer = &product->layer;
    const systolic_mapping map = systolic_map(design, layer->m, layer->n, layer->k);
    SY_TRY(systolic_check_work(design, systolic_element_cycles(design, layer)));
    bool holds_inputs = design->dataflow == INPUT_STATIONARY;
    sharing own = {{design, clock_for(runtime), map,
                    turned(product->matrices[map.side], design->dataflow == WEIGHT_STATIONARY),
                    turned(product->matrices[map.top], holds_inputs),
                    turned(product->matrices[OFMAP], holds_inputs), film},
                   design->dataflow == OUTPUT_STATIONARY ? 1 : map.row_folds};
    int64_t tasks = map.row_folds * map.column_folds / own.task_folds;
    *activity = (systolic_activity){0};
    if (film) {
        SY_TRY(begin_film(&own.run, layer));
        run_tasks(&own, 0, tasks, activity);
    } else {
        SY_TRY(sy_parallel_reduce(runtime, 0, tasks,
                                  &(sy_reduction){sizeof *activity, NULL, run_tasks, append, &own},
                                  activity));
    }
    return atomic_load(&own.lacks_memory) ? sy_fail_memory() : SY_OK;
}
