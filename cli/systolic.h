/* What the parts of systole systolic share. */
#ifndef CLI_SYSTOLIC_H
#define CLI_SYSTOLIC_H

#include "cli.h"
#include "systolic/network.h"

typedef struct systolic_request {
    sy_runtime *runtime;
    const options *given;
    systolic_config config;       /* with the options that override it applied */
    bool has_array, has_dataflow; /* whether options chose them */
    const char *config_path, *topology, *folder, *list, *output, *html, *vcd, *plot;
    systolic_kind kind;
    bool simulates;
    int64_t budget, top;
} systolic_request;

/* These return 0, or an exit status after printing why. */

/* systolic_watch.c */
int watch_product(systolic_request *asked);
int watch_sort(systolic_request *asked);

/* systolic_network.c */
int run_network(const systolic_request *asked);

/* systolic.c */
void begin_systolic_json(const systolic_request *asked, bool simulates, double seconds);
void print_design_json(const systolic_design *design);

#endif
