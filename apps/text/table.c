/* Reading and writing CSV, through libcsv. */
#include "text/table.h"

#include "base/list.h"
#include "text/text.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_COLUMNS = 256 /* any more are ignored */
};

typedef struct parsing {
    char separator;
    bool keeps; /* or only counts the numbers */
    size_t numbers;
    int64_t line;
    bool is_in_comment, is_blank;
    SY_LIST(char *) cells;
    SY_LIST(table_row) rows;
    sy_status status;
} parsing;

static bool begins_as_number(const char *text) {
    text += *text == '-' || *text == '+';
    return isdigit((unsigned char)text[*text == '.']);
}

int table_numbers_in(const table_row *row, int first_column) {
    int count = 0;
    for (int i = first_column; i < row->count; i++)
        count += begins_as_number(row->cells[i]);
    return count;
}

int table_numbers_within(const char *cell) {
    int count = 0;
    for (; *cell; cell++)
        count += strchr(",;| ", *cell) && begins_as_number(cell + 1);
    return count;
}

/* Such as #REF!, #DIV/0!, #NAME? and #N/A. */
static bool is_spreadsheet_error(const char *cell) {
    const char *end = cell + strspn(cell, "#/0ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return *cell == '#' &&
           (strcmp(end, "!") == 0 || strcmp(end, "?") == 0 || strcmp(cell, "#N/A") == 0);
}

static char *comment_in(char *cell, bool is_first) {
    char *mark = is_spreadsheet_error(cell) ? NULL : strchr(cell, '#');
    return mark == cell || !is_first ? mark : NULL;
}

static void take_cell(void *bytes, size_t length, void *arg) {
    parsing *own = arg;
    for (char *at = bytes; at < (char *)bytes + length; at++)
        *at = (char)(iscntrl((unsigned char)*at) ? ' ' : *at);
    char *cell = text_trim(bytes);
    if (own->is_in_comment || own->status != SY_OK || (own->separator == ' ' && !*cell))
        return;
    char *comment = comment_in(cell, own->is_blank);
    if (comment) {
        *comment = '\0';
        cell = text_trim(cell);
        own->is_in_comment = true;
    }
    own->is_blank &= !*cell;
    own->numbers += *cell && !cell[strspn(cell, "0123456789.")];
    if (!own->keeps || own->cells.count == MOST_COLUMNS)
        return;
    char *copy = strdup(cell);
    if (!copy || SY_LIST_PUSH(&own->cells, copy) != SY_OK) {
        free(copy);
        own->status = sy_fail_memory();
    }
}

static void free_row(table_row row) {
    for (int i = 0; i < row.count; i++)
        free(row.cells[i]);
    free((void *)row.cells);
}

static void end_row(parsing *own) {
    table_row row = {own->line, (int)own->cells.count, own->cells.items};
    memset(&own->cells, 0, sizeof own->cells);
    bool is_kept = own->keeps && !own->is_blank && own->status == SY_OK &&
                   (own->status = SY_LIST_PUSH(&own->rows, row)) == SY_OK;
    if (!is_kept)
        free_row(row);
}

/* Each line is parsed alone, so a stray quote cannot swallow the rows after it. */
static sy_status parse(parsing *own, const char *text) {
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)own->separator);
    for (size_t length = 0; *text && own->status == SY_OK; text += length + 1) {
        length = strcspn(text, "\n");
        own->line++;
        own->is_in_comment = false;
        own->is_blank = true;
        if (csv_parse(&parser, text, length, take_cell, NULL, own) != length)
            own->status = sy_fail_memory();
        csv_fini(&parser, take_cell, NULL, own);
        end_row(own);
    }
    csv_free(&parser);
    return own->status;
}

sy_status table_read(const char *path, size_t most_bytes, table *made) {
    *made = (table){0};
    char *text = NULL;
    SY_TRY(text_read(path, most_bytes, &text));
    parsing best = {','};
    for (const char *separator = ",;\t| "; *separator; separator++) {
        parsing trial = {*separator};
        /* Spaces also pad cells, so they count only where nothing else does. */
        if ((*separator != ' ' || best.numbers == 0) && parse(&trial, text) == SY_OK &&
            trial.numbers > best.numbers)
            best = trial;
    }
    parsing own = {best.separator, true};
    sy_status status = parse(&own, text);
    free(text);
    *made = (table){own.rows.items, own.rows.count};
    return status;
}

void table_free(table *all) {
    for (size_t i = 0; i < all->count; i++)
        free_row(all->rows[i]);
    free(all->rows);
}

void table_write_text(FILE *file, const char *text) {
    fputs(*text && strchr("=+-@", *text) ? "\"'" : "\"", file);
    for (; *text; text++)
        fprintf(file, *text == '"' ? "\"%c" : "%c", *text);
    fputc('"', file);
}
