/* systole systolic, for a whole network on one array or on all within a budget. */
#include "systolic.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    USUALLY_LISTED = 15
};

typedef struct study {
    const systolic_request *asked;
    systolic_network network;
    systolic_results results;
    systolic_ranking ranking;
    double seconds;
} study;

typedef struct member {
    const char *key; /* NULL ends a list */
    int64_t value;
} member;

static void print_members(const member *members, double utilisation) {
    for (; members->key; members++)
        printf(", \"%s\": %" PRId64, members->key, members->value);
    printf(", \"utilisation\": %.9g", utilisation);
}

static void print_layer_json(const systolic_design *design, const systolic_layer *layer,
                             const systolic_cost *cost) {
    fputs("{\"name\": ", stdout);
    print_json_string(layer->name);
    print_members((const member[]){{"m", layer->m},
                                   {"n", layer->n},
                                   {"k", layer->k},
                                   {"macs", cost->array.macs},
                                   {"folds", cost->array.folds},
                                   {"cycles", cost->cycles},
                                   {"stall_cycles", cost->stalls},
                                   {"sram_ifmap_reads", cost->array.sram[IFMAP].count},
                                   {"sram_filter_reads", cost->array.sram[FILTER].count},
                                   {"sram_ofmap_writes", cost->array.sram[OFMAP].count},
                                   {"dram_ifmap_reads", cost->dram[IFMAP]},
                                   {"dram_filter_reads", cost->dram[FILTER]},
                                   {"dram_ofmap_writes", cost->dram[OFMAP]},
                                   {"dram_ofmap_reads", cost->read_back},
                                   {"stall_free_bandwidth", cost->needed_bandwidth},
                                   {0}},
                  systolic_utilisation(design, cost->array.macs, cost->cycles));
    printf(", \"mapping_efficiency\": %.9g}", systolic_mapping_efficiency(design, layer));
}

static void print_results_json(const study *own) {
    const systolic_results *all = &own->results;
    const systolic_design *design = &own->asked->config.design;
    begin_systolic_json(own->asked, own->asked->simulates, own->seconds);
    printf(", \"verified\": %s, \"run_name\": ", own->asked->simulates ? "true" : "false");
    print_json_string(own->asked->config.run_name);
    fputs(", ", stdout);
    print_design_json(design);
    print_members((const member[]){{"macs", all->macs},
                                   {"cycles", all->cycles},
                                   {"stall_cycles", all->stalls},
                                   {"dram_words", all->dram_words},
                                   {"stall_free_bandwidth", all->needed_bandwidth},
                                   {0}},
                  systolic_utilisation(design, all->macs, all->cycles));
    fputs(", \"layers\": [", stdout);
    for (int64_t i = 0; i < own->network.count; i++) {
        fputs(i ? ", " : "", stdout);
        print_layer_json(design, &own->network.layers[i], &all->costs[i]);
    }
    puts("]}");
}

static void print_line(const systolic_design *design, const char *name, int64_t macs,
                       int64_t cycles, int64_t stalls, int64_t dram_words, int64_t bandwidth) {
    printf("%16" PRId64 " %14" PRId64 " %14" PRId64 " %6.1f %14" PRId64 " %9" PRId64 "  %s\n", macs,
           cycles, stalls, systolic_utilisation(design, macs, cycles), dram_words, bandwidth, name);
}

static void print_results(const study *own) {
    const systolic_results *all = &own->results;
    const systolic_design *design = &own->asked->config.design;
    printf("%16s %14s %14s %6s %14s %9s  %s\n", "MACs", "cycles", "stalls", "util %", "DRAM words",
           "needs w/c", "layer");
    for (int64_t i = 0; i < own->network.count; i++) {
        const systolic_cost *cost = &all->costs[i];
        print_line(design, own->network.layers[i].name, cost->array.macs, cost->cycles,
                   cost->stalls, cost->dram_words, cost->needed_bandwidth);
    }
    print_line(design, "(all)", all->macs, all->cycles, all->stalls, all->dram_words,
               all->needed_bandwidth);
    printf("\n%" PRId64 " x %" PRId64
           ", %s, %s in %.3f ms. \"needs w/c\" is the DRAM bandwidth, in "
           "words a cycle, that avoids stalls.\n",
           design->rows, design->columns, systolic_dataflow_names[design->dataflow],
           own->asked->simulates ? "simulated and verified" : "by the closed form",
           own->seconds * 1e3);
}

static void show_progress(int64_t done, int64_t count) {
    progress_set("simulating layer", done < count ? done : count - 1, count);
}

static sy_status cost_layers(void *arg) {
    study *own = arg;
    if (!own->asked->simulates)
        return systolic_network_predict(&own->results);
    show_progress(0, own->network.count);
    return systolic_network_simulate(own->asked->runtime, &own->results, show_progress);
}

static int study_one(study *own) {
    const systolic_request *asked = own->asked;
    own->results = (systolic_results){&asked->config, &own->network,
                                      calloc((size_t)own->network.count, sizeof(systolic_cost))};
    if (!own->results.costs)
        return job_failed("the host is out of memory");
    if (time_repeats(asked->given, NULL, cost_layers, own, &own->seconds))
        return EXIT_JOB_FAILED;
    if ((asked->folder && systolic_write_reports(&own->results, asked->folder) != SY_OK) ||
        (asked->html && systolic_write_summary_page(&own->results, asked->html) != SY_OK))
        return call_failed();
    progress_stop();
    (asked->given->json ? print_results_json : print_results)(own);
    return 0;
}

static void print_ranking_json(const study *own, int64_t listed) {
    begin_systolic_json(own->asked, false, own->seconds);
    printf(", \"macs\": %" PRId64 ", \"design_count\": %" PRId64 ", \"designs\": [",
           own->ranking.macs, own->ranking.count);
    for (int64_t i = 0; i < listed; i++) {
        const systolic_candidate *next = &own->ranking.best_first[i];
        fputs(i ? "}, {" : "{", stdout);
        print_design_json(&(systolic_design){next->rows, next->columns, next->dataflow});
        print_members((const member[]){{"cycles", next->cycles},
                                       {"stall_cycles", next->stalls},
                                       {"dram_words", next->dram_words},
                                       {0}},
                      systolic_candidate_utilisation(&own->ranking, i));
    }
    puts("}]}");
}

static void print_ranking(const study *own, int64_t listed) {
    printf("%5s %6s %8s %9s %14s %14s %6s %14s\n", "rank", "rows", "columns", "dataflow", "cycles",
           "stalls", "util %", "DRAM words");
    for (int64_t i = 0; i < listed; i++) {
        const systolic_candidate *next = &own->ranking.best_first[i];
        printf("%5" PRId64 " %6d %8d %9s %14" PRId64 " %14" PRId64 " %6.1f %14" PRId64 "\n", i + 1,
               next->rows, next->columns, systolic_dataflow_names[next->dataflow], next->cycles,
               next->stalls, systolic_candidate_utilisation(&own->ranking, i), next->dram_words);
    }
    printf("\n%" PRId64 " designs in %.3f ms.%s\n", own->ranking.count, own->seconds * 1e3,
           own->asked->folder ? "" : " -p DIR writes them all, with a plot.");
}

static sy_status rank(void *arg) {
    study *own = arg;
    const systolic_request *asked = own->asked;
    free(own->ranking.best_first);
    return systolic_sweep(asked->runtime, &asked->config.design, &own->network, asked->budget,
                          asked->has_dataflow ? 1U << asked->config.design.dataflow : ~0U,
                          &own->ranking);
}

static int study_all(study *own) {
    const systolic_request *asked = own->asked;
    progress_set("sweeping", 0, 0);
    if (time_repeats(asked->given, NULL, rank, own, &own->seconds))
        return EXIT_JOB_FAILED;
    progress_set("writing", 0, 0);
    if ((asked->folder &&
         systolic_write_ranking(&own->ranking, &asked->config, asked->folder) != SY_OK) ||
        (asked->plot && systolic_ranking_plot(&own->ranking, asked->plot) != SY_OK))
        return call_failed();
    progress_stop();
    int64_t most = asked->top ? asked->top : asked->given->json ? INT64_MAX : USUALLY_LISTED;
    (asked->given->json ? print_ranking_json : print_ranking)(
        own, most < own->ranking.count ? most : own->ranking.count);
    return 0;
}

int run_network(const systolic_request *asked) {
    study own = {asked};
    int status = systolic_network_read(asked->topology, asked->kind, &own.network) != SY_OK
                     ? call_failed()
                 : asked->budget ? study_all(&own)
                                 : study_one(&own);
    free(own.results.costs);
    free(own.ranking.best_first);
    systolic_network_free(&own.network);
    return status;
}
