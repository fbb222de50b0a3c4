/* Reading and writing a .npy header: a magic string, a version, a length, and a Python
 * dictionary. */
#include "io/npy_header.h"

#include "base/common.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char MAGIC[] = "\223NUMPY";
static const char OWN_ORDER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

enum {
    MAGIC_BYTES = 6,
    MOST_HEADER_BYTES = 16 << 20,
    ALIGNMENT = 64
};

static bool accept(const char **at, const char *token) {
    while (isspace((unsigned char)**at))
        ++*at;
    bool found = strncmp(*at, token, strlen(token)) == 0;
    *at += found ? strlen(token) : 0;
    return found;
}

static sy_status expected(const char *what, const char *at) {
    char shown[24] = "";
    for (size_t i = 0; i + 1 < sizeof shown && at[i]; i++)
        shown[i] = isprint((unsigned char)at[i]) ? at[i] : ' ';
    return sy_fail(SY_FILE_ERROR, "its header is damaged: expected %s at \"%s\"", what, shown);
}

static sy_status read_string(const char **at, char *text, size_t size) {
    if (!accept(at, "'") && !accept(at, "\""))
        return expected("a string", *at);
    size_t length = 0;
    while (length < size - 1 && isgraph((unsigned char)(*at)[length]) && (*at)[length] != (*at)[-1])
        length++;
    if ((*at)[length] != (*at)[-1])
        return expected("a short string", *at);
    memcpy(text, *at, length);
    text[length] = '\0';
    *at += length + 1;
    return SY_OK;
}

static sy_status read_type(const char **at, sy_npy_header *header) {
    static const char *const known[] = {"b1", "i1", "i2", "i4", "i8", "u1",
                                        "u2", "u4", "u8", "f2", "f4", "f8"};
    char text[32] = "";
    if (accept(at, "["))
        return sy_fail(SY_FILE_ERROR, "it has a structured type; save one field as a plain array");
    SY_TRY(read_string(at, text, sizeof text));
    const char *code = text + strspn(text, "<>|=");
    for (size_t i = 0; i < SY_LENGTH(known); i++)
        if (strcmp(code, known[i]) == 0) {
            header->kind = code[0];
            header->size = code[1] - '0';
            header->is_swapped = (text[0] == '<' || text[0] == '>') && text[0] != OWN_ORDER;
            return SY_OK;
        }
    const char *what = code[0] == 'O'   ? "Python objects"
                       : code[0] == 'c' ? "complex numbers"
                                        : "elements";
    return sy_fail(SY_FILE_ERROR,
                   "it holds %s of type '%s', not booleans, integers or floats of up to 64 bits",
                   what, text);
}

static sy_status read_shape(const char **at, sy_shape *shape) {
    if (!accept(at, "("))
        return expected("a shape", *at);
    for (shape->rank = 0; !accept(at, ")"); accept(at, ",")) {
        if (!isdigit((unsigned char)**at))
            return expected("an extent", *at);
        if (shape->rank == SY_MAX_RANK)
            return sy_fail(SY_FILE_ERROR, "it has more than %d axes", SY_MAX_RANK);
        char *end = NULL;
        errno = 0;
        shape->extent[shape->rank++] = strtoll(*at, &end, 10);
        if (errno)
            return sy_fail(SY_FILE_ERROR, "an extent of its shape overflows");
        *at = end + (*end == 'L'); /* as Python 2 wrote them */
    }
    return SY_OK;
}

static sy_status read_entry(const char **at, sy_npy_header *header, unsigned *seen) {
    char key[32] = "";
    SY_TRY(read_string(at, key, sizeof key));
    if (!accept(at, ":"))
        return expected("a colon", *at);
    if (strcmp(key, "descr") == 0) {
        *seen |= 1;
        return read_type(at, header);
    }
    if (strcmp(key, "shape") == 0) {
        *seen |= 2;
        return read_shape(at, &header->shape);
    }
    if (strcmp(key, "fortran_order") != 0)
        return sy_fail(SY_FILE_ERROR, "its header has the unknown key '%s'", key);
    *seen |= 4;
    header->is_fortran = accept(at, "True");
    return header->is_fortran || accept(at, "False") ? SY_OK : expected("True or False", *at);
}

static sy_status read_dictionary(const char *at, sy_npy_header *header) {
    if (!accept(&at, "{"))
        return expected("a dictionary", at);
    unsigned seen = 0;
    for (; !accept(&at, "}"); accept(&at, ","))
        SY_TRY(read_entry(&at, header, &seen));
    return seen == 7 ? SY_OK
                     : sy_fail(SY_FILE_ERROR, "its header lacks descr, fortran_order or shape");
}

static sy_status read_length(FILE *file, size_t *length) {
    unsigned char start[MAGIC_BYTES + 2] = {0}, bytes[4] = {0};
    size_t got = fread(start, 1, sizeof start, file);
    if (ferror(file))
        return sy_fail(SY_FILE_ERROR, "%s", strerror(errno));
    if (got == 0)
        return sy_fail(SY_FILE_ERROR, "it is empty");
    if (memcmp(start, "PK", 2) == 0)
        return sy_fail(SY_FILE_ERROR,
                       "it is a zip archive (.npz); unzip it, and give one .npy file");
    if (got < sizeof start || memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return sy_fail(SY_FILE_ERROR, "it is not a .npy file; numpy.save writes those");
    int major = start[MAGIC_BYTES], minor = start[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return sy_fail(SY_FILE_ERROR, "it has format %d.%d, not 1.0, 2.0 or 3.0", major, minor);
    if (fread(bytes, major == 1 ? 2 : 4, 1, file) != 1)
        return sy_fail(SY_FILE_ERROR, "it is truncated within its header");
    *length = bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 24;
    if (*length > MOST_HEADER_BYTES)
        return sy_fail(SY_FILE_ERROR, "its header has %zu bytes, past the limit of 16 MiB",
                       *length);
    return SY_OK;
}

sy_status sy_npy_header_read(FILE *file, sy_npy_header *header) {
    size_t length = 0;
    *header = (sy_npy_header){0};
    SY_TRY(read_length(file, &length));
    char *text = calloc(length + 1, 1);
    if (!text)
        return sy_fail_memory();
    sy_status status = fread(text, 1, length, file) == length
                           ? read_dictionary(text, header)
                           : sy_fail(SY_FILE_ERROR, "it is truncated within its header");
    free(text);
    return status;
}

void sy_npy_header_write(FILE *file, const sy_npy_header *header) {
    char text[320];
    int length = snprintf(text, sizeof text, "{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (",
                          header->size == 1 ? '|' : OWN_ORDER, header->kind, header->size,
                          header->is_fortran ? "True" : "False");
    for (int axis = 0; axis < header->shape.rank; axis++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%" PRId64,
                           axis ? ", " : "", header->shape.extent[axis]);
    length += snprintf(text + length, sizeof text - (size_t)length, "%s), }",
                       header->shape.rank == 1 ? "," : "");
    int before = MAGIC_BYTES + 4,
        padded = (int)sy_round_up(before + length + 1, ALIGNMENT) - before;
    fprintf(file, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 0xFF, padded >> 8, padded - 1, text);
}
