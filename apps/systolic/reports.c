/* The files of a run: SCALE-Sim's three reports, one of our own with the layers' names, a sweep's
 * ranking, and a page. */
#include "systolic/network.h"

#include "base/common.h"
#include "base/file.h"
#include "text/table.h"
#include "text/text.h"

#include <string.h>

typedef struct report {
    const char *name, *header;
    void (*write_row)(FILE *file, const systolic_design *design, const systolic_layer *layer,
                      const systolic_cost *cost);
} report;

/* SCALE-Sim puts a space before each cell but the first, and a comma after all. */
static void write_count(FILE *file, int64_t count) {
    fprintf(file, " %" PRId64 ",", count);
}

static void write_real(FILE *file, double value) {
    text_number number = text_of_real(value);
    fprintf(file, " %s%s,", number.text, strpbrk(number.text, ".e") ? "" : ".0");
}

static void write_compute(FILE *file, const systolic_design *design, const systolic_layer *layer,
                          const systolic_cost *cost) {
    write_count(file, cost->cold_cycles - 1);
    write_count(file, cost->cycles - 1);
    write_count(file, cost->stalls);
    write_real(file, systolic_utilisation(design, cost->array.macs, cost->cycles));
    write_real(file, systolic_mapping_efficiency(design, layer));
    write_real(file, systolic_utilisation(design, cost->array.macs, cost->array.cycles));
}

static void write_bandwidth(FILE *file, const systolic_design *design, const systolic_layer *layer,
                            const systolic_cost *cost) {
    (void)design, (void)layer;
    for (int i = 0; i < OPERANDS; i++)
        write_real(file, (double)cost->array.sram[i].count / (double)cost->cycles);
    for (int i = 0; i < OPERANDS; i++)
        write_real(file, (double)(cost->dram[i] + (i == OFMAP ? cost->read_back : 0)) /
                             (double)cost->busy[i]);
}

static void write_accesses(FILE *file, systolic_accesses accesses) {
    write_count(file, accesses.first);
    write_count(file, accesses.last);
    write_count(file, accesses.count);
}

/* Reading from the DRAM ends with the layer, and writing to it begins with it. */
static void write_details(FILE *file, const systolic_design *design, const systolic_layer *layer,
                          const systolic_cost *cost) {
    (void)design, (void)layer;
    for (int i = 0; i < OPERANDS; i++) {
        const systolic_accesses *sram = &cost->array.sram[i];
        write_accesses(file,
                       (systolic_accesses){sram->count, sram->first, sram->last + cost->stalls});
    }
    for (int i = 0; i < OPERANDS; i++) {
        int64_t first = i == OFMAP ? 0 : cost->cycles - cost->busy[i];
        write_accesses(file, (systolic_accesses){cost->dram[i], first, first + cost->busy[i] - 1});
    }
}

static void write_layer(FILE *file, const systolic_design *design, const systolic_layer *layer,
                        const systolic_cost *cost) {
    (void)design;
    table_write_text(file, layer->name);
    const int64_t counts[] = {
        layer->m,     layer->n,     layer->k,        layer->macs,      cost->array.folds,
        cost->cycles, cost->stalls, cost->read_back, cost->dram_words, cost->needed_bandwidth};
    for (size_t i = 0; i < SY_LENGTH(counts); i++)
        fprintf(file, ",%" PRId64, counts[i]);
}

#define ACCESSES(memory, operand, kind)                                                            \
    " " memory " " operand " Start Cycle, " memory " " operand " Stop Cycle, " memory " " operand  \
    " " kind ","
#define ALL_ACCESSES(memory)                                                                       \
    ACCESSES(memory, "IFMAP", "Reads")                                                             \
    ACCESSES(memory, "Filter", "Reads") ACCESSES(memory, "OFMAP", "Writes")

static const report reports[] = {
    {"COMPUTE_REPORT.csv",
     " Total Cycles (incl. prefetch), Total Cycles, Stall Cycles, Overall Util %, Mapping "
     "Efficiency %, Compute Util %,",
     write_compute},
    {"BANDWIDTH_REPORT.csv",
     " Avg IFMAP SRAM BW, Avg FILTER SRAM BW, Avg OFMAP SRAM BW, Avg IFMAP DRAM BW, Avg FILTER "
     "DRAM "
     "BW, Avg OFMAP DRAM BW,",
     write_bandwidth},
    {"DETAILED_ACCESS_REPORT.csv", ALL_ACCESSES("SRAM") ALL_ACCESSES("DRAM"), write_details},
    {"LAYERS.csv",
     "Name,M,N,K,MACs,Folds,Cycles,Stall Cycles,DRAM OFMAP Reads,DRAM Words,Stall-free Bandwidth",
     write_layer}};

static sy_status make_path(const char *folder, const systolic_config *config, const char *name,
                           char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s/%s/%s", *folder ? folder : ".", config->run_name, name) >=
        PATH_MAX)
        return sy_fail(SY_FILE_ERROR, "the path of %s is too long", name);
    sy_file_make_folders(path, 0777);
    return SY_OK;
}

static sy_status draft_report(const systolic_results *results, const report *kind,
                              const char *folder, char path[PATH_MAX], sy_draft *draft) {
    SY_TRY(make_path(folder, results->config, kind->name, path));
    SY_TRY(sy_draft_begin(path, draft));
    fprintf(draft->file, "LayerID,%s\n", kind->header);
    for (int64_t i = 0; i < results->network->count; i++) {
        fprintf(draft->file, "%" PRId64 ",", i);
        kind->write_row(draft->file, &results->config->design, &results->network->layers[i],
                        &results->costs[i]);
        fputc('\n', draft->file);
    }
    return fflush(draft->file) == 0 && !ferror(draft->file) ? SY_OK : sy_fail_writing(path);
}

/* None replaces an earlier run's until all are whole. */
sy_status systolic_write_reports(const systolic_results *results, const char *folder) {
    char paths[SY_LENGTH(reports)][PATH_MAX];
    sy_draft drafts[SY_LENGTH(reports)] = {0};
    sy_status status = SY_OK;
    for (size_t i = 0; i < SY_LENGTH(reports) && status == SY_OK; i++)
        status = draft_report(results, &reports[i], folder, paths[i], &drafts[i]);
    for (size_t i = 0; i < SY_LENGTH(reports); i++)
        status = sy_draft_end(&drafts[i], status, false);
    return status;
}

static sy_status write_candidates(FILE *file, void *arg) {
    const systolic_ranking *ranking = arg;
    fputs("Rank,Rows,Columns,Dataflow,Elements,Cycles,Stall Cycles,Util %,DRAM Words\n", file);
    for (int64_t i = 0; i < ranking->count; i++) {
        const systolic_candidate *own = &ranking->best_first[i];
        fprintf(file, "%" PRId64 ",%d,%d,%s,%d,%" PRId64 ",%" PRId64 ",%.6g,%" PRId64 "\n", i + 1,
                own->rows, own->columns, systolic_dataflow_names[own->dataflow],
                own->rows * own->columns, own->cycles, own->stalls,
                systolic_candidate_utilisation(ranking, i), own->dram_words);
    }
    return SY_OK;
}

sy_status systolic_write_ranking(const systolic_ranking *ranking, const systolic_config *config,
                                 const char *folder) {
    char path[PATH_MAX];
    SY_TRY(make_path(folder, config, "SWEEP.csv", path));
    SY_TRY(sy_file_replace(path, write_candidates, (void *)ranking));
    SY_TRY(make_path(folder, config, "SWEEP.svg", path));
    return systolic_ranking_plot(ranking, path);
}

static sy_status write_summary(FILE *file, void *arg) {
    const systolic_results *results = arg;
    const systolic_design *design = &results->config->design;
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>Layers</title>\n"
          "<style>:root{color-scheme:light dark}body{font:15px system-ui,sans-serif;margin:1.5rem}"
          "td,th{white-space:nowrap;padding:.1rem "
          ".7rem;text-align:right}:is(td,th):first-child{text-align:left}"
          "</style>\n<h1>",
          file);
    text_write_markup(file, results->config->run_name);
    fprintf(file,
            "</h1>\n<p>%" PRId64 " x %" PRId64 ", %s: %" PRId64 " cycles, of which %" PRId64
            " are stalls.</p>\n<table>\n<tr><th>Layer<th>MACs<th>Cycles<th>Stalls<th>DRAM words"
            "<th>Stall-free bandwidth<th>Utilisation\n",
            design->rows, design->columns, systolic_dataflow_names[design->dataflow],
            results->cycles, results->stalls);
    for (int64_t i = 0; i < results->network->count; i++) {
        const systolic_cost *cost = &results->costs[i];
        double used = systolic_utilisation(design, cost->array.macs, cost->cycles);
        fputs("<tr><td>", file);
        text_write_markup(file, results->network->layers[i].name);
        fprintf(file,
                "<td>%" PRId64 "<td>%" PRId64 "<td>%" PRId64 "<td>%" PRId64 "<td>%" PRId64
                "<td>%.1f%% <meter max=\"100\" value=\"%.1f\"></meter>\n",
                cost->array.macs, cost->cycles, cost->stalls, cost->dram_words,
                cost->needed_bandwidth, used, used);
    }
    fputs("</table>\n", file);
    return SY_OK;
}

sy_status systolic_write_summary_page(const systolic_results *results, const char *path) {
    return sy_file_replace(path, write_summary, (void *)results);
}
