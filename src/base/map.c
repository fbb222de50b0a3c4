/* A hash table from addresses to indices, with linear probing, at most half full. */
#include "base/map.h"

#include <stdlib.h>

static struct sy_map_entry *place_of(const sy_map *map, const void *key) {
    size_t at = (size_t)(((uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
    for (;; at++) {
        struct sy_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (entry->key == key || !entry->key)
            return entry;
    }
}

size_t sy_map_get(const sy_map *map, const void *key) {
    const struct sy_map_entry *entry = map->count ? place_of(map, key) : NULL;
    return entry && entry->key ? entry->value : SY_ABSENT;
}

static sy_status grow(sy_map *map) {
    sy_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return sy_fail_memory();
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *place_of(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return SY_OK;
}

sy_status sy_map_put(sy_map *map, const void *key, size_t value) {
    if (2 * (map->count + 1) > map->capacity)
        SY_TRY(grow(map));
    struct sy_map_entry *entry = place_of(map, key);
    map->count += !entry->key;
    *entry = (struct sy_map_entry){key, value};
    return SY_OK;
}

void sy_map_free(sy_map *map) {
    free(map->entries);
    *map = (sy_map){0};
}
