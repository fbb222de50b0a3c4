/* Inferring edges. Each distinct box of a storage is a cell, which remembers its last writer and
 * its readers since. An access follows those of the cells that it overlaps.
 *
 * The cells are sorted, and form a tree by halving. A branch knows the box around its cells, so
 * most are passed over, and it knows when an access overlaps every one of them. Such an access
 * follows one join for the whole branch, which is kept until a cell in it changes. So n row writers
 * and then n column readers make O(n log n) edges at worst. A cell that overlaps no other skips the
 * tree. */
#include "graph/hazards.h"

#include <stdlib.h>

#define STALE (SY_NONE - 1) /* a join that has to be made again */

enum {
    LEAF_CELLS = 8
};

typedef struct cell {
    const sy_box *box;
    const void *owner; /* the storage, or one of its copies */
    uint32_t shape;    /* roughly, so that rows and columns go to different branches */
    uint32_t subject;
    uint32_t writer, readers; /* a node; and a list */
    uint32_t tree;            /* its root, or SY_NONE if it overlaps no other cell */
} cell;

typedef struct branch {
    sy_box hull;
    sy_box core; /* the greatest lows and the least highs */
    uint32_t first, end;
    uint32_t left, right;
    uint32_t joins[2]; /* of the writers, and of the writers and the readers */
} branch;

typedef struct inference {
    sy_dag *dag;
    cell *cells;
    uint32_t *cell_of; /* each subject's */
    SY_LIST(branch) branches;
    SY_LIST(sy_edge) readers;
} inference;

sy_status sy_hazards_add(sy_hazards *hazards, uint32_t node, const sy_array *array, int space,
                         bool reads, bool writes) {
    size_t place = atomic_load_explicit(&array->hint, memory_order_relaxed);
    if (place >= hazards->subjects.count || hazards->subjects.items[place].array != array ||
        hazards->subjects.items[place].space != space) {
        SY_TRY(SY_LIST_RESERVE(&hazards->subjects, 1));
        place = hazards->subjects.count++;
        sy_subject *added = &hazards->subjects.items[place];
        *added = (sy_subject){.array = sy_array_retain(array), .space = space};
        if (space == SY_EVERY_SPACE)
            atomic_store_explicit(&added->array->hint, (uint32_t)place, memory_order_relaxed);
    }
    sy_subject *subject = &hazards->subjects.items[place];
    subject->is_input |= reads && !subject->is_written;
    subject->is_written |= writes;
    if (sy_array_is_empty(array))
        return SY_OK;
    return SY_LIST_PUSH(&hazards->touches, (sy_touch){node, place & INT32_MAX, writes});
}

void sy_hazards_free(sy_hazards *hazards) {
    for (size_t i = 0; i < hazards->subjects.count; i++)
        sy_array_release(hazards->subjects.items[i].array);
    free(hazards->subjects.items);
    free(hazards->touches.items);
    *hazards = (sy_hazards){0};
}

static uint32_t shape_of(const sy_array *array) {
    uint32_t shape = 0;
    for (int axis = 0; axis < array->storage->frame.rank; axis++)
        shape = shape << 4 |
                (uint32_t)(63 - __builtin_clzll(
                                    (uint64_t)(array->box.high[axis] - array->box.low[axis]) | 1)) /
                    4;
    return shape;
}

static int compare_cells(const void *first, const void *second) {
    const cell *a = first, *b = second;
    if (a->owner != b->owner)
        return (uintptr_t)a->owner < (uintptr_t)b->owner ? -1 : 1;
    if (a->shape != b->shape)
        return a->shape < b->shape ? -1 : 1;
    for (int axis = 0; axis < SY_BOX_RANK; axis++) {
        if (a->box->low[axis] != b->box->low[axis])
            return a->box->low[axis] < b->box->low[axis] ? -1 : 1;
        if (a->box->high[axis] != b->box->high[axis])
            return a->box->high[axis] < b->box->high[axis] ? -1 : 1;
    }
    return 0;
}

static void take_in(branch *made, const sy_box *hull, const sy_box *core) {
    made->hull = sy_box_hull(&made->hull, hull);
    for (int axis = 0; axis < SY_BOX_RANK; axis++) {
        made->core.low[axis] = sy_max(made->core.low[axis], core->low[axis]);
        made->core.high[axis] = sy_min(made->core.high[axis], core->high[axis]);
    }
}

/* Between two shapes if there are several, and else in the middle. */
static uint32_t split_of(const cell *cells, uint32_t first, uint32_t end) {
    uint32_t middle = first + (end - first) / 2;
    if (cells[middle].shape != cells[first].shape)
        while (cells[middle - 1].shape == cells[middle].shape)
            middle--;
    else if (cells[middle].shape != cells[end - 1].shape)
        while (cells[middle - 1].shape == cells[middle].shape)
            middle++;
    return middle;
}

static sy_status build(inference *state, uint32_t first, uint32_t end, uint32_t *index) {
    branch made = {.core = *state->cells[first].box,
                   .first = first,
                   .end = end,
                   .left = SY_NONE,
                   .right = SY_NONE,
                   .joins = {SY_NONE, SY_NONE}};
    if (end - first > LEAF_CELLS) {
        uint32_t split = split_of(state->cells, first, end);
        SY_TRY(build(state, first, split, &made.left));
        SY_TRY(build(state, split, end, &made.right));
        const branch *left = &state->branches.items[made.left],
                     *right = &state->branches.items[made.right];
        take_in(&made, &left->hull, &left->core);
        take_in(&made, &right->hull, &right->core);
    } else {
        for (uint32_t i = first; i < end; i++)
            take_in(&made, state->cells[i].box, state->cells[i].box);
    }
    *index = (uint32_t)state->branches.count;
    return SY_LIST_PUSH(&state->branches, made);
}

static branch *branch_at(const inference *state, uint32_t index) {
    SY_ASSUME(state->branches.items);
    return &state->branches.items[index];
}

static bool overlaps_another(const inference *state, const branch *in, uint32_t own) {
    const sy_box *box = state->cells[own].box;
    if (!sy_box_overlaps(&in->hull, box))
        return false;
    if (in->left != SY_NONE)
        return overlaps_another(state, branch_at(state, in->left), own) ||
               overlaps_another(state, branch_at(state, in->right), own);
    for (uint32_t i = in->first; i < in->end; i++)
        if (i != own && sy_box_overlaps(state->cells[i].box, box))
            return true;
    return false;
}

/* Whether b lies wholly after a, on the first axis where they differ. That is transitive. */
static bool follows(const sy_box *a, const sy_box *b) {
    for (int axis = 0; axis < SY_BOX_RANK; axis++)
        if (a->low[axis] != b->low[axis] || a->high[axis] != b->high[axis])
            return a->high[axis] <= b->low[axis];
    return false;
}

static sy_status plant(inference *state, uint32_t first, uint32_t end) {
    bool tiled = true;
    for (uint32_t i = first + 1; i < end && tiled; i++)
        tiled = follows(state->cells[i - 1].box, state->cells[i].box);
    if (tiled)
        return SY_OK;
    uint32_t root = 0;
    SY_TRY(build(state, first, end, &root));
    for (uint32_t i = first; i < end; i++)
        if (overlaps_another(state, branch_at(state, root), i))
            state->cells[i].tree = root;
    return SY_OK;
}

static sy_status make_cells(inference *state, const sy_hazards *hazards) {
    cell *cells = state->cells;
    uint32_t subjects = (uint32_t)hazards->subjects.count, count = 0;
    bool tiled = true;
    for (uint32_t i = 0; i < subjects; i++) {
        const sy_subject *subject = &hazards->subjects.items[i];
        const char *owner =
            (const char *)subject->array->storage + (subject->space - SY_EVERY_SPACE);
        cells[i] = (cell){
            &subject->array->box, owner, shape_of(subject->array), i, SY_NONE, SY_NONE, SY_NONE};
        state->cell_of[i] = i;
        tiled = tiled && (i == 0 || (cells[i - 1].owner == owner
                                         ? follows(cells[i - 1].box, cells[i].box)
                                         : (uintptr_t)cells[i - 1].owner < (uintptr_t)owner));
    }
    if (tiled)
        return SY_OK;
    qsort(cells, subjects, sizeof *cells, compare_cells);
    for (uint32_t i = 0; i < subjects; i++) {
        uint32_t subject = cells[i].subject;
        if (count == 0 || compare_cells(&cells[count - 1], &cells[i]) != 0)
            cells[count++] = cells[i];
        state->cell_of[subject] = count - 1;
    }
    for (uint32_t first = 0, end = 1; end <= count; end++)
        if (end == count || cells[end].owner != cells[first].owner) {
            SY_TRY(plant(state, first, end));
            first = end;
        }
    return SY_OK;
}

/* Edges into one node. If that is SY_NONE, it becomes their one source, or a new join. */
typedef struct funnel {
    uint32_t node;
    bool is_own; /* whether edges may be added to node */
} funnel;

static sy_status pour(inference *state, funnel *into, uint32_t source) {
    if (source == SY_NONE || source == into->node)
        return SY_OK;
    if (into->node == SY_NONE) {
        into->node = source;
        return SY_OK;
    }
    if (!into->is_own) {
        uint32_t join = state->dag->count;
        SY_TRY(sy_dag_add(state->dag, (sy_call){sy_pass, NULL}, NULL));
        SY_TRY(sy_dag_link(state->dag, into->node, join));
        *into = (funnel){join, true};
    }
    return sy_dag_link(state->dag, source, into->node);
}

static sy_status pour_readers(inference *state, funnel *into, uint32_t list) {
    for (; list != SY_NONE; list = state->readers.items[list].next)
        SY_TRY(pour(state, into, state->readers.items[list].to));
    return SY_OK;
}

/* A long list of readers that will be needed again is first replaced by their join. */
static sy_status pour_cell(inference *state, funnel *into, cell *from, bool readers) {
    if (!readers || from->readers == SY_NONE)
        return pour(state, into, from->writer);
    SY_ASSUME(state->readers.items);
    uint32_t length = 0;
    for (uint32_t at = from->readers; at != SY_NONE && length <= LEAF_CELLS; length++)
        at = state->readers.items[at].next;
    if (length > LEAF_CELLS && from->tree != SY_NONE) {
        funnel join = {SY_NONE, false};
        SY_TRY(pour_readers(state, &join, from->readers));
        state->readers.items[from->readers] = (sy_edge){join.node, SY_NONE};
    }
    return pour_readers(state, into, from->readers); /* they follow the writer */
}

static sy_status pour_branch(inference *state, funnel *into, branch *from, bool readers) {
    if (from->joins[readers] == STALE) {
        funnel join = {SY_NONE, false};
        if (from->left != SY_NONE) {
            SY_TRY(pour_branch(state, &join, branch_at(state, from->left), readers));
            SY_TRY(pour_branch(state, &join, branch_at(state, from->right), readers));
        }
        for (uint32_t i = from->first; from->left == SY_NONE && i < from->end; i++)
            SY_TRY(pour_cell(state, &join, &state->cells[i], readers));
        from->joins[readers] = join.node;
    }
    return pour(state, into, from->joins[readers]);
}

static bool overlaps_all(const branch *cells, const sy_box *box) {
    for (int axis = 0; axis < SY_BOX_RANK; axis++)
        if (box->low[axis] >= cells->core.high[axis] || box->high[axis] <= cells->core.low[axis])
            return false;
    return true;
}

static sy_status pour_overlapping(inference *state, funnel *into, branch *in, const sy_box *box,
                                  bool readers) {
    if (!sy_box_overlaps(&in->hull, box) || in->joins[readers] == SY_NONE)
        return SY_OK;
    if (in->left == SY_NONE) {
        for (cell *other = state->cells + in->first; other < state->cells + in->end; other++)
            if (sy_box_overlaps(other->box, box))
                SY_TRY(pour_cell(state, into, other, readers));
        return SY_OK;
    }
    if (overlaps_all(in, box))
        return pour_branch(state, into, in, readers);
    SY_TRY(pour_overlapping(state, into, branch_at(state, in->left), box, readers));
    return pour_overlapping(state, into, branch_at(state, in->right), box, readers);
}

static sy_status follow(inference *state, sy_touch touch) {
    cell *own = &state->cells[state->cell_of[touch.subject]];
    funnel into = {touch.node, true};
    if (own->tree == SY_NONE)
        return pour_cell(state, &into, own, touch.writes);
    return pour_overlapping(state, &into, branch_at(state, own->tree), own->box, touch.writes);
}

static sy_status remember(inference *state, sy_touch touch) {
    uint32_t index = state->cell_of[touch.subject];
    cell *own = &state->cells[index];
    if (touch.writes) {
        own->writer = touch.node;
        own->readers = SY_NONE;
    } else if (own->writer != touch.node) {
        SY_TRY(SY_LIST_PUSH(&state->readers, (sy_edge){touch.node, own->readers}));
        own->readers = (uint32_t)state->readers.count - 1;
    }
    for (uint32_t at = own->tree; at != SY_NONE;) {
        branch *in = branch_at(state, at);
        in->joins[true] = STALE;
        if (touch.writes)
            in->joins[false] = STALE;
        at = in->left == SY_NONE || index < branch_at(state, in->left)->end ? in->left : in->right;
    }
    return SY_OK;
}

static sy_status infer(inference *state, const sy_hazards *hazards) {
    SY_TRY(make_cells(state, hazards));
    const sy_touch *touches = hazards->touches.items;
    for (size_t first = 0, end = 0; first < hazards->touches.count; first = end) {
        for (; end < hazards->touches.count && touches[end].node == touches[first].node; end++)
            SY_TRY(follow(state, touches[end]));
        for (size_t i = first; i < end; i++)
            SY_TRY(remember(state, touches[i]));
    }
    return SY_OK;
}

sy_status sy_hazards_infer(const sy_hazards *hazards, sy_dag *dag) {
    if (hazards->touches.count == 0)
        return SY_OK;
    inference state = {.dag = dag,
                       .cells = calloc(hazards->subjects.count, sizeof *state.cells),
                       .cell_of = calloc(hazards->subjects.count, sizeof *state.cell_of)};
    sy_status status = state.cells && state.cell_of ? infer(&state, hazards) : sy_fail_memory();
    free(state.cells);
    free(state.cell_of);
    free(state.branches.items);
    free(state.readers.items);
    return status;
}
