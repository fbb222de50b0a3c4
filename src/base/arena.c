/* Memory that is handed out in pieces and freed all at once. */
#include "base/arena.h"

#include "base/common.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

struct sy_arena_chunk {
    struct sy_arena_chunk *previous;
    alignas(max_align_t) char bytes[];
};

void *sy_arena_take(sy_arena *arena, size_t bytes) {
    if (bytes > INT64_MAX / 2)
        return NULL;
    int64_t rounded = sy_round_up((int64_t)bytes, alignof(max_align_t));
    if (!arena->chunk || (size_t)rounded > arena->size - arena->used) {
        size_t size = (size_t)sy_max(rounded, sy_clamp(2 * (int64_t)arena->size, 512, 8 * SY_MIB));
        struct sy_arena_chunk *chunk = malloc(sizeof *chunk + size);
        if (!chunk)
            return NULL;
        chunk->previous = arena->chunk;
        *arena = (sy_arena){.chunk = chunk, .size = size};
    }
    void *piece = arena->chunk->bytes + arena->used;
    arena->used += (size_t)rounded;
    return piece;
}

void *sy_arena_copy(sy_arena *arena, const void *data, size_t bytes) {
    void *copy = sy_arena_take(arena, bytes);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

const char *sy_arena_text(sy_arena *arena, const char *text) {
    return sy_arena_copy(arena, text, strlen(text) + 1);
}

void sy_arena_free(sy_arena *arena) {
    while (arena->chunk) {
        struct sy_arena_chunk *previous = arena->chunk->previous;
        free(arena->chunk);
        arena->chunk = previous;
    }
    *arena = (sy_arena){0};
}
