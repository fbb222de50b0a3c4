/* Single values, to and from text. */
#include "text/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool text_is_whole(double value) {
    return fabs(value) <= 0x1p53 && value == trunc(value);
}

text_number text_of_real(double value) {
    text_number made;
    for (int digits = text_is_whole(value) ? 16 : 15; digits <= 17; digits++) {
        snprintf(made.text, sizeof made.text, "%.*g", digits, value);
        if (strtod(made.text, NULL) == value)
            break;
    }
    return made;
}

bool text_to_count(const char *text, int64_t *count) {
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (text[0] == '0' && strlen(text) == 3)
        return false;
    if (end != text && strpbrk(end, "eE")) {
        double value = strtod(text, &end);
        *count = text_is_whole(value) ? (int64_t)value : 0;
    } else if (*end == '.' && strlen(end) != 4)
        end += 1 + strspn(end + 1, "0");
    return !errno && !*end && *count > 0;
}

void text_write_markup(FILE *file, const char *text) {
    for (; *text; text++)
        fprintf(file, strchr("&<>\"'", *text) ? "&#%d;" : "%c", *text);
}
