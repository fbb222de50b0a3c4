/* The source that a device compiles for a kernel. */
#ifndef SY_OPS_KERNEL_SOURCE_H
#define SY_OPS_KERNEL_SOURCE_H

#include "ops/kernel/kernel.h"

typedef struct sy_source {
    const sy_kernel *kernel;
    const sy_backend *backend;
    sy_layout layout;
    bool is_narrow, checks_bounds;
    const sy_device *device; /* or NULL */
} sy_source;

/* The recipe points at source. */
sy_recipe sy_source_recipe(const sy_source *source);

/* words.c: writes a program's C so that CUDA and OpenCL both read it as C does. Each statement gets
 * a line to itself, which messages give as the line of its macro. */
void sy_write_own_code(FILE *out, const char *text, const char *file, int line,
                       bool is_in_function);

/* The same for a few words, in the middle of a line. */
void sy_write_own_words(FILE *out, const char *text);

bool sy_text_has_word(const char *text, const char *word);

#endif
