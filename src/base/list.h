/* Growing arrays. All zeros is an empty list; free(list.items) ends one. */
#ifndef SY_BASE_LIST_H
#define SY_BASE_LIST_H

#include "base/status.h"

#define SY_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* items_at is the address of the pointer, which is left as it was on failure. */
sy_status sy_resize(void *items_at, size_t count, size_t item_size);
sy_status sy_list_grow(void *items_at, size_t *capacity, size_t needed, size_t item_size);

/* Sorts words, moves the distinct ones to the front, and returns their number. */
size_t sy_sort_distinct(uintptr_t *words, size_t count);

/* Makes room for more items. */
#define SY_LIST_RESERVE(list, more)                                                                \
    ((list)->count + (more) <= (list)->capacity                                                    \
         ? SY_OK                                                                                   \
         : sy_list_grow(&(list)->items, &(list)->capacity, (list)->count + (more),                 \
                        sizeof(__typeof__(*(list)->items))))

/* Appends an item, and yields a status. */
#define SY_LIST_PUSH(list, ...)                                                                    \
    (SY_LIST_RESERVE(list, 1) == SY_OK ? ((list)->items[(list)->count++] = (__VA_ARGS__), SY_OK)   \
                                       : SY_NO_MEMORY)

/* Removes an item by moving the last one into its place. */
#define SY_LIST_DROP(list, index) ((list)->items[index] = (list)->items[--(list)->count])

#endif
