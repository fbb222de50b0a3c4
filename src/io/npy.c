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

/* A file that is open for reading. */
typedef struct reader {
    FILE *file;
    sy_npy_header header;
    sy_view layout; /* of the file's elements */
    int64_t first_byte;
    unsigned char *chunk;
} reader;

/* Reads the next elements, which begin with the file's index-th, into memory with a stride. */
static sy_status read_run(const reader *from, int64_t index, int64_t count, sy_type type, char *to,
                          int64_t stride) {
    const sy_npy_header *header = &from->header;
    int64_t size = (int64_t)sy_type_size(type);
    if (kind_of(type) == header->kind && size == header->size && !header->is_swapped && stride == 1)
        return read_bytes(from->file, to, count * size);
    for (int64_t first = 0, most = CHUNK_BYTES / header->size; first < count; first += most) {
        int64_t length = sy_min(most, count - first);
        SY_TRY(read_bytes(from->file, from->chunk, length * header->size));
        for (int64_t i = 0; i < length; i++) {
            long double value = decode(header, from->chunk + i * header->size);
            if (!encode(value, type, to + (first + i) * stride * size))
                return sy_fail(SY_FILE_ERROR,
                               "element %" PRId64 " is %.20Lg, which %s cannot hold exactly",
                               index + first + i, value, sy_type_name(type));
        }
    }
    return SY_OK;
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

static sy_status begin_reading(const char *path, reader *made) {
    *made = (reader){.chunk = calloc(CHUNK_BYTES, 1)};
    if (!path)
        return sy_fail(SY_INVALID, "path is NULL");
    if (!made->chunk)
        return sy_fail_memory();
    if (!(made->file = fopen(path, "rbe")))
        return sy_fail(SY_FILE_ERROR, "%s", strerror(errno));
    SY_TRY(sy_npy_header_read(made->file, &made->header));
    sy_view *layout = &made->layout;
    if (sy_view_make(&(sy_array_desc){own_type(&made->header), made->header.shape}, layout) !=
        SY_OK)
        return SY_FILE_ERROR;
    for (int axis = 0; made->header.is_fortran && axis < layout->rank; axis++)
        layout->strides[axis] =
            axis ? layout->strides[axis - 1] * sy_max(layout->shape[axis - 1], 1) : 1;
    made->first_byte = ftello(made->file);
    return check_length(made->file, sy_view_count(layout) * made->header.size);
}

static sy_status end_reading(const char *path, reader *from, sy_status status) {
    if (from->file)
        fclose(from->file);
    free(from->chunk);
    return status == SY_OK || !path ? status
                                    : sy_fail(status, "cannot read %s: %s", path, sy_last_error());
}

static sy_status read_array(sy_runtime *runtime, const reader *from, const char *path, sy_type type,
                            sy_array **array) {
    *array = sy_array_create_with(runtime, &(sy_array_desc){type ? type : from->layout.type,
                                                            from->header.shape,
                                                            from->layout.strides, .name = path});
    if (!*array)
        return sy_last_status();
    sy_view view;
    SY_TRY(sy_array_map(*array, SY_WRITE, &view));
    sy_status status = read_run(from, 0, sy_view_count(&view), view.type, view.data, 1);
    sy_array_unmap(*array);
    return status;
}

static sy_status load(sy_runtime *runtime, const char *path, sy_type type, sy_array **array) {
    if (!array)
        return sy_fail(SY_INVALID, "array is NULL");
    *array = NULL;
    SY_TRY(sy_runtime_check(runtime));
    if (type && !sy_type_size(type))
        return sy_fail(SY_INVALID, "type is %d, which is not an sy_type", (int)type);
    reader from;
    sy_status status = begin_reading(path, &from);
    if (status == SY_OK)
        status = read_array(runtime, &from, path, type, array);
    if (status != SY_OK) {
        sy_array_destroy(*array);
        *array = NULL;
    }
    return end_reading(path, &from, status);
}

sy_status sy_npy_load(sy_runtime *runtime, const char *path, sy_type type, sy_array **array) {
    sy_status status = load(runtime, path, type, array);
    sy_constructed("npy_load", status, NULL);
    return status;
}

sy_status sy_npy_describe(const char *path, sy_type *type, sy_shape *shape) {
    reader from;
    sy_status status = begin_reading(path, &from);
    if (type)
        *type = from.layout.type;
    if (shape)
        *shape = from.header.shape;
    return sy_in_call("npy_describe", end_reading(path, &from, status));
}

static sy_status check_part(const sy_view *whole, const int64_t *first, const sy_view *part) {
    bool fits = first && part->rank == whole->rank;
    for (int axis = 0; fits && axis < part->rank; axis++)
        fits = first[axis] >= 0 && first[axis] <= whole->shape[axis] - part->shape[axis];
    return fits ? SY_OK
                : sy_fail(SY_INVALID, "it is %s, and has no part of %s at those indices",
                          sy_view_shape_text(whole).text, sy_view_shape_text(part).text);
}

/* Goes by runs along the file's densest axis, in the file's order. */
static sy_status read_part(const reader *from, const int64_t *first, const sy_view *part) {
    SY_TRY(check_part(&from->layout, first, part));
    int rank = part->rank, densest = from->header.is_fortran || rank == 0 ? 0 : rank - 1;
    int64_t length = rank ? part->shape[densest] : 1, next = 0;
    for (int64_t done = 0, count = sy_view_count(part); done < count; done += length) {
        int64_t index = 0, offset = 0, rest = done;
        for (int i = 0; i < rank; i++) {
            int axis = from->header.is_fortran ? i : rank - 1 - i;
            index += (first[axis] + rest % part->shape[axis]) * from->layout.strides[axis];
            offset += rest % part->shape[axis] * part->strides[axis];
            rest /= part->shape[axis];
        }
        if (index != next &&
            fseeko(from->file, from->first_byte + index * from->header.size, SEEK_SET) != 0)
            return sy_fail(SY_FILE_ERROR, "%s", strerror(errno));
        SY_TRY(read_run(from, index, length, part->type,
                        (char *)part->data + offset * (int64_t)sy_type_size(part->type),
                        part->strides[densest]));
        next = index + length;
    }
    return SY_OK;
}

sy_status sy_npy_load_part(const char *path, const int64_t *first, sy_array *array) {
    sy_view part;
    SY_TRY(sy_in_call("npy_load_part", sy_array_map(array, SY_WRITE, &part)));
    reader from;
    sy_status status = begin_reading(path, &from);
    if (status == SY_OK)
        status = read_part(&from, first, &part);
    sy_array_unmap(array);
    return sy_in_call("npy_load_part", end_reading(path, &from, status));
}

void sy_npy_write_header(FILE *file, sy_type type, sy_shape shape) {
    sy_npy_header_write(
        file,
        &(sy_npy_header){.kind = kind_of(type), .size = (int)sy_type_size(type), .shape = shape});
}

/* Writes in row-major order, gathering a chunk at a time. */
static sy_status write_array(FILE *file, void *arg) {
    const sy_view *view = arg;
    sy_shape shape = {view->rank};
    memcpy(shape.extent, view->shape, sizeof view->shape);
    sy_npy_write_header(file, view->type, shape);
    if (sy_view_count(view) == 0)
        return SY_OK;

    sy_view dense;
    SY_TRY(sy_view_make(&(sy_array_desc){.type = view->type, .shape = shape}, &dense));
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
