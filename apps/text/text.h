/* Text files as people save them, and lists of numbers in them. */
#ifndef TEXT_TEXT_H
#define TEXT_TEXT_H

#include <systole/array.h>

/* Reads all of a file, or of standard input for "-", into memory from malloc. It must be UTF-8 or
 * ASCII, of at most so many bytes. A byte-order mark is dropped, and every line ends in "\n". */
sy_status text_read(const char *path, size_t most_bytes, char **text);

/* Cuts white space from both ends, in place. That includes no-break spaces. */
char *text_trim(char *text);

/* numbers.c: a list with a number to a line. Empty lines and those that begin with # are skipped.
 */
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
