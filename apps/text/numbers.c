/* Lists of numbers, one to a line. Each keeps its spelling, so writing them again loses
 * no digit. */
#include "text/text.h"

#include "base/file.h"
#include "base/number.h"
#include "base/process.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A spreadsheet may quote a cell, and end the line with the separators of empty ones. */
static char *bare_cell(char *line) {
    size_t length = strlen(line = text_trim(line));
    while (length > 0 && strchr(",; \t", line[length - 1]))
        line[--length] = '\0';
    return text_unquote(line);
}

/* Whether all of a text is a number that the type holds. */
static bool parse(const char *text, sy_type type, sy_number *made) {
    char *end = NULL;
    errno = 0;
    if (type == SY_F64) {
        made->f64 = strtod(text, &end);
        return !*end && !(errno && (isinf(made->f64) || made->f64 == 0));
    }
    if (type == SY_I64)
        made->u64 = (uint64_t)strtoll(text, &end, 10);
    else
        made->u64 = strtoull(text, &end, 10);
    return !*end && !errno && (type == SY_I64 || *text != '-');
}

static sy_status refuse(const char *path, int64_t line, const char *text) {
    const char *advice = errno == ERANGE       ? "which is beyond the range of f64"
                         : strpbrk(text, ",;") ? "not one number; a decimal mark must be a point"
                                               : "not a number";
    return sy_fail(SY_FILE_ERROR, "%s, line %" PRId64 ", is \"%.40s\", %s", path, line, text,
                   advice);
}

static sy_status read_as(const char *path, int64_t lines, char *const *cells, number_list *list) {
    sy_number *values = list->values;
    list->count = 0;
    for (int64_t i = 0; i < lines; i++)
        if (*cells[i] && *cells[i] != '#' && !parse(cells[i], list->type, &values[list->count++]))
            return refuse(path, i + 1, cells[i]);
    return SY_OK;
}

sy_status number_list_read(const char *path, number_list *list) {
    *list = (number_list){0};
    SY_TRY(text_read(path, (size_t)sy_process_quota().bytes / 4, &list->text));
    int64_t lines = 0;
    for (const char *at = list->text; *at; at++)
        lines += *at == '\n';
    char **cells = calloc((size_t)lines + 1, sizeof *cells), *rest = list->text;
    list->spellings = (const char **)cells;
    if (!cells || !(list->values = calloc((size_t)lines + 1, sizeof(sy_number))))
        return sy_fail_memory();
    for (int64_t i = 0; i < lines; i++)
        cells[i] = bare_cell(strsep(&rest, "\n"));

    static const sy_type types[] = {SY_I64, SY_U64, SY_F64};
    sy_status status = SY_FILE_ERROR;
    for (size_t i = 0; i < sizeof types / sizeof *types && status != SY_OK; i++) {
        list->type = types[i];
        status = read_as(path, lines, cells, list);
    }
    for (int64_t i = 0, kept = 0; i < lines; i++)
        if (*cells[i] && *cells[i] != '#')
            cells[kept++] = cells[i];
    return status;
}

void number_list_free(number_list *list) {
    free(list->values);
    free((void *)list->spellings);
    free(list->text);
}

typedef struct listing {
    const number_list *list;
    const int64_t *order;
    int64_t count;
} listing;

static sy_status write_lines(FILE *file, void *arg) {
    const listing *own = arg;
    for (int64_t i = 0; i < own->count; i++) {
        if (own->list)
            fputs_unlocked(own->list->spellings[own->order[i]], file);
        else
            fprintf(file, "%" PRId64, own->order[i]);
        putc_unlocked('\n', file);
    }
    return ferror(file) ? sy_fail_writing("the output") : SY_OK;
}

sy_status number_list_write(const char *path, const number_list *list, const int64_t *order,
                            int64_t count) {
    listing all = {list, order, count};
    return path ? sy_file_replace(path, write_lines, &all) : write_lines(stdout, &all);
}
