/* The source that a device compiles for a kernel. */
#ifndef SY_OPS_KERNEL_SOURCE_H
#define SY_OPS_KERNEL_SOURCE_H

#include "ops/kernel/kernel.h"

typedef struct sy_source {
    const sy_kernel *kernel;
    const sy_backend *backend;
    sy_layout layout;
    bool checks_bounds;
    const sy_device *device; /* or NULL */
} sy_source;

/* The recipe points at source. */
sy_recipe sy_source_recipe(const sy_source *source);

/* The compiled function takes an address for each array, then one for the workspace, and then a
 * struct of 64-bit words. Those are, in order:
 *
 *  - the ones named here;
 *  - for each loop, from the outermost, its first index and its extent;
 *  - for each parameter: a value's bytes; a reduction's offset and identity; or an array's origin,
 *    and for each axis its stride, start and extent. */
enum {
    SY_WORD_PLAN,   /* a byte each: the partition's two bits and its each; and SY_FINISHES */
    SY_WORD_PLANES, /* the partition's third extent */
    SY_WORD_GROUPS, /* how many have partial results */
    SY_NAMED_WORDS,
    SY_MOST_WORDS = SY_NAMED_WORDS + 2 * SY_MAX_RANK + SY_MAX_PARAMETERS * (1 + 3 * SY_MAX_RANK) +
                    SY_MAX_VALUE_BYTES / 8
};

/* Marks a launch that only combines an earlier one's partial results. */
#define SY_FINISHES (1 << 24)

/* A range of rank 1 is taken as rows of this length. */
#define SY_ROW 32
/* What a thread does in a large range: this many planes, with their loads in flight together. */
#define SY_UNROLLED 4

typedef struct sy_workspace {
    sy_stray stray;
    uint32_t finished_groups; /* 0 between launches */
    sy_number partials[];     /* for each reduction, each group's */
} sy_workspace;

/* words.c: writes a program's C so that CUDA and OpenCL both read it as C does. Each statement gets
 * a line to itself, which messages give as the line of its macro. */
void sy_write_own_code(FILE *out, const char *text, const char *file, int line,
                       bool is_in_function);

/* The same for a few words, in the middle of a line. */
void sy_write_own_words(FILE *out, const char *text);

bool sy_text_has_word(const char *text, const char *word);

#endif
