/* The end of a kernel's source: the function that a device launches, around the body.
 *
 * A thread has one x and y, and goes through a few consecutive planes. Their loads are in flight
 * together, and a stencil's are shared, so simple bodies run against memory bandwidth. With that as
 * the only loop, a thread needs few registers and little time to find its place.
 *
 * device.h describes the words, and source.c writes the macros that name the parameters. */
/* clang-format off */
typedef struct sy_given_words {
    sy_partition partition;
    int64_t word[SY_WORDS];
} sy_given_words;

#define SY_WORD(number) sy_given.word[number]
#define SY_BEGIN(loop) ((SY_INDEX)SY_WORD(2 * (loop)))
#define SY_LENGTH(loop) ((SY_INDEX)SY_WORD(2 * (loop) + 1))
#define SY_PRAGMA(text) _Pragma(#text)
#define SY_UNROLL(times) SY_PRAGMA(unroll times)

#define SY_UNPACK(type, name, first, count)                                                        \
    union { int64_t word[count]; type value; } name##_words;                                       \
    SY_UNROLL() for (int i = 0; i < count; i++)                                                    \
        name##_words.word[i] = SY_WORD(first + i);                                                 \
    type name = name##_words.value;

#if SY_CHECKS
#define SY_STRAY (&sy_space->stray)
#define SY_SINK(data) (((int64_t)&sy_space->stray.sink - (int64_t)(data)) / (int64_t)sizeof *(data))
#else
#define SY_STRAY 0
#define SY_SINK(data) 0
#endif

#if SY_CHECKS || SY_REDUCTIONS
#define SY_SPACE_PARAMETER SY_GLOBAL sy_workspace *sy_space,
#else
#define SY_SPACE_PARAMETER
#endif
#if !SY_REDUCTIONS
#undef SY_SLOTS_PARAMETER
#define SY_SLOTS_PARAMETER
#endif

/* Returns the tile's number along x or y, and leaves its number among the rest. */
SY_PORTABLE uint32_t sy_take_tile(const sy_partition plan, int axis, uint32_t *tile) {
    uint32_t rest = (uint32_t)((uint64_t)*tile * plan.tiles[axis].factor >> plan.shifts[axis]);
    uint32_t own = *tile - rest * plan.tiles[axis].value;
    *tile = rest;
    return own;
}

SY_PORTABLE void sy_locate(const sy_given_words sy_given, SY_INDEX x, SY_INDEX y, SY_INDEX z,
                           int later, int64_t *at) {
#if SY_RANK == 1
    at[0] = ((int64_t)z + later) * SY_ROW + (x + SY_BEGIN(0));
#else
    at[SY_RANK - 1] = x + SY_BEGIN(SY_RANK - 1);
    at[SY_RANK - 2] = y + SY_BEGIN(SY_RANK - 2);
    z += SY_RANK > 3 ? later : 0;
    SY_UNROLL() for (int loop = SY_RANK - 3; loop > 0; loop--) {
        SY_INDEX outer = z / SY_LENGTH(loop);
        at[loop] = z - outer * SY_LENGTH(loop) + SY_BEGIN(loop);
        z = outer;
    }
    at[0] = (int64_t)(z + SY_BEGIN(0)) + (SY_RANK > 3 ? 0 : later);
#endif
}

#define SY_RUN(plane, later)                                                                       \
    {                                                                                              \
        int64_t at[SY_RANK];                                                                       \
        sy_locate(sy_given, x, y, plane, later, at);                                               \
        sy_body(SY_PARAMETERS at);                                                                 \
    }

#define SY_FOLD(k, number, type, role) SY_FOLD_GROUP(type, role, sy_total_##k)
#define SY_PARTIAL(number, type, group)                                                            \
    ((volatile SY_GLOBAL type *)(sy_space->partials + (int64_t)(number) * plan.groups))[group]
#define SY_LEAVE(k, number, type, role) SY_PARTIAL(number, type, SY_GROUP) = sy_total_##k;
#define SY_RESET(k, number, type, role) sy_total_##k = sy_total_##k##_words.value;
#define SY_TAKE_UP(k, number, type, role)                                                          \
    type term_##k = SY_PARTIAL(number, type, i);                                                   \
    sy_total_##k = SY_COMBINE(role, sy_total_##k, term_##k);
#define SY_STORE(k, number, type, role) sy_data_##k[sy_offset_##k] = sy_total_##k;

SY_ENTRY void sy_kernel(SY_POINTERS SY_SPACE_PARAMETER const sy_given_words sy_given
                        SY_SLOTS_PARAMETER) {
    const sy_partition plan = sy_given.partition;
    const int x_bits = plan.bits[0], y_bits = SY_RANK > 2 ? plan.bits[1] : 0;
    uint32_t tile = SY_GROUP;
    /* Tiles begin where cache lines are likely to, if they then still cover the row. */
    const SY_INDEX lead = SY_RANK < 2 || SY_REDUCTIONS ? 0 : SY_BEGIN(SY_RANK - 1) & 15;
    const bool aligns = SY_LENGTH(SY_RANK - 1) + lead <= (SY_INDEX)plan.tiles[0].value << x_bits;
    const SY_INDEX place = ((SY_INDEX)sy_take_tile(plan, 0, &tile) << x_bits) +
                           (SY_THREAD & ((1 << x_bits) - 1)) - (aligns ? lead : 0);
    const SY_INDEX x = place < 0 ? 0 : place;
    const SY_INDEX y = SY_RANK < 3 ? 0 : ((SY_INDEX)sy_take_tile(plan, 1, &tile) << y_bits) +
                                         (SY_THREAD >> x_bits & ((1 << y_bits) - 1));
    const SY_INDEX z = ((SY_INDEX)tile * (SY_THREADS >> (x_bits + y_bits)) +
                        (SY_THREAD >> (x_bits + y_bits))) * (SY_INDEX)plan.each;
#if SY_RANK == 1
    const SY_INDEX planes = x < SY_ROW ? (SY_LENGTH(0) + (SY_ROW - 1) - x) / SY_ROW : 0;
#else
    const bool is_inside = place >= 0 && x < SY_LENGTH(SY_RANK - 1) &&
                           (SY_RANK < 3 || y < SY_LENGTH(SY_RANK - 2));
    const SY_INDEX planes = is_inside ? (SY_INDEX)plan.planes : 0;
#endif
    const SY_INDEX count = SY_REDUCTIONS && plan.only_finishes ? 0
                           : planes - z < (SY_INDEX)plan.each  ? planes - z
                                                               : (SY_INDEX)plan.each;

    const uint32_t sy_nothing = sy_await_earlier_kernels(plan.zero);
    SY_MAKE_PARAMETERS
    /* The odd planes come first, so that a small launch has little code to fetch. The rest are unrolled
     * here, since the compiler would do that too late to see which loads they share. */
    const SY_INDEX odd = count > 0 ? count % SY_UNROLLED : 0;
    if (odd)
        SY_RUN(z, 0)
    SY_UNROLL(1) for (SY_INDEX i = 1; i < odd; i++)
        SY_RUN(z + i, 0)
    SY_UNROLL(1) for (SY_INDEX i = odd; i < count; i += SY_UNROLLED)
        SY_UNROLL() for (int k = 0; k < SY_UNROLLED; k++)
            SY_RUN(z + i, k)

#if SY_REDUCTIONS
    /* The first round is over the group's own totals, and the second over all the groups'. */
    SY_UNROLL(1) for (int round = plan.only_finishes; round < 2; round++) {
        if (round == 1) {
            SY_EACH_REDUCTION(SY_RESET)
            SY_UNROLL(4) for (uint32_t i = SY_THREAD; i < plan.groups; i += SY_THREADS) {
                SY_EACH_REDUCTION(SY_TAKE_UP)
            }
        }
        SY_EACH_REDUCTION(SY_FOLD)
        if (round == 1 || plan.groups == 1)
            break;
        if (SY_THREAD == 0) {
            SY_EACH_REDUCTION(SY_LEAVE)
        }
        if (!sy_is_last_group(&sy_space->finished_groups, plan.groups))
            return;
    }
    if (SY_THREAD == 0) {
        SY_EACH_REDUCTION(SY_STORE)
    }
#endif
}
/* clang-format on */
