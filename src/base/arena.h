/* Memory that is handed out in pieces and freed all at once. All zeros is an empty arena. */
#ifndef SY_BASE_ARENA_H
#define SY_BASE_ARENA_H

#include <stddef.h>

typedef struct sy_arena {
    struct sy_arena_chunk *chunk;
    size_t used, size;
} sy_arena;

/* Each returns memory aligned for any scalar, or NULL. */
void *sy_arena_take(sy_arena *arena, size_t bytes);
void *sy_arena_copy(sy_arena *arena, const void *data, size_t bytes);
const char *sy_arena_text(sy_arena *arena, const char *text);

void sy_arena_free(sy_arena *arena);

#endif
