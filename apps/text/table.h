/* Tables of numbers in CSV files, whatever their separator. */
#ifndef TEXT_TABLE_H
#define TEXT_TABLE_H

#include <stdio.h>
#include <systole/status.h>

/* Cells are trimmed, and have spaces for their control characters. */
typedef struct table_row {
    int64_t line;
    int count;
    char **cells;
} table_row;

typedef struct table {
    table_row *rows;
    size_t count;
} table;

/* The separator is the comma, semicolon, tab, bar or space that sets the most numbers apart. A #
 * begins a comment, except within a row's first cell. Rows with nothing in them are left out. The
 * table is to be freed even after a failure. */
sy_status table_read(const char *path, size_t most_bytes, table *made);
void table_free(table *all);

/* Empty for a column that the row lacks. */
static inline const char *table_cell(const table_row *row, int column) {
    return column >= 0 && column < row->count ? row->cells[column] : "";
}

/* How many cells, from a column on, begin as numbers do; and how many words of one cell. */
int table_numbers_in(const table_row *row, int first_column);
int table_numbers_within(const char *cell);

/* Writes a cell that no spreadsheet will take for a formula. */
void table_write_text(FILE *file, const char *text);

#endif
