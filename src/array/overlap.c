/* Whether strided views share memory. They do if the distance between them is a sum of multiples of
 * their strides, each within its axis's bounds. The search takes the largest stride first, which
 * leaves at most two choices on each axis for views of one array. */
#include "array/view.h"

#include "base/common.h"

enum {
    MOST_TERMS = 2 * SY_MAX_RANK + 1,
    MOST_TRIES = 1 << 16
};

/* The sum of x[i] * step[i], with x[i] from 0 to most[i], should be target. */
typedef struct equation {
    int count;
    int64_t step[MOST_TERMS], most[MOST_TERMS];
    int64_t target;
} equation;

/* Adds a term whose unknown runs from low to high. The steps are kept positive and falling. */
static void add_term(equation *sum, int64_t step, int64_t low, int64_t high) {
    sum->target -= step * (step > 0 ? low : high);
    step = sy_abs(step);
    if (step == 0 || low == high)
        return;
    int at = 0;
    while (at < sum->count && sum->step[at] > step)
        at++;
    if (at == sum->count || sum->step[at] != step) {
        for (int i = sum->count++; i > at; i--) {
            sum->step[i] = sum->step[i - 1];
            sum->most[i] = sum->most[i - 1];
        }
        sum->step[at] = step;
        sum->most[at] = 0;
    }
    sum->most[at] += high - low;
}

static bool solve(const equation *sum, int term, int64_t target, int *tries) {
    if (term == sum->count || target < 0)
        return target == 0;
    int64_t rest = 0, step = sum->step[term];
    for (int i = term + 1; i < sum->count; i++)
        rest += sum->step[i] * sum->most[i];
    int64_t last = sy_min(sum->most[term], target / step);
    for (int64_t x = sy_divide_up(sy_max(target - rest, 0), step); x <= last; x++)
        if (++*tries > MOST_TRIES || solve(sum, term + 1, target - x * step, tries))
            return true;
    return false;
}

static bool has_solution(const equation *sum) {
    int tries = 0;
    return solve(sum, 0, sum->target, &tries);
}

bool sy_views_meet(const sy_view *a, const sy_view *b, int64_t distance) {
    if (sy_view_count(a) == 0 || sy_view_count(b) == 0)
        return false;
    int64_t a_size = (int64_t)sy_type_size(a->type), b_size = (int64_t)sy_type_size(b->type);
    equation sum = {.target = distance};
    for (int axis = 0; axis < a->rank; axis++)
        add_term(&sum, a->strides[axis] * a_size, 0, a->shape[axis] - 1);
    for (int axis = 0; axis < b->rank; axis++)
        add_term(&sum, -b->strides[axis] * b_size, 0, b->shape[axis] - 1);
    add_term(&sum, 1, 1 - b_size, a_size - 1);
    return has_solution(&sum);
}

bool sy_view_repeats(const sy_view *view) {
    /* Two indices differ first on some axis, where one of them is the greater. */
    for (int first = 0; first < view->rank && sy_view_count(view) > 0; first++) {
        if (view->shape[first] == 1)
            continue;
        equation sum = {0};
        add_term(&sum, view->strides[first], 1, view->shape[first] - 1);
        for (int axis = first + 1; axis < view->rank; axis++)
            add_term(&sum, view->strides[axis], 1 - view->shape[axis], view->shape[axis] - 1);
        if (has_solution(&sum))
            return true;
    }
    return false;
}
