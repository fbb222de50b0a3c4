/* Growing arrays. */
#include "base/list.h"

#include <stdlib.h>

sy_status sy_resize(void *items_at, size_t count, size_t item_size) {
    void **items = items_at;
    void *moved = reallocarray(*items, count, item_size);
    if (!moved)
        return sy_fail_memory();
    *items = moved;
    return SY_OK;
}

sy_status sy_list_grow(void *items_at, size_t *capacity, size_t needed, size_t item_size) {
    size_t grown = *capacity ? 2 * *capacity : 8;
    grown = grown < needed ? needed : grown;
    SY_TRY(sy_resize(items_at, grown, item_size));
    *capacity = grown;
    return SY_OK;
}

static int compare_words(const void *first, const void *second) {
    uintptr_t a = *(const uintptr_t *)first, b = *(const uintptr_t *)second;
    return (a > b) - (a < b);
}

size_t sy_sort_distinct(uintptr_t *words, size_t count) {
    if (count < 2)
        return count;
    qsort(words, count, sizeof *words, compare_words);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (words[i] != words[distinct - 1])
            words[distinct++] = words[i];
    return distinct;
}
