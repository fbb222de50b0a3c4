/* NumPy's .npy files. */
#ifndef SYSTOLE_NPY_H
#define SYSTOLE_NPY_H

#include <stdio.h>
#include <systole/array.h>

/* Reads a file of format 1.0, 2.0 or 3.0, in either order and either byte order, into a new owned
 * array. With a type of 0 the array has the file's type, except that bool, int8, int16 and uint16
 * become i32 and float16 becomes f32. With any other, each value must convert to it exactly. */
SY_API sy_status sy_npy_load(sy_runtime *runtime, const char *path, sy_type type, sy_array **array);

/* Writes any array. A file that exists is replaced only once the new one is whole. */
SY_API sy_status sy_npy_save(const sy_array *array, const char *path);

/* The rest is for files that several processes share, none of which holds all. */

/* The type that sy_npy_load would give, and the shape. */
SY_API sy_status sy_npy_describe(const char *path, sy_type *type, sy_shape *shape);

/* Fills an array with the part of a file that has its shape and begins at the given indices. */
SY_API sy_status sy_npy_load_part(const char *path, const int64_t *first, sy_array *array);

/* Writes a header. The elements are to follow it, in row-major order. */
SY_API void sy_npy_write_header(FILE *file, sy_type type, sy_shape shape);

#endif
