/* The header of a .npy file, as numpy.lib.format describes it. */
#ifndef SY_IO_NPY_HEADER_H
#define SY_IO_NPY_HEADER_H

#include "base/status.h"

#include <stdio.h>
#include <systole/array.h>

typedef struct sy_npy_header {
    char kind; /* 'b', 'i', 'u' or 'f' */
    int size;
    bool is_swapped; /* whether its byte order is not the host's */
    bool is_fortran;
    sy_shape shape;
} sy_npy_header;

/* Leaves the file at its first element. */
sy_status sy_npy_header_read(FILE *file, sy_npy_header *header);
void sy_npy_header_write(FILE *file, const sy_npy_header *header);

#endif
