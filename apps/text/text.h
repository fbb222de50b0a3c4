/* Text files as people save them, and the numbers in them. */
#ifndef TEXT_TEXT_H
#define TEXT_TEXT_H

#include <stdio.h>
#include <systole/array.h>

/* Reads all of a file, or of standard input for "-", into memory from malloc. It must be UTF-8 or
 * ASCII, of at most so many bytes. A byte-order mark is dropped, and every line ends in "\n". */
sy_status text_read(const char *path, size_t most_bytes, char **text);

/* Cuts white space from both ends, in place. That includes no-break spaces. */
char *text_trim(char *text);

/* Trims, and takes off a pair of double quotes. */
char *text_unquote(char *text);

/* values.c */
typedef struct text_number {
    char text[32];
} text_number;

/* With few digits, but enough to read back the same. */
text_number text_of_real(double value);

/* Whether it is an integer in the range where a double holds them all. */
bool text_is_whole(double value);

/* Reads a positive integer, perhaps as 24.0 or 2.4e1. "1.000" is refused, and so is "024",
 * since either may be part of a number whose thousands were set apart. */
bool text_to_count(const char *text, int64_t *count);

/* Writes text into HTML or SVG, where it stays text. */
void text_write_markup(FILE *file, const char *text);

/* matrix.c: commas or spaces end a number, and semicolons or brackets a row. The values, which are
 * by rows and from malloc, are to be freed even after a failure. */
typedef struct text_matrix {
    double *values;
    int64_t rows, columns;
    bool has_reals; /* whether any was not written as an integer */
} text_matrix;

sy_status text_parse_matrix(const char *text, text_matrix *made);

/* numbers.c: a list with a number to a line. Empty lines and those that begin with # are
 * skipped. */
typedef struct number_list {
    sy_type type; /* i64 or u64 if that holds them all, and otherwise f64 */
    int64_t count;
    void *values;
    const char **spellings; /* these point into the text */
    char *text;
} number_list;

sy_status number_list_read(const char *path, number_list *list);
void number_list_free(number_list *list);

/* Writes the list's spellings in the given order; or with no list, the order itself. A NULL path is
 * standard output. */
sy_status number_list_write(const char *path, const number_list *list, const int64_t *order,
                            int64_t count);

#endif
