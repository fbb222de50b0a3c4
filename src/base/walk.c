/* Simplifying, cutting and running strided copies on the host. */
#include "base/walk.h"

#include "base/common.h"

#include <string.h>

void sy_walk_simplify(sy_walk *walk) {
    sy_walk_axis sorted[SY_WALK_RANK];
    int count = 0;
    for (int i = 0; i < walk->rank; i++) {
        sy_walk_axis axis = walk->axes[i];
        if (axis.count == 1)
            continue;
        if (axis.to < 0) {
            walk->to += (axis.count - 1) * axis.to;
            if (walk->from)
                walk->from += (axis.count - 1) * axis.from;
            axis = (sy_walk_axis){axis.count, -axis.to, -axis.from};
        }
        int at = count++;
        for (; at > 0 && sorted[at - 1].to < axis.to; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = axis;
    }

    walk->axes[0] = count ? sorted[0] : (sy_walk_axis){1, walk->item, walk->item};
    walk->rank = 1;
    for (int i = 1; i < count; i++) {
        sy_walk_axis *last = &walk->axes[walk->rank - 1];
        sy_walk_axis axis = sorted[i];
        if (last->to == axis.count * axis.to && last->from == axis.count * axis.from)
            *last = (sy_walk_axis){last->count * axis.count, axis.to, axis.from};
        else
            walk->axes[walk->rank++] = axis;
    }
}

int64_t sy_walk_bytes(const sy_walk *walk) {
    int64_t bytes = walk->item;
    for (int i = 0; i < walk->rank; i++)
        bytes *= walk->axes[i].count;
    return bytes;
}

bool sy_walk_is_dense(const sy_walk *walk) {
    return walk->from && walk->rank == 1 && walk->axes[0].to == walk->item &&
           walk->axes[0].from == walk->item;
}

/* A part has all of the axes after axis, length of that one, and one index of those before it. */
typedef struct cut {
    int axis;
    int64_t length;
} cut;

static cut cut_of(const sy_walk *walk, int64_t part_bytes) {
    int axis = walk->rank - 1;
    int64_t bytes = walk->item;
    for (; axis > 0 && bytes * walk->axes[axis].count <= part_bytes; axis--)
        bytes *= walk->axes[axis].count;
    return (cut){axis, sy_max(1, part_bytes / bytes)};
}

int64_t sy_walk_parts(const sy_walk *walk, int64_t part_bytes) {
    cut at = cut_of(walk, part_bytes);
    int64_t parts = sy_divide_up(walk->axes[at.axis].count, at.length);
    for (int i = 0; i < at.axis; i++)
        parts *= walk->axes[i].count;
    return parts;
}

sy_walk sy_walk_part(const sy_walk *walk, int64_t part_bytes, int64_t index) {
    cut at = cut_of(walk, part_bytes);
    sy_walk part = *walk;
    for (int i = at.axis; i >= 0; i--) {
        sy_walk_axis *axis = &part.axes[i];
        int64_t length = i == at.axis ? at.length : 1;
        int64_t places = sy_divide_up(axis->count, length);
        int64_t first = index % places * length;
        index /= places;
        part.to += first * axis->to;
        if (part.from)
            part.from += first * axis->from;
        axis->count = sy_min(length, axis->count - first);
    }
    sy_walk_simplify(&part);
    return part;
}

void sy_walk_through(const sy_walk *walk, char *buffer, sy_walk *in, sy_walk *out) {
    *in = *out = *walk;
    in->to = buffer;
    out->from = buffer;
    int64_t stride = walk->item;
    for (int i = walk->rank - 1; i >= 0; i--) {
        in->axes[i].to = out->axes[i].from = stride;
        stride *= walk->axes[i].count;
    }
    sy_walk_simplify(in);
    sy_walk_simplify(out);
}

typedef uint32_t four __attribute__((vector_size(16), aligned(1)));
typedef uint64_t two __attribute__((vector_size(16), aligned(1)));

/* Transposes a square that is 16 bytes wide. */
SY_INLINE void transpose_square(char *to, int64_t to_row, const char *from, int64_t from_row,
                                int item) {
    two rows[4];
    for (int i = 0; i < 16 / item; i++)
        rows[i] = *(const two *)(from + i * from_row);
    if (item == 4) {
        four a = (four)rows[0], b = (four)rows[1], c = (four)rows[2], d = (four)rows[3];
        rows[0] = (two)(four){a[0], b[0], a[1], b[1]};
        rows[1] = (two)(four){c[0], d[0], c[1], d[1]};
        rows[2] = (two)(four){a[2], b[2], a[3], b[3]};
        rows[3] = (two)(four){c[2], d[2], c[3], d[3]};
    }
    for (int i = 0; i < 16 / item; i += 2) {
        *(two *)(to + i * to_row) = (two){rows[i][0], rows[i + 1][0]};
        *(two *)(to + (i + 1) * to_row) = (two){rows[i][1], rows[i + 1][1]};
    }
}

SY_INLINE void copy_items(char *to, const char *from, int item, sy_walk_axis outer,
                          sy_walk_axis inner, int64_t first_row, int64_t first_column) {
    for (int64_t i = first_row; i < outer.count; i++)
        for (int64_t j = first_column; j < inner.count; j++)
            memcpy(to + i * outer.to + j * inner.to, from + i * outer.from + j * inner.from,
                   (size_t)item);
}

/* Goes in blocks a cache line wide on both sides, so that each line is fetched once. */
SY_INLINE void transpose(char *to, const char *from, int item, sy_walk_axis outer,
                         sy_walk_axis inner) {
    const int64_t side = 16 / item, block = SY_CACHE_LINE / item;
    int64_t rows = outer.count / side * side, columns = inner.count / side * side;
    for (int64_t left = 0; left < columns; left += block)
        for (int64_t i = 0; i < rows; i += side)
            for (int64_t j = left; j < sy_min(left + block, columns); j += side)
                transpose_square(to + i * outer.to + j * item, outer.to,
                                 from + j * inner.from + i * item, inner.from, item);
    copy_items(to, from, item, outer, inner, rows, 0);
    outer.count = rows;
    copy_items(to, from, item, outer, inner, 0, columns);
}

/* Short rows that lie far apart, as in a grid's face, are more than the hardware fetches ahead. */
static void copy_rows(char *to, const char *from, sy_walk_axis rows, int64_t bytes) {
    enum {
        AHEAD = 12
    };
    for (int64_t i = 0; i < rows.count; i++, to += rows.to, from += rows.from) {
        if (i + AHEAD < rows.count) {
            __builtin_prefetch(from + AHEAD * rows.from);
            __builtin_prefetch(from + AHEAD * rows.from + bytes - 1);
            __builtin_prefetch(to + AHEAD * rows.to, 1);
            __builtin_prefetch(to + AHEAD * rows.to + bytes - 1, 1);
        }
        memcpy(to, from, (size_t)bytes);
    }
}

SY_INLINE void copy_plane(char *to, const char *from, int item, sy_walk_axis outer,
                          sy_walk_axis inner) {
    if (inner.to == item && inner.from == item) {
        copy_rows(to, from, outer, inner.count * item);
    } else if (inner.to == item && inner.from == 0) {
        for (int64_t i = 0; i < outer.count; i++) {
            uint64_t value = 0;
            memcpy(&value, from + i * outer.from, (size_t)item);
            for (int64_t j = 0; j < inner.count; j++)
                memcpy(to + i * outer.to + j * item, &value, (size_t)item);
        }
    } else if (item > 1 && inner.to == item && outer.from == item) {
        transpose(to, from, item, outer, inner);
    } else {
        copy_items(to, from, item, outer, inner, 0, 0);
    }
}

void sy_copy_plane(char *to, const char *from, int item, sy_walk_axis outer, sy_walk_axis inner) {
    if (item == 8)
        copy_plane(to, from, 8, outer, inner);
    else if (item == 4)
        copy_plane(to, from, 4, outer, inner);
    else
        copy_plane(to, from, 1, outer, inner);
}

void sy_walk_run(const sy_walk *walk) {
    sy_walk rest = *walk;
    sy_walk_axis inner = rest.axes[--rest.rank], outer = {1, 0, 0};
    if (!rest.from) {
        rest.from = (const char *)&walk->value;
        inner.from = 0;
    }
    if (rest.rank > 0) {
        /* The plane's other axis is the source's densest. */
        int densest = rest.rank - 1;
        for (int i = 0; i < rest.rank; i++)
            if (sy_abs(rest.axes[i].from) < sy_abs(rest.axes[densest].from))
                densest = i;
        outer = rest.axes[densest];
        rest.axes[densest].count = 1;
    }
    for (int64_t plane = 0, planes = sy_walk_bytes(&rest) / rest.item; plane < planes; plane++) {
        int64_t to = 0, from = 0, index = plane;
        for (int i = rest.rank - 1; i >= 0 && index; index /= rest.axes[i--].count) {
            to += index % rest.axes[i].count * rest.axes[i].to;
            from += index % rest.axes[i].count * rest.axes[i].from;
        }
        sy_copy_plane(rest.to + to, rest.from + from, rest.item, outer, inner);
    }
}
