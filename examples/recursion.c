/* Tasks that make tasks: Fibonacci numbers and quicksort, run side by side as one-off tasks. */
#include <stdio.h>
#include <systole/systole.h>

typedef struct term {
    int n;
    long value;
} term;

static sy_status fibonacci(sy_context *context, void *arg) {
    term *own = (term *)arg, last = {own->n - 1, 0}, before_last = {own->n - 2, 0};
    own->value = own->n;
    if (own->n < 2)
        return SY_OK;
    sy_spawn(context, fibonacci, &last);
    sy_spawn(context, fibonacci, &before_last);
    sy_status status = sy_join(context);
    own->value = last.value + before_last.value;
    return status;
}

typedef struct range {
    unsigned *first, *last;
} range;

static sy_status quicksort(sy_context *context, void *arg) {
    range *all = (range *)arg;
    if (all->first >= all->last)
        return SY_OK;
    unsigned *left = all->first, *right = all->last, pivot = left[(right - left) / 2];
    for (;; left++, right--) {
        while (*left < pivot)
            left++;
        while (*right > pivot)
            right--;
        if (left >= right)
            break;
        unsigned swapped = *left;
        *left = *right;
        *right = swapped;
    }
    range lower = {all->first, right}, upper = {right + 1, all->last};
    sy_spawn(context, quicksort, &lower);
    sy_spawn(context, quicksort, &upper);
    return sy_join(context);
}

enum {
    COUNT = 1 << 17
};

static unsigned keys[COUNT];

int main(void) {
    for (unsigned i = 0; i < COUNT; i++)
        keys[i] = i * 40503 % COUNT; /* each number once, since the factor is odd */

    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    term wanted = {25, 0};
    range all = {keys, keys + COUNT - 1};
    sy_task_desc tasks[] = {
        {"fibonacci", fibonacci, &wanted}, {"quicksort", quicksort, &all}, {"both"}};
    sy_future *number = sy_async(runtime, &tasks[0], SY_NOW);
    sy_future *sorted = sy_async(runtime, &tasks[1], SY_NOW);
    sy_future *both = sy_async(runtime, &tasks[2], SY_AFTER(number, sorted));

    bool failed = sy_future_wait(both, SY_FOREVER) != SY_OK;
    unsigned in_place = 0;
    for (unsigned i = 0; i < COUNT; i++)
        in_place += keys[i] == i;
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());
    else
        printf("Fibonacci number 25 is %ld, and the order is %s\n", wanted.value,
               in_place == COUNT ? "right" : "wrong");

    sy_future_destroy(both);
    sy_future_destroy(sorted);
    sy_future_destroy(number);
    sy_runtime_destroy(runtime);
    return failed;
}
