/* One step of the stencil, for CUDA and OpenCL alike. A thread marches along a short column of z,
 * and leaves the other neighbours to the caches. It runs against the memory's bandwidth.
 *
 * The includer says how a function of the type T begins, how to spell a pointer to the device's
 * memory, and how to read an sy_number. */

SY_GENERIC T sy_neighbour(const sy_sweep_axis *axis, int side, int64_t index,
                          SY_GLOBAL const T *cell, T own) {
    int64_t stride = side ? axis->strides[SY_FROM] : -axis->strides[SY_FROM];
    if (index != (side ? axis->length - 1 : 0))
        return cell[stride];
    if (axis->walled[side])
        return fma(SY_VALUE_OF(axis->factors[side]), own, SY_VALUE_OF(axis->offsets[side]));
    return cell[axis->wraps ? (1 - axis->length) * stride : stride];
}

SY_GENERIC void sy_step_column(const sy_sweep *sweep, SY_GLOBAL const T *from,
                               SY_GLOBAL const T *source, SY_GLOBAL T *to, unsigned group,
                               unsigned thread) {
    const sy_sweep_axis *deep = &sweep->axes[SY_Z], *down = &sweep->axes[SY_Y],
                        *along = &sweep->axes[SY_X];
    unsigned across = (unsigned)along->tiles, rows = (unsigned)down->tiles;
    int64_t x = group % across * along->part + thread % (unsigned)along->part;
    int64_t y = group / across % rows * down->part + thread / (unsigned)along->part;
    int64_t z = group / across / rows * deep->part, at[SY_SWEPT];
    if (x >= along->length || y >= down->length)
        return;
    for (int i = 0; i < SY_SWEPT; i++)
        at[i] =
            sweep->origins[i] + z * deep->strides[i] + y * down->strides[i] + x * along->strides[i];
    struct {
        T x, y, z, centre;
    } weights = {SY_VALUE_OF(along->weight), SY_VALUE_OF(down->weight), SY_VALUE_OF(deep->weight),
                 SY_VALUE_OF(sweep->centre)};

    T u = from[at[SY_FROM]], behind = sy_neighbour(deep, 0, z, from + at[SY_FROM], u);
    for (int64_t end = z + deep->part; z < end && z < deep->length; z++) {
        SY_GLOBAL const T *cell = from + at[SY_FROM];
        T beside = sy_neighbour(along, 0, x, cell, u) + sy_neighbour(along, 1, x, cell, u);
        T rows_beside = sy_neighbour(down, 0, y, cell, u) + sy_neighbour(down, 1, y, cell, u);
        T ahead = sy_neighbour(deep, 1, z, cell, u);
        T heat = sweep->has_source ? source[at[SY_SOURCE]] : (T)-0.0F;
        T begun = SY_BEGIN(T, fma, weights, u, beside, rows_beside, behind, heat);
        to[at[SY_TO]] = SY_FINISH(T, fma, weights, u, begun, ahead);
        behind = u;
        u = ahead;
        for (int i = 0; i < SY_SWEPT; i++)
            at[i] += deep->strides[i];
    }
}
