/* systole systolic: its options, and which of its jobs they ask for. */
#include "systolic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    ARRAY = 512,
    DATAFLOW,
    BANDWIDTH,
    SORT,
    HTML,
    VCD,
    PLOT,
    SIMULATE,
    SWEEP,
    TOP
};

static systolic_request own;
static systolic_design overrides;

static int read_array(const char *text) {
    char *end = NULL;
    overrides.rows = overrides.columns = strtoll(text, &end, 10);
    if (end != text && *end && strchr("xX,", *end))
        overrides.columns = strtoll(end + 1, &end, 10);
    own.has_array = true;
    if (*end || overrides.rows < 1 || overrides.rows > SYSTOLIC_MOST_SIDE ||
        overrides.columns < 1 || overrides.columns > SYSTOLIC_MOST_SIDE)
        return bad_usage("--array is \"%s\", not ROWSxCOLUMNS with each from 1 to %d", text,
                         SYSTOLIC_MOST_SIDE);
    return 0;
}

static int read_option(int code, const char *value) {
    static const struct {
        int code;
        const char **text;
    } texts[] = {{'c', &own.config_path}, {'t', &own.topology}, {'p', &own.folder},
                 {'o', &own.output},      {SORT, &own.list},    {HTML, &own.html},
                 {VCD, &own.vcd},         {PLOT, &own.plot}};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        if (code == texts[i].code)
            *texts[i].text = value;
    switch (code) {
    case 'i':
        own.kind = strcasecmp(value, "conv") == 0   ? CONVOLUTIONS
                   : strcasecmp(value, "gemm") == 0 ? PRODUCTS
                                                    : ANY_KIND;
        return own.kind != ANY_KIND ? 0 : bad_usage("-i is \"%s\", not conv or gemm", value);
    case ARRAY:
        return read_array(value);
    case DATAFLOW:
        own.has_dataflow = systolic_find_dataflow(value, &overrides.dataflow);
        return own.has_dataflow ? 0 : bad_usage("--dataflow is \"%s\", not os, ws or is", value);
    case BANDWIDTH:
        return read_number("--bandwidth", value, 1, INT32_MAX, &overrides.bandwidth);
    case SIMULATE:
        own.simulates = true;
        return 0;
    case SWEEP:
        return read_number("--sweep", value, 1, SYSTOLIC_MOST_BUDGET, &own.budget);
    case TOP:
        return read_number("--top", value, 1, INT64_MAX, &own.top);
    default:
        return 0;
    }
}

/* An option that would have no effect is more likely a mistake than not. */
static int check_usage(const options *given) {
    bool is_sweep = own.budget, is_network = own.topology && !is_sweep;
    bool is_watch = !own.topology && !is_sweep, is_product = is_watch && !own.list;
    bool wants_model = given->algorithm && strcasecmp(given->algorithm, "closed-form") == 0;
    const struct {
        bool is_given, applies;
        const char *name;
    } uses[] = {{own.folder, !is_watch, "-p"},
                {own.kind != ANY_KIND, !is_watch, "-i"},
                {overrides.bandwidth, !is_watch, "--bandwidth"},
                {own.list, is_watch, "--sort"},
                {own.output, is_watch, "-o"},
                {own.vcd, is_watch, "--vcd"},
                {given->operand_count, is_watch, "a matrix"},
                {own.html, !is_sweep, "--html"},
                {own.simulates, !is_sweep && !wants_model, "simulating"},
                {wants_model, !is_watch, "the closed form"},
                {own.has_array, is_network || is_product, "--array"},
                {own.has_dataflow, !own.list, "--dataflow"},
                {own.config_path, !own.list, "-c"},
                {own.plot, is_sweep, "--plot"},
                {own.top, is_sweep, "--top"}};
    if (!own.topology && (is_sweep || own.folder || (own.config_path && !given->operand_count)))
        return bad_usage("a network needs its topology, as -t FILE");
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++)
        if (uses[i].is_given && !uses[i].applies)
            return bad_usage("%s does not go with %s", uses[i].name,
                             is_sweep     ? "a sweep"
                             : is_network ? "a network's closed form"
                             : own.list   ? "a sort"
                                          : "a single product");
    return 0;
}

static int run(sy_runtime *runtime, const options *given) {
    own.runtime = runtime;
    own.given = given;
    own.simulates |= given->algorithm && strcasecmp(given->algorithm, "register-level") == 0;
    int status = check_usage(given);
    if (status)
        return status;
    own.config = systolic_default_config;
    if (own.config_path && systolic_config_read(own.config_path, &own.config) != SY_OK)
        return call_failed();
    systolic_design *design = &own.config.design;
    if (own.has_array) {
        design->rows = overrides.rows;
        design->columns = overrides.columns;
    }
    design->dataflow = own.has_dataflow ? overrides.dataflow : design->dataflow;
    design->bandwidth = overrides.bandwidth ? overrides.bandwidth : design->bandwidth;
    return own.topology ? run_network(&own) : own.list ? watch_sort(&own) : watch_product(&own);
}

void begin_systolic_json(const systolic_request *asked, bool simulates, double seconds) {
    begin_json(asked->runtime, "cpu", simulates ? "register-level" : "closed-form", seconds,
               seconds);
}

void print_design_json(const systolic_design *design) {
    printf("\"rows\": %" PRId64 ", \"columns\": %" PRId64 ", \"dataflow\": \"%s\"", design->rows,
           design->columns, systolic_dataflow_names[design->dataflow]);
}

const command systolic_command = {
    .name = "systolic",
    .summary = "simulate a systolic array, or size one for a network",
    .help =
        "usage: systole systolic [A B]          watch a product: \"[[1,2],[3,4]]\", or .npy files\n"
        "       systole systolic --sort LIST    watch a sort: 5,2,9,1, or a .npy file\n"
        "       systole systolic -c CONFIG -t TOPOLOGY -p OUTDIR   cost a network, as SCALE-Sim\n"
        "       systole systolic -t TOPOLOGY --sweep N             rank all arrays of up to N\n\n"
        "  --array RxC     the rows and columns of processing elements\n"
        "  --dataflow D    os, ws or is: whether outputs, weights or inputs stay in place\n"
        "  --html FILE     write a page: a player, or a table of the layers\n"
        "  --vcd FILE      write the registers, for a waveform viewer\n"
        "  -o, --output F  write the product or the sorted list, as .npy\n"
        "  -c, --config F  the array and its memory; by default 32x32, ws, with SRAMs of 64 kB\n"
        "  -t, --topology F  the network's layers\n"
        "  -i KIND         conv or gemm; by default the topology tells\n"
        "  -p DIR          write the reports into DIR/RUN_NAME\n"
        "  --bandwidth W   words a cycle between each SRAM and the DRAM\n"
        "  --simulate      run each layer at register level, and verify its values\n"
        "  --plot FILE     draw a sweep's cycles against size, as SVG\n"
        "  --top N         list only a sweep's best N\n",
    .algorithms = (const char *[]){"auto", "closed-form", "register-level", NULL},
    .is_host_only = true,
    .short_options = "c:t:p:i:o:l:s:", /* SCALE-Sim's -l and -s have nothing to do here */
    .long_options = (const struct option[]){{"config", required_argument, NULL, 'c'},
                                            {"topology", required_argument, NULL, 't'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"array", required_argument, NULL, ARRAY},
                                            {"dataflow", required_argument, NULL, DATAFLOW},
                                            {"bandwidth", required_argument, NULL, BANDWIDTH},
                                            {"sort", required_argument, NULL, SORT},
                                            {"html", required_argument, NULL, HTML},
                                            {"vcd", required_argument, NULL, VCD},
                                            {"plot", required_argument, NULL, PLOT},
                                            {"simulate", no_argument, NULL, SIMULATE},
                                            {"sweep", required_argument, NULL, SWEEP},
                                            {"top", required_argument, NULL, TOP},
                                            {0}},
    .read_option = read_option,
    .run = run};
