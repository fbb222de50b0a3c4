/* Whole networks: SCALE-Sim's files, the costs of all layers, and the search for the best array. */
#ifndef SYSTOLIC_NETWORK_H
#define SYSTOLIC_NETWORK_H

#include "systolic/systolic.h"

#include <stdio.h>

typedef struct systolic_config {
    char run_name[128];
    systolic_design design;
} systolic_config;

/* config.c */
extern const systolic_config systolic_default_config;
sy_status systolic_config_read(const char *path, systolic_config *config);

typedef enum systolic_kind {
    ANY_KIND,
    CONVOLUTIONS,
    PRODUCTS
} systolic_kind;

typedef struct systolic_network {
    systolic_layer *layers;
    int64_t count;
} systolic_network;

/* topology.c. The network is to be freed even after a failure. */
sy_status systolic_network_read(const char *path, systolic_kind kind, systolic_network *network);
void systolic_network_free(systolic_network *network);

typedef struct systolic_results {
    const systolic_config *config;
    const systolic_network *network;
    systolic_cost *costs; /* the caller's, one for each layer */
    /* Sums, except that the bandwidth is the most that any layer needs. */
    int64_t macs, cycles, stalls, dram_words, needed_bandwidth;
} systolic_results;

/* network.c. The second runs every layer at register level, on random values, and verifies it.
 * progress hears how many are done, from any thread. */
sy_status systolic_network_predict(systolic_results *results);
sy_status systolic_network_simulate(sy_runtime *runtime, systolic_results *results,
                                    void (*progress)(int64_t done, int64_t count));

typedef struct systolic_candidate {
    int32_t rows, columns;
    systolic_dataflow dataflow;
    int64_t cycles, stalls, dram_words;
} systolic_candidate;

typedef struct systolic_ranking {
    systolic_candidate *best_first; /* from malloc */
    int64_t count, macs;
} systolic_ranking;

#define SYSTOLIC_MOST_BUDGET (1 << 18)

/* sweep.c: tries every array of up to budget elements, with the base's memory. dataflows has a bit
 * for each to try. */
sy_status systolic_sweep(sy_runtime *runtime, const systolic_design *base,
                         const systolic_network *network, int64_t budget, unsigned dataflows,
                         systolic_ranking *ranking);
double systolic_candidate_utilisation(const systolic_ranking *ranking, int64_t rank);
sy_status systolic_ranking_plot(const systolic_ranking *ranking, const char *path);

/* reports.c: the first two create FOLDER/RUN_NAME, and write there. */
sy_status systolic_write_reports(const systolic_results *results, const char *folder);
sy_status systolic_write_ranking(const systolic_ranking *ranking, const systolic_config *config,
                                 const char *folder);
sy_status systolic_write_summary_page(const systolic_results *results, const char *path);

#endif
