/* Reading a text file. */
#include "text/text.h"

#include "base/list.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 1 << 16
};

typedef SY_LIST(char) buffer;

static sy_status read_all(FILE *file, const char *path, size_t most_bytes, buffer *bytes) {
    for (size_t count = 1; count > 0; bytes->count += count) {
        SY_TRY(SY_LIST_RESERVE(bytes, CHUNK_BYTES + 2));
        count = fread(bytes->items + bytes->count, 1, CHUNK_BYTES, file);
        if (memchr(bytes->items + bytes->count, '\0', count))
            return sy_fail(SY_FILE_ERROR,
                           "%s has zero bytes, so it is not UTF-8 text; if it is UTF-16, save it "
                           "again as UTF-8",
                           path);
        if (bytes->count + count > most_bytes)
            return sy_fail(SY_FILE_ERROR, "%s is over the limit of %zu MiB", path,
                           most_bytes >> 20);
    }
    return ferror(file) ? sy_fail(SY_FILE_ERROR, "cannot read %s: %s", path, strerror(errno))
                        : SY_OK;
}

static void tidy(char *text, size_t count) {
    text[count] = '\0';
    char *to = text;
    for (const char *from = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0); *from; from++)
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    if (to > text && to[-1] != '\n')
        *to++ = '\n';
    *to = '\0';
}

/* Converting UTF-8 to itself, in place, stops at the first byte that is none. */
static sy_status check_encoding(const char *path, char *text) {
    iconv_t same = iconv_open("UTF-8", "UTF-8");
    char *from = text, *to = text;
    size_t left = strlen(text), room = left;
    if ((intptr_t)same == -1)
        return sy_fail_memory();
    iconv(same, &from, &left, &to, &room);
    iconv_close(same);
    int64_t line = 1;
    for (const char *at = text; left > 0 && at < from; at++)
        line += *at == '\n';
    return left ? sy_fail(SY_FILE_ERROR,
                          "%s, line %" PRId64 ", is not UTF-8; save it again as that", path, line)
                : SY_OK;
}

sy_status text_read(const char *path, size_t most_bytes, char **text) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return sy_fail(SY_FILE_ERROR, "cannot read %s: %s", path, strerror(errno));
    buffer bytes = {0};
    sy_status status = read_all(file, path, most_bytes, &bytes);
    if (file != stdin)
        fclose(file);
    if (status == SY_OK) {
        tidy(bytes.items, bytes.count);
        status = check_encoding(path, bytes.items);
    }
    if (status == SY_OK)
        *text = bytes.items;
    else
        free(bytes.items);
    return status;
}

/* The bytes of the space that begins here, or 0. */
static size_t space_at(const char *text) {
    return isspace((unsigned char)*text) ? 1 : text[0] == '\xC2' && text[1] == '\xA0' ? 2 : 0;
}

char *text_trim(char *text) {
    while (space_at(text))
        text += space_at(text);
    char *end = text;
    for (char *at = text; *at;)
        if (space_at(at))
            at += space_at(at);
        else
            end = ++at;
    *end = '\0';
    return text;
}

char *text_unquote(char *text) {
    size_t length = strlen(text = text_trim(text));
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    text[length - 1] = '\0';
    return text_trim(text + 1);
}
