/* LEVELS steps of the stencil in one pass through memory. The host defines the names in capitals.
 *
 * A group takes a tile of SIDE x SIDE cells, margins included, and marches along z. Each thread has
 * ROWS cells of a column, and keeps two planes of them for each level of time. The newer plane is
 * also in local memory, for the neighbours. It runs against that memory's bandwidth. */

#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

/* Where an index is read. One that is not in the input gets any that is, and is never used. */
SY_GENERIC long place(const sy_sweep_axis *axis, long index) {
    if (axis->wraps)
        return index >= 0 && index < axis->length ? index
                                                  : (index + LEVELS * axis->length) % axis->length;
    return clamp(index, axis->walled[0] ? 0L : -LEVELS,
                 axis->length - 1 + (axis->walled[1] ? 0 : LEVELS));
}

/* A cell's neighbour, or beside a wall its ghost. */
SY_GENERIC T beyond(const sy_sweep_axis *axis, int side, bool is_at_wall, T own, T neighbour) {
    return is_at_wall ? fma(axis->factors[side].value, own, axis->offsets[side].value) : neighbour;
}

SY_GENERIC bool meets(const sy_sweep_axis *axis, int side, long index) {
    return axis->walled[side] && index == (side ? axis->length - 1 : 0);
}

SY_GENERIC bool is_own(const sy_sweep_axis *axis, int within, long index) {
    return within >= LEVELS && within < SIDE - LEVELS && index < axis->length;
}

/* In the turn for plane z, level t has the planes z - t - 2 and z - t - 1, is handed z - t, and
 * hands on the next level's z - t - 1. */
kernel __attribute__((reqd_work_group_size(SIDE * SIDE / ROWS, 1, 1))) void
sy_stencil(global const T *from, global const T *source, global T *to, const sy_sweep sweep) {
    local T shared[(LEVELS * SIDE + 2) * SIDE];
    const sy_sweep_axis *deep = &sweep.axes[SY_Z], *down = &sweep.axes[SY_Y],
                        *along = &sweep.axes[SY_X];
    const uint group = get_group_id(0), across = along->tiles, rows = down->tiles;
    const int column = get_local_id(0) % SIDE, top = get_local_id(0) / SIDE * ROWS;
    const long x = group % across * along->part - LEVELS + column;
    const long y = group / across % rows * down->part - LEVELS + top;
    const long first = group / across / rows * deep->part,
               end = min(first + deep->part, deep->length);
    const struct {
        T x, y, z, centre;
    } weights = {along->weight.value, down->weight.value, deep->weight.value, sweep.centre.value};
    local T *own = shared + (1 + top) * SIDE + column;

    long at[SY_TO][ROWS];
    EACH (input, SY_TO)
        EACH (r, ROWS)
            at[input][r] = sweep.origins[input] + place(down, y + r) * down->strides[input] +
                           place(along, x) * along->strides[input];
    T behind[LEVELS][ROWS] = {0}, middle[LEVELS][ROWS] = {0}, fetched[ROWS], ahead[ROWS];
    EACH (r, ROWS)
        fetched[r] = from[at[SY_FROM][r] + place(deep, first - LEVELS) * deep->strides[SY_FROM]];

    for (long z = first - LEVELS; z < end + LEVELS; z++) {
        long next = place(deep, z + 1) * deep->strides[SY_FROM];
        EACH (r, ROWS) {
            ahead[r] = fetched[r];
            fetched[r] = from[at[SY_FROM][r] + next];
            EACH (t, LEVELS)
                own[(t * SIDE + r) * SIDE] = middle[t][r];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH (t, LEVELS) {
            const long plane = z - t - 1;
            const T *u = middle[t];
            T made[ROWS];
            EACH (r, ROWS) {
                local const T *cell = own + (t * SIDE + r) * SIDE;
                T beside = beyond(along, 0, WALLED && meets(along, 0, x), u[r], cell[-1]) +
                           beyond(along, 1, WALLED && meets(along, 1, x), u[r], cell[1]);
                T rows_beside = beyond(down, 0, WALLED && meets(down, 0, y + r), u[r],
                                       r > 0 ? u[r - 1] : cell[-SIDE]) +
                                beyond(down, 1, WALLED && meets(down, 1, y + r), u[r],
                                       r < ROWS - 1 ? u[r + 1] : cell[SIDE]);
                T last = beyond(deep, 0, WALLED && meets(deep, 0, plane), u[r], behind[t][r]);
                T heat =
                    HAS_SOURCE
                        ? source[at[SY_SOURCE][r] + place(deep, plane) * deep->strides[SY_SOURCE]]
                        : (T)-0.0F;
                T begun = SY_BEGIN(T, fma, weights, u[r], beside, rows_beside, last, heat);
                made[r] =
                    SY_FINISH(T, fma, weights, u[r], begun,
                              beyond(deep, 1, WALLED && meets(deep, 1, plane), u[r], ahead[r]));
            }
            EACH (r, ROWS) {
                behind[t][r] = middle[t][r];
                middle[t][r] = ahead[r];
                ahead[r] = made[r];
            }
        }
        EACH (r, ROWS)
            if (z - LEVELS >= first && is_own(along, column, x) && is_own(down, top + r, y + r))
                to[sweep.origins[SY_TO] + (z - LEVELS) * deep->strides[SY_TO] +
                   (y + r) * down->strides[SY_TO] + x * along->strides[SY_TO]] = ahead[r];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
