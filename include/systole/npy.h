/* NumPy's .npy files. */
#ifndef SYSTOLE_NPY_H
#define SYSTOLE_NPY_H

#include <systole/array.h>

/* Reads a file of format 1.0, 2.0 or 3.0, in either order and either byte order, into a new owned
 * array. With a type of 0 the array has the file's type, except that bool, int8, int16 and uint16
 * become i32 and float16 becomes f32. With any other, each value must convert to it exactly. */
SY_API sy_status sy_npy_load(sy_runtime *runtime, const char *path, sy_type type, sy_array **array);

/* Writes any array. A file that exists is replaced only once the new one is whole. */
SY_API sy_status sy_npy_save(const sy_array *array, const char *path);

#endif
