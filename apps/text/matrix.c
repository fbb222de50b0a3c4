/* A matrix as people type it: [[1, 2], [3, 4]], or 1,2;3,4, or [1 2; 3 4]. */
#include "text/text.h"

#include "base/status.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char separators[] = ", \t\r\n;[]";

static sy_status add_number(const char *text, size_t length, text_matrix *made, int64_t index) {
    char *end = NULL;
    errno = 0;
    double value = made->values[index] = strtod(text, &end);
    if (end != text + length || (errno && isinf(value)))
        return sy_fail(SY_INVALID, "\"%.*s\" is not a number", (int)length, text);
    bool is_integer = strspn(text, "+-0123456789") == length;
    if (is_integer && fabs(value) >= 0x1p53)
        return sy_fail(SY_INVALID, "the integer %.*s is not below 2^53", (int)length, text);
    made->has_reals |= !is_integer;
    return SY_OK;
}

static sy_status end_row(text_matrix *made, int64_t count) {
    int64_t length = count - made->rows * made->columns;
    if (length > 0 && made->rows > 0 && length != made->columns)
        return sy_fail(SY_INVALID,
                       "row %" PRId64 " has %" PRId64 " numbers, but row 1 has %" PRId64,
                       made->rows + 1, length, made->columns);
    made->columns = length > 0 ? length : made->columns;
    made->rows += length > 0;
    return SY_OK;
}

sy_status text_parse_matrix(const char *text, text_matrix *made) {
    *made = (text_matrix){.values = calloc(strlen(text) + 1, sizeof(double))};
    if (!made->values)
        return sy_fail_memory();
    int64_t count = 0;
    for (size_t length = 0; *text; text += length ? length : 1)
        if ((length = strcspn(text, separators)))
            SY_TRY(add_number(text, length, made, count++));
        else if (strchr(";]\n", *text))
            SY_TRY(end_row(made, count));
        else if (*text == ',' && text[1 + strspn(text + 1, " ")] == ',')
            return sy_fail(SY_INVALID, "a number is missing between two commas");
    SY_TRY(end_row(made, count));
    return count ? SY_OK : sy_fail(SY_INVALID, "it has no numbers");
}
