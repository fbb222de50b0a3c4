/* SCALE-Sim's topologies, as people really save them. A header, if there is one, says which column
 * is which; otherwise they are in SCALE-Sim's order. */
#include "systolic/network.h"

#include "base/common.h"
#include "base/list.h"
#include "text/table.h"
#include "text/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_LAYERS = 1 << 20,
    ABSENT = -1
};

typedef enum field {
    HEIGHT,
    WIDTH,
    FILTER_HEIGHT,
    FILTER_WIDTH,
    CHANNELS,
    FILTERS,
    STRIDE,
    M,
    N,
    K,
    COLUMN_STRIDE,
    BATCH,
    NAME,
    FIELDS
} field;

/* What messages call a field, and its headings, reduced to lower-case letters. */
static const struct {
    const char *name, *headings;
} fields[FIELDS] = {{"IFMAP Height", " ifmapheight ifmaph inputheight height h "},
                    {"IFMAP Width", " ifmapwidth ifmapw inputwidth width w "},
                    {"Filter Height", " filterheight filterh kernelheight fh "},
                    {"Filter Width", " filterwidth filterw kernelwidth fw "},
                    {"Channels", " channels channel numchannels inputchannels c "},
                    {"Num Filter", " numfilter numfilters filters outputchannels "},
                    {"Strides", " strides stride strideheight strideh "},
                    {"M", " m "},
                    {"N", " n "},
                    {"K", " k "},
                    {"Stride Width", " stridewidth stridew "},
                    {"Batch Size", " batchsize batch "},
                    {"Layer name", " layername layer name "}};

typedef struct layout {
    systolic_kind kind;
    int columns[FIELDS];
} layout;

typedef struct reading {
    systolic_kind wanted;
    layout layout;
    SY_LIST(systolic_layer) layers;
} reading;

static field first_field(systolic_kind kind) {
    return kind == CONVOLUTIONS ? HEIGHT : M;
}

static field last_field(systolic_kind kind) {
    return kind == CONVOLUTIONS ? STRIDE : K;
}

static field field_of(const char *heading) {
    char word[32] = " ";
    size_t length = 1;
    for (; *heading && length + 2 < sizeof word; heading++)
        if (isalnum((unsigned char)*heading))
            word[length++] = (char)tolower((unsigned char)*heading);
    word[length] = ' ';
    field found = 0;
    while (found < FIELDS && !strstr(fields[found].headings, word))
        found++;
    return found;
}

static int count_fields(const layout *own, systolic_kind kind) {
    int count = 0;
    for (field each = first_field(kind); each <= last_field(kind); each++)
        count += own->columns[each] != ABSENT;
    return count;
}

static void use_usual_order(layout *own) {
    field first = first_field(own->kind);
    own->columns[NAME] = own->columns[NAME] == ABSENT ? 0 : own->columns[NAME];
    for (field each = first; each <= last_field(own->kind); each++)
        own->columns[each] = own->columns[NAME] + 1 + (int)(each - first);
}

/* Gives a layout of no kind if the row is no header. */
static layout read_header(const table_row *row) {
    layout made = {ANY_KIND};
    for (field each = 0; each < FIELDS; each++)
        made.columns[each] = ABSENT;
    for (int column = row->count - 1; column >= 0; column--) {
        field found = field_of(row->cells[column]);
        if (found < FIELDS)
            made.columns[found] = column;
    }
    int known = count_fields(&made, CONVOLUTIONS);
    made.kind = known >= 3                           ? CONVOLUTIONS
                : count_fields(&made, PRODUCTS) == 3 ? PRODUCTS
                                                     : ANY_KIND;
    if (made.kind == CONVOLUTIONS && known <= STRIDE)
        use_usual_order(&made);
    int before = made.columns[first_field(made.kind)] - 1;
    made.columns[NAME] = made.columns[NAME] == ABSENT ? before : made.columns[NAME];
    return made;
}

/* With no header, any row of five numbers or more says that all are convolutions. */
static layout guess_layout(const table *all, systolic_kind wanted) {
    layout made = read_header(&(table_row){0});
    int most = 0;
    for (size_t i = 0; i < all->count; i++)
        most = (int)sy_max(most, table_numbers_in(&all->rows[i], 1));
    made.kind = wanted != ANY_KIND ? wanted : most > 4 ? CONVOLUTIONS : PRODUCTS;
    made.columns[NAME] = ABSENT;
    use_usual_order(&made);
    return made;
}

static sy_status read_field(const layout *own, const table_row *row, field which, int64_t *value) {
    const char *cell = table_cell(row, own->columns[which]);
    if (which > K && !*cell)
        return SY_OK;
    if (!*cell)
        return sy_fail(SY_FILE_ERROR, "%s is missing", fields[which].name);
    if (!text_to_count(cell, value))
        return sy_fail(SY_FILE_ERROR,
                       "%s is \"%.40s\", not a whole number from 1 to 2^63 - 1 with no separators",
                       fields[which].name, cell);
    return SY_OK;
}

static sy_status read_shape(const layout *own, const table_row *row, systolic_shape *shape) {
    int64_t v[FIELDS] = {[BATCH] = 1};
    for (field each = first_field(own->kind); each <= last_field(own->kind); each++)
        SY_TRY(read_field(own, row, each, &v[each]));
    v[COLUMN_STRIDE] = v[STRIDE];
    SY_TRY(read_field(own, row, COLUMN_STRIDE, &v[COLUMN_STRIDE]));
    SY_TRY(read_field(own, row, BATCH, &v[BATCH]));
    *shape = own->kind == PRODUCTS ? systolic_product_shape(v[M], v[N], v[K])
                                   : (systolic_shape){1,
                                                      {v[HEIGHT], v[WIDTH]},
                                                      {v[FILTER_HEIGHT], v[FILTER_WIDTH]},
                                                      {v[STRIDE], v[COLUMN_STRIDE]},
                                                      v[CHANNELS],
                                                      v[FILTERS]};
    shape->images = v[BATCH];
    return SY_OK;
}

/* A convolution with DP in its name is depthwise: a layer of one channel for each of its own. */
static sy_status add_layers(reading *own, const table_row *row) {
    systolic_shape shape;
    systolic_layer layer;
    SY_TRY(read_shape(&own->layout, row, &shape));
    const char *name = table_cell(row, own->layout.columns[NAME]);
    if (own->layers.count > 1 && (strcasecmp(name, "total") == 0 || strcasecmp(name, "sum") == 0))
        return sy_fail(SY_FILE_ERROR, "\"%s\" may be no layer; delete the row, or rename it", name);
    bool is_depthwise = own->layout.kind == CONVOLUTIONS && strstr(name, "DP");
    int64_t count = is_depthwise ? shape.channels : 1;
    shape.channels /= count;
    SY_TRY(systolic_layer_make(&shape, &layer));
    if (count > MOST_LAYERS - (int64_t)own->layers.count)
        return sy_fail(SY_FILE_ERROR, "a network has at most %d layers", MOST_LAYERS);
    SY_TRY(SY_LIST_RESERVE(&own->layers, (size_t)count));
    for (int64_t i = 0; i < count; i++) {
        if ((is_depthwise ? asprintf(&layer.name, "%.200sChannel_%" PRId64, name, i)
                          : asprintf(&layer.name, "%s", name)) < 0)
            return sy_fail_memory();
        own->layers.items[own->layers.count++] = layer;
    }
    return SY_OK;
}

static int filled_cells(const table_row *row) {
    int count = 0;
    for (int i = 0; i < row->count; i++)
        count += *row->cells[i] != '\0';
    return count;
}

/* A title has no numbers after its first cell, and fewer cells than a layer. The first row with so
 * many is a header in words that we do not know. */
static sy_status read_row(reading *own, const table_row *row, bool *may_be_header) {
    bool has_numbers = table_numbers_in(row, own->layout.columns[NAME] != ABSENT) > 0;
    layout header = has_numbers ? (layout){ANY_KIND} : read_header(row);
    if (header.kind != ANY_KIND) {
        own->layout = header;
        *may_be_header = false;
        if (own->wanted != ANY_KIND && own->wanted != header.kind)
            return sy_fail(SY_FILE_ERROR,
                           "the header is that of %s, which is not the kind asked for",
                           header.kind == PRODUCTS ? "gemm" : "conv");
        return SY_OK;
    }
    if (!has_numbers && filled_cells(row) < 4) {
        if (table_numbers_within(row->cells[0]) < 3)
            return SY_OK;
        return sy_fail(SY_FILE_ERROR,
                       "it looks like a layer, but lacks the separators of the others");
    }
    bool is_header = !has_numbers && *may_be_header;
    *may_be_header = false;
    return is_header ? SY_OK : add_layers(own, row);
}

/* What is above a header, and has too few numbers for a layer, is a title. */
static size_t first_row_of(const table *all) {
    for (size_t i = 0; i < all->count && table_numbers_in(&all->rows[i], 0) < 3; i++)
        if (read_header(&all->rows[i]).kind != ANY_KIND)
            return i;
    return 0;
}

static sy_status read_rows(reading *own, const char *path, const table *all) {
    own->layout = guess_layout(all, own->wanted);
    bool may_be_header = true;
    for (size_t i = first_row_of(all); i < all->count; i++) {
        sy_status status = read_row(own, &all->rows[i], &may_be_header);
        if (status != SY_OK)
            return sy_fail(status, "%s, line %" PRId64 ": %s", path, all->rows[i].line,
                           sy_last_error());
    }
    return own->layers.count ? SY_OK : sy_fail(SY_FILE_ERROR, "%s has no layers", path);
}

sy_status systolic_network_read(const char *path, systolic_kind kind, systolic_network *network) {
    table all;
    reading own = {kind};
    sy_status status = table_read(path, 64 * SY_MIB, &all);
    if (status == SY_OK)
        status = read_rows(&own, path, &all);
    table_free(&all);
    *network = (systolic_network){own.layers.items, (int64_t)own.layers.count};
    return status;
}

void systolic_network_free(systolic_network *network) {
    for (int64_t i = 0; i < network->count; i++)
        free(network->layers[i].name);
    free(network->layers);
}
