/* Several steps of the stencil in one pass through memory.
 *
 * A block takes a tile of 64 columns and WARPS * ROWS rows, margins included, and marches along z.
 * Each thread has ROWS pairs of cells, and keeps two planes of them in registers for each level of
 * time. Neighbours along x come by shuffles, and those along y from the thread's own rows or,
 * between warps, through shared memory. Input planes arrive there too, by asynchronous copies.
 *
 * Registers bound the tile, whose margins are computed for nothing. Within that, the f64
 * multipliers and the shared-memory pipe, which also does the shuffles, are about equally busy. */
#include "ops/stencil/cuda/kernels.h"

#include <cuda_pipeline_primitives.h>

#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)
#define ROLLED _Pragma("unroll 1")
#define INLINE __device__ __forceinline__

template <typename T> struct alignas(2 * sizeof(T)) pair { T x, y; };

template <typename T> INLINE T value_of(const sy_number &number) {
    return sizeof(T) == 4 ? number.f32 : number.f64;
}

template <typename T> INLINE T ghost(const sy_sweep_axis &axis, int side, T inside) {
    return fma(value_of<T>(axis.factors[side]), inside, value_of<T>(axis.offsets[side]));
}

template <typename T> INLINE pair<T> ghost(const sy_sweep_axis &axis, int side, pair<T> inside) {
    return {ghost(axis, side, inside.x), ghost(axis, side, inside.y)};
}

INLINE int clamped(const sy_sweep_axis &axis, int levels, int index) {
    return min(max(index, axis.walled[0] ? 0 : -levels),
               (int)axis.length - 1 + (axis.walled[1] ? 0 : levels));
}

/* Where an index is read. One that is not in the input gets any that is, and is never used. */
INLINE int place(const sy_sweep_axis &axis, int levels, int index) {
    int length = (int)axis.length;
    if (axis.wraps) {
        ROLLED
        while ((unsigned)index >= (unsigned)length)
            index += index < 0 ? length : -length;
    }
    return clamped(axis, levels, index);
}

/* A thread's cells of one input. They reach it through a ring of planes in shared memory. */
template <typename T, int THREADS, int ROWS> struct reader {
    const T *origin;
    pair<T> *ring;
    int offsets[ROWS], to_second;

    INLINE reader(const sy_sweep_arguments &job, int input, pair<T> *shared, int y, int x)
        : origin((const T *)job.storages[input] + job.sweep.origins[input]),
          ring(shared + threadIdx.x) {
        const sy_sweep_axis &down = job.sweep.axes[SY_Y], &along = job.sweep.axes[SY_X];
        int levels = job.sweep.levels, first = place(along, levels, x);
        first &= job.in_pairs ? ~1 : ~0;
        to_second = (place(along, levels, x + 1) - first) * (int)along.strides[input];
        EACH (r, ROWS)
            offsets[r] = place(down, levels, y + r) * (int)down.strides[input] +
                         first * (int)along.strides[input];
    }

    INLINE pair<T> &at(int slot, int row) const {
        return ring[(slot * ROWS + row) * THREADS];
    }

    INLINE void fetch(int slot, int64_t plane_offset, bool in_pairs) const {
        const T *plane = origin + plane_offset;
        if (in_pairs) {
            EACH (r, ROWS)
                __pipeline_memcpy_async(&at(slot, r), plane + offsets[r], 2 * sizeof(T));
            return;
        }
        EACH (r, ROWS) {
            __pipeline_memcpy_async(&at(slot, r).x, plane + offsets[r], sizeof(T));
            __pipeline_memcpy_async(&at(slot, r).y, plane + offsets[r] + to_second, sizeof(T));
        }
    }
};

/* The walls that a turn looks for. */
enum walls {
    NONE,
    ALL_BUT_LAST, /* which is the one that ends z */
    ALL
};

/* In the turn for plane z, level t has the planes z - t - 2 and z - t - 1, is handed z - t, and
 * hands on the next level's z - t - 1. */
template <typename T, int WARPS, int ROWS, int STAGES, bool HAS_SOURCE> struct march {
    static constexpr int LEVELS = SY_CUDA_LEVELS, THREADS = 32 * WARPS,
                         SOURCE_SLOTS = STAGES + LEVELS;
    static constexpr int EDGES = SY_EDGE_PAIRS(WARPS), STAGED = STAGES * ROWS * THREADS;
    typedef pair<T> plane[ROWS];

    const sy_sweep_arguments &job;
    const sy_sweep_axis &along_z, &along_y, &along_x;
    /* The shuffle tells the compiler that warp is the same in all lanes. */
    const int lane = threadIdx.x % 32, warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    const int tile_x = blockIdx.x % tiles_of(SY_X),
              tile_y = blockIdx.x / tiles_of(SY_X) % tiles_of(SY_Y),
              tile_z = blockIdx.x / tiles_of(SY_X) / tiles_of(SY_Y);
    const int x = start_of(SY_X, tile_x) + 2 * lane, y = start_of(SY_Y, tile_y) + ROWS * warp;
    const int first = tile_z * part_of(SY_Z), end = min(first + part_of(SY_Z), (int)along_z.length);
    const struct {
        T x, y, z, centre;
    } weights = {value_of<T>(along_x.weight), value_of<T>(along_y.weight),
                 value_of<T>(along_z.weight), value_of<T>(job.sweep.centre)};

    pair<T> *edges;
    const reader<T, THREADS, ROWS> from, source;
    int left, right;   /* the lanes with the neighbours */
    int above, below;  /* where the neighbouring rows are, among a level's edges */
    unsigned kept = 0; /* two bits for each pair, if its cells are this block's to store */
    int z, fetched_z, slot = 0, source_slot = 0;
    plane behind[LEVELS] = {}, middle[LEVELS] = {};

    INLINE int tiles_of(int axis) const {
        return (int)job.sweep.axes[axis].tiles;
    }

    INLINE int part_of(int axis) const {
        return (int)job.sweep.axes[axis].part;
    }

    INLINE int start_of(int axis, int tile) const {
        return tile * part_of(axis) - job.sweep.axes[axis].margin;
    }

    INLINE bool is_own(int axis, int tile, int index) const {
        return (unsigned)(index - tile * part_of(axis)) < (unsigned)part_of(axis) &&
               index < (int)job.sweep.axes[axis].length;
    }

    /* Whether the cell beside a wall is among some. */
    static INLINE bool meets(const sy_sweep_axis &axis, int side, int start, int count) {
        int beside = side ? (int)axis.length - 1 : 0;
        return axis.walled[side] && (unsigned)(beside - start) < (unsigned)count;
    }

    INLINE march(const sy_sweep_arguments &given, pair<T> *shared)
        : job(given), along_z(given.sweep.axes[SY_Z]), along_y(given.sweep.axes[SY_Y]),
          along_x(given.sweep.axes[SY_X]), edges(shared),
          from(given, SY_FROM, shared + EDGES, y, x),
          source(given, SY_SOURCE, shared + EDGES + STAGED, y, x) {
        /* A periodic row that fits in a warp needs no margins. */
        int last = job.sweep.axes[SY_X].margin == 0 ? ((int)along_x.length - 1) / 2 : 31;
        left = lane == 0 ? last : lane - 1;
        right = lane == last ? 0 : lane + 1;
        unsigned both = is_own(SY_X, tile_x, x) | is_own(SY_X, tile_x, x + 1) << 1;
        EACH (r, ROWS)
            kept |= is_own(SY_Y, tile_y, y + r) ? both << 2 * r : 0;
        /* Beyond a wall there is no use for a warp's edge, so it holds the ghosts for itself. */
        above = threadIdx.x + (warp == 0 || meets(along_y, 0, y, 1) ? 0 : THREADS - 32);
        below =
            threadIdx.x + (warp == WARPS - 1 || meets(along_y, 1, y + ROWS - 1, 1) ? THREADS : 32);
    }

    static INLINE int around(int index, int count) {
        return index < 0 ? index + count : index >= count ? index - count : index;
    }

    /* Starts the copy of the plane that is some turns ahead. */
    INLINE void fetch(int turns) {
        if (z + turns < end + job.sweep.levels) {
            from.fetch(around(slot + turns, STAGES), fetched_z * along_z.strides[SY_FROM],
                       job.in_pairs);
            if (HAS_SOURCE)
                source.fetch(around(source_slot + turns, SOURCE_SLOTS),
                             fetched_z * along_z.strides[SY_SOURCE], job.in_pairs);
        }
        __pipeline_commit();
        int next = z + turns + 1;
        if (along_z.wraps)
            fetched_z = around(fetched_z + 1, (int)along_z.length);
        else
            fetched_z = clamped(along_z, job.sweep.levels, next);
    }

    /* The first rows of all warps and then their last rows, for the turns of one parity. */
    INLINE pair<T> *edges_of(int parity, int level) const {
        return edges + (parity * LEVELS + level) * 2 * THREADS;
    }

    INLINE T begin_cell(T u, T beside, T above_and_below, T last, T heat) const {
        return SY_BEGIN(T, fma, weights, u, beside, above_and_below, last, heat);
    }

    INLINE T finish_cell(T u, T begun, T ahead) const {
        return SY_FINISH(T, fma, weights, u, begun, ahead);
    }

    INLINE void begin_level(int t, int parity, plane &begun) const {
        const plane &rows = middle[t];
        EACH (r, ROWS) {
            pair<T> u = rows[r], heat = {-0.0, -0.0};
            pair<T> up = r > 0 ? rows[r - 1] : edges_of(parity, t)[above];
            pair<T> down = r < ROWS - 1 ? rows[r + 1] : edges_of(parity, t)[below];
            T before = __shfl_sync(~0U, u.y, left), after = __shfl_sync(~0U, u.x, right);
            if (HAS_SOURCE)
                heat = source.at(around(source_slot - t - 1, SOURCE_SLOTS), r);
            begun[r] = {begin_cell(u.x, before + u.y, up.x + down.x, behind[t][r].x, heat.x),
                        begin_cell(u.y, u.x + after, up.y + down.y, behind[t][r].y, heat.y)};
        }
    }

    /* Makes a plane the level's middle one, and shows its edges to the other warps. */
    INLINE void take(int t, int parity, const plane &ahead) {
        EACH (r, ROWS) {
            behind[t][r] = middle[t][r];
            middle[t][r] = ahead[r];
        }
        edges_of(parity, t)[threadIdx.x] = ahead[0];
        edges_of(parity, t)[threadIdx.x + THREADS] = ahead[ROWS - 1];
    }

    /* The cells beyond a wall are in the margin, and get the ghosts' values. */
    template <int COUNT> INLINE void set_x_ghosts(int side) {
        int at = side ? (int)along_x.length : -1;
        bool is_across_lanes = !side || at % 2 == 0;
        EACH (t, COUNT)
            EACH (r, ROWS) {
                pair<T> &u = middle[t][r];
                T inside = __shfl_sync(~0U, side && is_across_lanes ? u.y : u.x,
                                       !side             ? right
                                       : is_across_lanes ? left
                                                         : lane);
                T made = ghost(along_x, side, inside);
                u = {side && x == at ? made : u.x, x + 1 == at ? made : u.y};
            }
    }

    template <int COUNT> INLINE void set_y_ghosts(int side, int parity) {
        EACH (r, ROWS) {
            int beyond = side ? r + 1 : r - 1;
            if (meets(along_y, side, y + r, 1))
                EACH (t, COUNT)
                    (beyond >= 0 && beyond < ROWS
                         ? middle[t][beyond]
                         : edges_of(parity, t)[threadIdx.x + side * THREADS]) =
                        ghost(along_y, side, middle[t][r]);
        }
    }

    /* For the coming turn's first levels. */
    template <int COUNT> INLINE void set_ghosts(int parity) {
        if (along_z.walled[0] && z <= COUNT)
            EACH (t, COUNT)
                if (z - t - 1 == 0)
                    EACH (r, ROWS)
                        behind[t][r] = ghost(along_z, 0, middle[t][r]);
        EACH (side, 2) {
            if (meets(along_x, side, start_of(SY_X, tile_x), SY_TILE_WIDTH))
                set_x_ghosts<COUNT>(side);
            if (meets(along_y, side, y, ROWS))
                set_y_ghosts<COUNT>(side, parity);
        }
    }

    INLINE bool meets_walls() const {
        bool any = false;
        EACH (side, 2)
            any |= meets(along_x, side, start_of(SY_X, tile_x), SY_TILE_WIDTH) |
                   meets(along_y, side, start_of(SY_Y, tile_y), WARPS * ROWS);
        return any;
    }

    /* A sweep with fewer levels computes the rest for nothing. */
    INLINE void take_earlier(plane &made) const {
        EACH (t, LEVELS)
            if (job.sweep.levels == t) {
                asm volatile(""); /* keeps this a branch */
                EACH (r, ROWS)
                    made[r] = middle[t][r];
            }
    }

    INLINE void store(const plane &made) const {
        int down = (int)along_y.strides[SY_TO], along = (int)along_x.strides[SY_TO];
        T *cell = (T *)job.storages[SY_TO] + job.sweep.origins[SY_TO] +
                  (z - job.sweep.levels) * along_z.strides[SY_TO] + (y * down + x * along);
        if (job.in_pairs) {
            EACH (r, ROWS)
                if (kept >> 2 * r & 1)
                    *(pair<T> *)(cell + r * down) = made[r];
            return;
        }
        EACH (r, ROWS) {
            if (kept >> 2 * r & 1)
                cell[r * down] = made[r].x;
            if (kept >> 2 * r & 2)
                cell[r * down + along] = made[r].y;
        }
    }

    /* The levels begin from the last, which frees each register just as the value that stays in it
     * is made. */
    template <int COUNT, walls HEEDS> INLINE void turn(int parity) {
        if (HEEDS != NONE)
            set_ghosts<COUNT>(parity);
        fetch(STAGES - 1);
        __syncthreads();
        plane begun[LEVELS], ahead;
        EACH (t, COUNT)
            begin_level(COUNT - 1 - t, parity, begun[COUNT - 1 - t]);
        __pipeline_wait_prior(STAGES - 1);
        EACH (r, ROWS)
            ahead[r] = from.at(slot, r);
        EACH (t, COUNT) {
            if (HEEDS == ALL && along_z.walled[1] && z - t == (int)along_z.length)
                EACH (r, ROWS)
                    ahead[r] = ghost(along_z, 1, middle[t][r]);
            take(t, !parity, ahead);
            EACH (r, ROWS)
                ahead[r] = {finish_cell(behind[t][r].x, begun[t][r].x, ahead[r].x),
                            finish_cell(behind[t][r].y, begun[t][r].y, ahead[r].y)};
        }
        if constexpr (COUNT < LEVELS) {
            take(COUNT, !parity, ahead);
        } else if (z - job.sweep.levels >= first) {
            if (job.sweep.levels < LEVELS)
                take_earlier(ahead);
            store(ahead);
        }
        slot = around(slot + 1, STAGES);
        source_slot = around(source_slot + 1, SOURCE_SLOTS);
        z++;
    }

    /* Each two turns bring one more level into use. */
    template <int COUNT> INLINE void lead_in(int clear_end) {
        if (COUNT >= job.sweep.levels || z + 2 > clear_end)
            return;
        turn<COUNT, NONE>(0);
        turn<COUNT, NONE>(1);
        if constexpr (COUNT + 1 < LEVELS)
            lead_in<COUNT + 1>(clear_end);
    }

    template <walls HEEDS> INLINE void turn_until(int stop) {
        while (z + 2 <= stop) {
            turn<LEVELS, HEEDS>(0);
            turn<LEVELS, HEEDS>(1);
        }
    }

    INLINE void run() {
        const int last = end + job.sweep.levels;
        const int clear_end = along_z.walled[1] ? min(last, (int)along_z.length) : last;
        z = first - job.sweep.levels;
        fetched_z = place(along_z, job.sweep.levels, z);
#if __CUDA_ARCH__ >= 900
        /* The launch may have come before the last sweep's end. */
        asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
        EACH (turns, STAGES - 1)
            fetch(turns);
        if (meets_walls() || (along_z.walled[0] && z <= 0))
            turn_until<ALL_BUT_LAST>(meets_walls() ? clear_end : min(clear_end, LEVELS + 2));
        else
            lead_in<0>(clear_end);
        turn_until<NONE>(clear_end);
        ROLLED
        for (int parity = 0; z < last; parity ^= 1)
            turn<LEVELS, ALL>(parity);
    }
};
