/* Reading and writing the elements of .npy files. */
#include "array/array.h"
#include "base/file.h"
#include "base/number.h"
#include "io/npy_header.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systole/npy.h>

enum {
    CHUNK_BYTES = 1 << 20
};

static char kind_of(sy_type type) {
    return sy_type_name(type)[0];
}

static sy_type own_type(const sy_npy_header *header) {
    for (sy_type type = SY_U8; type <= SY_F64; type++)
        if (kind_of(type) == header->kind && sy_type_size(type) == (size_t)header->size)
            return type;
    return header->kind == 'f' ? SY_F32 : SY_I32;
}

static float from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                     : ldexpf((float)fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

/* A long double holds every 64-bit integer and every double. */
static long double decode(const sy_npy_header *header, const unsigned char *bytes) {
    sy_number number = {0};
    int size = header->size, unused = 64 - 8 * size;
    for (int i = 0; i < size; i++)
        number.u64 |= (uint64_t)bytes[header->is_swapped ? size - 1 - i : i] << 8 * i;
    if (header->kind == 'f')
        return size == 8 ? number.f64 : (double)(size == 4 ? number.f32 : from_half(number.u64));
    if (header->kind == 'i')
        return (long double)((int64_t)(number.u64 << unused) >> unused);
    return header->kind == 'b' ? number.u64 != 0 : number.u64;
}

static bool encode(long double value, sy_type type, char *to) {
    sy_number number = {0};
    int bits = 8 * (int)sy_type_size(type) - (kind_of(type) == 'i');
    bool exact = false;
    if (type == SY_F32) {
        exact = (long double)(number.f32 = (float)value) == value || isnan(value);
    } else if (type == SY_F64) {
        exact = (long double)(number.f64 = (double)value) == value || isnan(value);
    } else if (value >= (kind_of(type) == 'i' ? -ldexpl(1, bits) : 0) && value < ldexpl(1, bits)) {
        number.u64 = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        exact = floorl(value) == value;
    }
    memcpy(to, &number, sy_type_size(type));
    return exact;
}

static sy_status read_bytes(FILE *file, void *to, int64_t bytes) {
    if (bytes == 0 || fread(to, (size_t)bytes, 1, file) == 1)
        return SY_OK;
    return sy_fail(SY_FILE_ERROR, "%s", ferror(file) ? strerror(errno) : "it is truncated");
}

static sy_status read_converted(FILE *file, const sy_npy_header *header, const sy_view *view,
                                unsigned char *chunk) {
    int64_t count = sy_view_count(view), size = (int64_t)sy_type_size(view->type);
    for (int64_t first = 0, most = CHUNK_BYTES / header->size; first < count; first += most) {
        int64_t length = sy_min(most, count - first);
        SY_TRY(read_bytes(file, chunk, length * header->size));
        for (int64_t i = 0; i < length; i++) {
            long double value = decode(header, chunk + i * header->size);
            if (!encode(value, view->type, (char *)view->data + (first + i) * size))
                return sy_fail(SY_FILE_ERROR,
                               "element %" PRId64 " is %.20Lg, which %s cannot hold exactly",
                               first + i, value, sy_type_name(view->type));
        }
    }
    return SY_OK;
}

static sy_status read_elements(FILE *file, const sy_npy_header *header, const sy_view *view) {
    if (kind_of(view->type) == header->kind && sy_type_size(view->type) == (size_t)header->size &&
        !header->is_swapped)
        return read_bytes(file, view->data, sy_view_count(view) * header->size);
    unsigned char *chunk = calloc(CHUNK_BYTES, 1);
    sy_status status = chunk ? read_converted(file, header, view, chunk) : sy_fail_memory();
    free(chunk);
    return status;
}

/* Refuses a file that is too short before any memory is taken for it. */
static sy_status check_length(FILE *file, int64_t needed) {
    struct stat facts;
    if (fstat(fileno(file), &facts) != 0 || !S_ISREG(facts.st_mode) ||
        facts.st_size - ftello(file) >= needed)
        return SY_OK;
    return sy_fail(SY_FILE_ERROR,
                   "it is truncated: its shape needs %" PRId64
                   " bytes of data, and it has %" PRId64,
                   needed, (int64_t)(facts.st_size - ftello(file)));
}

static sy_status read_array(sy_runtime *runtime, FILE *file, const char *path, sy_type type,
                            sy_array **array) {
    sy_npy_header header;
    SY_TRY(sy_npy_header_read(file, &header));
    sy_array_desc desc = {
        .type = type ? type : own_type(&header), .shape = header.shape, .name = path};
    sy_view view;
    if (sy_view_make(&desc, &view) != SY_OK)
        return SY_FILE_ERROR;
    SY_TRY(check_length(file, sy_view_count(&view) * header.size));
    int64_t strides[SY_MAX_RANK] = {1};
    for (int axis = 1; axis < view.rank; axis++)
        strides[axis] = strides[axis - 1] * sy_max(view.shape[axis - 1], 1);
    desc.strides = header.is_fortran ? strides : NULL;

    *array = sy_array_create_with(runtime, &desc);
    if (!*array)
        return SY_NO_MEMORY;
    SY_TRY(sy_array_map(*array, SY_WRITE, &view));
    sy_status status = read_elements(file, &header, &view);
    sy_array_unmap(*array);
    return status;
}

static sy_status load(sy_runtime *runtime, const char *path, sy_type type, sy_array **array) {
    if (!path || !array)
        return sy_fail(SY_INVALID, "%s is NULL", path ? "array" : "path");
    *array = NULL;
    SY_TRY(sy_runtime_check(runtime));
    if (type && !sy_type_size(type))
        return sy_fail(SY_INVALID, "type is %d, which is not an sy_type", (int)type);
    FILE *file = fopen(path, "rbe");
    sy_status status = file ? read_array(runtime, file, path, type, array)
                            : sy_fail(SY_FILE_ERROR, "%s", strerror(errno));
    if (file)
        fclose(file);
    if (status == SY_OK)
        return SY_OK;
    sy_array_destroy(*array);
    *array = NULL;
    return sy_fail(status, "cannot read %s: %s", path, sy_last_error());
}

sy_status sy_npy_load(sy_runtime *runtime, const char *path, sy_type type, sy_array **array) {
    sy_status status = load(runtime, path, type, array);
    sy_constructed("npy_load", status, NULL);
    return status;
}

/* Writes in row-major order, gathering a chunk at a time. */
static sy_status write_array(FILE *file, void *arg) {
    const sy_view *view = arg;
    int size = (int)sy_type_size(view->type);
    sy_npy_header header = {.kind = kind_of(view->type), .size = size, .shape.rank = view->rank};
    memcpy(header.shape.extent, view->shape, sizeof view->shape);
    sy_npy_header_write(file, &header);
    if (sy_view_count(view) == 0)
        return SY_OK;

    sy_view dense;
    SY_TRY(sy_view_make(&(sy_array_desc){.type = view->type, .shape = header.shape}, &dense));
    char *chunk = dense.data = malloc(CHUNK_BYTES);
    if (!chunk)
        return sy_fail_memory();
    sy_walk walk = sy_view_walk(&dense, view);
    for (int64_t i = 0, parts = sy_walk_parts(&walk, CHUNK_BYTES); i < parts && !ferror(file);
         i++) {
        sy_walk part = sy_walk_part(&walk, CHUNK_BYTES, i);
        part.to = chunk;
        sy_walk_run(&part);
        fwrite(chunk, (size_t)sy_walk_bytes(&part), 1, file);
    }
    free(chunk);
    return SY_OK;
}

static sy_status save(const sy_array *array, const char *path) {
    if (!path)
        return sy_fail(SY_INVALID, "path is NULL");
    sy_array *mapped = (sy_array *)array; /* a mapping for reading changes nothing */
    sy_view view;
    SY_TRY(sy_array_map(mapped, SY_READ, &view));
    sy_status status = sy_file_replace(path, write_array, &view);
    sy_array_unmap(mapped);
    return status;
}

sy_status sy_npy_save(const sy_array *array, const char *path) {
    return sy_in_call("npy_save", save(array, path));
}
