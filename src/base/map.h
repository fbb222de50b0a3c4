/* A hash table from addresses to indices. All zeros is an empty map. */
#ifndef SY_BASE_MAP_H
#define SY_BASE_MAP_H

#include "base/status.h"

#define SY_ABSENT SIZE_MAX

typedef struct sy_map {
    struct sy_map_entry {
        const void *key;
        size_t value;
    } * entries;
    size_t count, capacity;
} sy_map;

size_t sy_map_get(const sy_map *map, const void *key);
sy_status sy_map_put(sy_map *map, const void *key, size_t value);
void sy_map_free(sy_map *map);

#endif
