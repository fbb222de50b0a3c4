/* systole systolic, for one product or sort of the user's own numbers. */
#include "systolic.h"
#include "systolic/simulate.h"
#include "text/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The limits of films are in element-cycles. */
enum {
    MOST_PRINTED = 20000,
    MOST_IN_A_PAGE = 200000,
    MOST_IN_A_DUMP = 4000000,
    WIDEST_PRINTED_GRID = 10,
    WIDEST_PRINTED_LINE = 32,
    MOST_LISTED = 1024, /* values of a result */
    USUAL_SIDE = 32
};

typedef struct watch {
    systolic_request *asked;
    text_matrix inputs[2], result;
    systolic_film film;
    bool is_filmed, is_printed;
    systolic_product product;
    systolic_activity activity;
    systolic_sorting sorting;
    double seconds;
} watch;

static int copy_out(sy_array *array, text_matrix *made) {
    sy_view view;
    if (sy_array_map(array, SY_READ, &view) != SY_OK)
        return call_failed();
    const int64_t last = view.rank - 1;
    made->rows = last ? view.shape[0] : 1;
    made->columns = view.shape[last];
    if (!(made->values = calloc((size_t)(made->rows * made->columns), sizeof(double))))
        return job_failed("the host is out of memory");
    for (int64_t i = 0; i < made->rows; i++)
        for (int64_t j = 0; j < made->columns; j++)
            made->values[i * made->columns + j] =
                ((const double *)view.data)[i * view.strides[0] + j * view.strides[last]];
    return 0;
}

static int load(sy_runtime *runtime, const char *text, text_matrix *made) {
    if (!is_npy_path(text))
        return text_parse_matrix(text, made) == SY_OK
                   ? 0
                   : bad_usage("\"%.60s\" is neither a .npy file nor a matrix: %s", text,
                               sy_last_error());
    sy_type type = 0;
    sy_shape shape;
    sy_array *array = NULL;
    if (sy_npy_describe(text, &type, &shape) != SY_OK)
        return call_failed();
    if (shape.rank < 1 || shape.rank > 2 || !shape.extent[0] || !shape.extent[shape.rank - 1])
        return job_failed("%s must have one or two axes, and not be empty", text);
    made->has_reals = type == SY_F32 || type == SY_F64;
    int status =
        sy_npy_load(runtime, text, SY_F64, &array) == SY_OK ? copy_out(array, made) : call_failed();
    sy_array_destroy(array);
    return status;
}

static void plan_film(watch *own, double cycles, double elements, bool fits_across) {
    const systolic_request *asked = own->asked;
    own->is_printed = fits_across && (cycles + 1) * elements <= MOST_PRINTED;
    own->is_filmed = own->is_printed || asked->html || asked->vcd;
    own->film.most_cells = asked->html ? MOST_IN_A_PAGE : MOST_IN_A_DUMP;
}

/* Each repeat begins a new one. */
static systolic_film *blank_film(watch *own) {
    systolic_film_free(&own->film);
    own->film = (systolic_film){own->film.most_cells};
    return own->is_filmed ? &own->film : NULL;
}

/* Integers are written as such. */
static int save_result(const watch *own, sy_shape shape) {
    const text_matrix *result = &own->result;
    sy_array *array =
        sy_array_create(own->asked->runtime, result->has_reals ? SY_F64 : SY_I64, shape);
    sy_view view;
    sy_status status = sy_array_map(array, SY_WRITE, &view);
    for (int64_t i = 0; status == SY_OK && i < result->rows * result->columns; i++)
        if (result->has_reals)
            ((double *)view.data)[i] = result->values[i];
        else
            ((int64_t *)view.data)[i] = (int64_t)result->values[i];
    if (status == SY_OK) {
        sy_array_unmap(array);
        status = sy_npy_save(array, own->asked->output);
    }
    sy_array_destroy(array);
    return status == SY_OK ? 0 : call_failed();
}

static int show(const watch *own, sy_shape shape) {
    const systolic_request *asked = own->asked;
    if ((asked->html && systolic_film_write_page(&own->film, asked->html) != SY_OK) ||
        (asked->vcd && systolic_film_write_vcd(&own->film, asked->vcd) != SY_OK))
        return call_failed();
    if (asked->output && save_result(own, shape))
        return EXIT_JOB_FAILED;
    progress_stop();
    if (asked->given->json)
        begin_systolic_json(asked, true, own->seconds);
    else if (own->is_printed && !asked->html && !asked->vcd)
        systolic_film_print(&own->film, stdout);
    else if (!own->is_filmed)
        puts("This is too large to show here; --html and --vcd take more.");
    return 0;
}

/* Prints values that lie some bytes apart. JSON has only strings for those that are not finite. */
static void print_list(const watch *own, const void *first, int64_t count, size_t pitch) {
    putchar('[');
    for (size_t i = 0; i < (size_t)count; i++) {
        double value = *(const double *)((const char *)first + i * pitch);
        const char *quote = own->asked->given->json && !isfinite(value) ? "\"" : "";
        printf("%s%s%s%s", i ? ", " : "", quote, text_of_real(value).text, quote);
    }
    putchar(']');
}

static void print_result(const watch *own, const char *key, bool in_rows) {
    const text_matrix *result = &own->result;
    bool is_json = own->asked->given->json;
    if (result->rows * result->columns <= MOST_LISTED) {
        printf(is_json ? ", \"%s\": %s" : "%s: %s", key, in_rows ? "[" : "");
        for (int64_t i = 0; i < result->rows; i++) {
            fputs(i ? ", " : "", stdout);
            print_list(own, result->values + i * result->columns, result->columns, sizeof(double));
        }
        printf("%s%s", in_rows ? "]" : "", is_json ? "" : "\n");
    }
    if (is_json && own->is_printed) {
        fputs(", \"states\": [", stdout);
        for (size_t frame = 1; frame < own->film.frame_count; frame++) {
            fputs(frame > 1 ? ", " : "", stdout);
            print_list(own, &systolic_film_cells(&own->film, frame)->values[HELD],
                       own->film.rows * own->film.columns, sizeof(systolic_cell));
        }
        putchar(']');
    }
    fputs(is_json ? "}\n" : "", stdout);
}

static double largest_of(const text_matrix *matrix) {
    double largest = 0;
    for (int64_t i = 0; i < matrix->rows * matrix->columns; i++)
        largest = fmax(largest, fabs(matrix->values[i]));
    return largest;
}

static int make_product(watch *own) {
    text_matrix *a = &own->inputs[0], *b = &own->inputs[1];
    if (b->rows == 1 && b->columns == a->columns)
        *b = (text_matrix){b->values, b->columns, 1, b->has_reals};
    if (a->columns != b->rows)
        return job_failed("a has %" PRId64 " columns but b has %" PRId64 " rows", a->columns,
                          b->rows);
    bool has_reals = a->has_reals || b->has_reals;
    if (!has_reals && (double)b->rows * largest_of(a) * largest_of(b) >= 0x1p53)
        return job_failed(
            "the sums could pass 2^53, where the simulator's integers stop being exact");
    systolic_shape shape = systolic_product_shape(a->rows, b->columns, b->rows);
    systolic_layer layer;
    if (systolic_layer_make(&shape, &layer) != SY_OK ||
        systolic_product_create(&layer, &own->product) != SY_OK)
        return call_failed();
    systolic_matrix *matrices = own->product.matrices;
    memcpy(matrices[IFMAP].data, a->values, (size_t)(layer.m * layer.k) * sizeof(double));
    memcpy(matrices[FILTER].data, b->values, (size_t)(layer.k * layer.n) * sizeof(double));
    own->result = (text_matrix){matrices[OFMAP].data, layer.m, layer.n, has_reals};
    return 0;
}

/* Unless it was chosen, the array is output-stationary, and just large enough. */
static void fit_array(const systolic_request *asked, const systolic_layer *layer,
                      systolic_design *design) {
    if (!asked->config_path && !asked->has_dataflow)
        design->dataflow = OUTPUT_STATIONARY;
    if (asked->config_path || asked->has_array)
        return;
    systolic_mapping map = systolic_map(design, layer->m, layer->n, layer->k);
    design->rows = map.rows < USUAL_SIDE ? map.rows : USUAL_SIDE;
    design->columns = map.columns < USUAL_SIDE ? map.columns : USUAL_SIDE;
}

static sy_status multiply(void *arg) {
    watch *own = arg;
    memset(own->result.values, 0,
           (size_t)(own->result.rows * own->result.columns) * sizeof(double));
    return systolic_multiply(own->asked->runtime, &own->asked->config.design, &own->product,
                             blank_film(own), &own->activity);
}

static void report_product(const watch *own) {
    const systolic_design *design = &own->asked->config.design;
    const systolic_activity *done = &own->activity;
    double used = systolic_utilisation(design, done->macs, done->cycles);
    if (own->asked->given->json) {
        fputs(", ", stdout);
        print_design_json(design);
        printf(", \"cycles\": %" PRId64 ", \"folds\": %" PRId64 ", \"macs\": %" PRId64
               ", \"utilisation\": %.9g",
               done->cycles, done->folds, done->macs, used);
    } else {
        printf("cycles: %" PRId64 ", folds: %" PRId64 ", multiplications: %" PRId64
               ", utilisation: %.1f%%\n",
               done->cycles, done->folds, done->macs, used);
    }
    print_result(own, "product", true);
}

static int run_product(watch *own) {
    static char *const usual[] = {"[[1, 2], [3, 4]]", "[[5, 6], [7, 8]]"};
    const options *given = own->asked->given;
    systolic_design *design = &own->asked->config.design;
    if (given->operand_count != 0 && given->operand_count != 2)
        return bad_usage("a product needs two matrices; put each in quotes");
    int status = 0;
    for (int i = 0; i < 2 && !status; i++)
        status = load(own->asked->runtime, (given->operand_count ? given->operands : usual)[i],
                      &own->inputs[i]);
    if (status || (status = make_product(own)))
        return status;
    const systolic_layer *layer = &own->product.layer;
    systolic_activity expected;
    fit_array(own->asked, layer, design);
    systolic_predict(design, layer, &expected);
    plan_film(own, (double)expected.cycles, (double)(design->rows * design->columns),
              design->columns <= WIDEST_PRINTED_GRID);
    progress_set("simulating", 0, 0);
    if (time_repeats(own->asked->given, NULL, multiply, own, &own->seconds) ||
        show(own, SY_SHAPE(layer->m, layer->n)))
        return EXIT_JOB_FAILED;
    report_product(own);
    return 0;
}

static sy_status sort(void *arg) {
    watch *own = arg;
    memcpy(own->result.values, own->inputs[0].values, (size_t)own->result.columns * sizeof(double));
    return systolic_sort(own->result.values, own->result.columns, blank_film(own), &own->sorting);
}

/* The list may have been typed as several words. */
static int load_list(watch *own) {
    const options *given = own->asked->given;
    char *text = NULL;
    FILE *words = open_memstream(&text, &(size_t){0});
    for (int i = -1; words && i < given->operand_count; i++)
        fprintf(words, "%s%s", i < 0 ? "" : " ", i < 0 ? own->asked->list : given->operands[i]);
    int status = words && fclose(words) == 0 ? load(own->asked->runtime, text, &own->inputs[0])
                                             : job_failed("the host is out of memory");
    free(text);
    return status;
}

static int run_sort(watch *own) {
    const text_matrix *list = &own->inputs[0];
    int status = load_list(own);
    if (status)
        return status;
    if (list->rows > 1 && list->columns > 1)
        return job_failed("--sort takes one list, not %" PRId64 " rows", list->rows);
    int64_t count = list->rows * list->columns;
    own->inputs[1].values = calloc((size_t)count + 1, sizeof(double));
    if (!own->inputs[1].values)
        return job_failed("the host is out of memory");
    own->result = (text_matrix){own->inputs[1].values, 1, count, list->has_reals};
    for (int64_t i = 0; i < count; i++)
        own->result.has_reals |= !text_is_whole(list->values[i]);
    plan_film(own, (double)count, (double)count, count <= WIDEST_PRINTED_LINE);
    if (time_repeats(own->asked->given, NULL, sort, own, &own->seconds) ||
        show(own, SY_SHAPE(count)))
        return EXIT_JOB_FAILED;
    printf(own->asked->given->json
               ? ", \"cycles\": %" PRId64 ", \"phases\": %" PRId64 ", \"swaps\": %" PRId64
               : "cycles: %" PRId64 ", phases up to the last swap: %" PRId64 ", swaps: %" PRId64
                 "\n",
           own->sorting.cycles, own->sorting.phases, own->sorting.swaps);
    print_result(own, "sorted", false);
    return 0;
}

static int run_and_free(systolic_request *asked, int (*run)(watch *own)) {
    watch own = {asked};
    int status = run(&own);
    systolic_film_free(&own.film);
    systolic_product_free(&own.product);
    free(own.inputs[0].values);
    free(own.inputs[1].values);
    return status;
}

int watch_product(systolic_request *asked) {
    return run_and_free(asked, run_product);
}

int watch_sort(systolic_request *asked) {
    return run_and_free(asked, run_sort);
}
