/* What the public macros spell differently in C and in C++20. Nothing here is for programs
 * to use. */
#ifndef SYSTOLE_DETAIL_LANGUAGE_H
#define SYSTOLE_DETAIL_LANGUAGE_H

#include <stddef.h>

#define SY_COUNT_OF(type, ...) ((int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)))

#ifndef __cplusplus
#define SY_ASSERT _Static_assert
#define SY_LIST_OF(type, ...) ((type const[]){__VA_ARGS__})
#else
#define SY_ASSERT static_assert
#define SY_LIST_OF(type, ...) sy_keep_list<type>([] {}, {__VA_ARGS__})

/* A temporary would end with its statement. As in C, this lasts until the thread next comes to the
 * same place, which the lambda's type stands for. */
template <typename Item, typename Place, size_t COUNT>
const Item *sy_keep_list(Place, const Item (&items)[COUNT]) {
    static thread_local Item kept[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        kept[i] = items[i];
    return kept;
}
#endif

#endif
