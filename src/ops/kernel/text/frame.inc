/* The end of a kernel's source: the function that a device launches, around the body.
 *
 * The loops fold into three: x is the innermost, y the one around it, and z counts the planes that
 * the rest make. Rank 2 has no y, and rank 1 is taken as rows. In a large range a thread does
 * several consecutive planes, so that their loads are in flight together, and a stencil's are
 * shared. Simple bodies then run against memory bandwidth.
 *
 * source.h describes the words, and source.c writes the macros that name the parameters. */
typedef struct sy_words {
    int64_t word[SY_WORDS];
} sy_words;

typedef struct sy_workspace {
    sy_stray stray;
    uint32_t finished_groups;
    int64_t partials[1];
} sy_workspace;

#define SY_WORD(number) sy_given.word[number]
#define SY_PLAN(byte) ((int)(SY_WORD(0) >> 8 * (byte)) & 255)
#define SY_PLANES SY_WORD(1)
#define SY_PARTIALS SY_WORD(2)
#define SY_BEGIN(loop) SY_WORD(3 + 2 * (loop))
#define SY_LENGTH(loop) SY_WORD(4 + 2 * (loop))
#define SY_UNROLL _Pragma("unroll")

#define SY_UNPACK(type, name, first, count)                                                        \
    union {                                                                                        \
        int64_t word[count];                                                                       \
        type value;                                                                                \
    } name##_words;                                                                                \
    SY_UNROLL for (int i = 0; i < count; i++) name##_words.word[i] = SY_WORD(first + i);           \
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

SY_PORTABLE void sy_locate(const sy_words sy_given, int64_t x, int64_t y, int64_t z, int64_t *at) {
#if SY_RANK == 1
    at[0] = z * SY_ROW + x;
#else
    at[SY_RANK - 1] = x;
    at[SY_RANK - 2] = y;
    SY_UNROLL for (int loop = SY_RANK - 3; loop > 0; loop--) {
        int64_t length = SY_LENGTH(loop);
        int64_t outer = SY_PLANES >> 32 ? z / length : (uint32_t)z / (uint32_t)length;
        at[loop] = z - outer * length;
        z = outer;
    }
    at[0] = z;
#endif
    SY_UNROLL for (int loop = 0; loop < SY_RANK; loop++) at[loop] += SY_BEGIN(loop);
}

#define SY_HAS(z) (SY_RANK == 1 ? (z)*SY_ROW + x < SY_LENGTH(0) : (z) < SY_PLANES)
#define SY_RUN(z)                                                                                  \
    {                                                                                              \
        int64_t at[SY_RANK];                                                                       \
        sy_locate(sy_given, x, y, z, at);                                                          \
        sy_body(SY_PARAMETERS at);                                                                 \
    }

/* Leaves the group's total with its first thread. The first 16 take every 16th, and it takes
 * theirs.
 */
#define SY_FOLD(k, number, type, role)                                                             \
    SY_UNROLL for (int step = 16; step > 0; step /= 16) {                                          \
        SY_LOCAL type *slots = (SY_LOCAL type *)sy_slots;                                          \
        int count = step == 1 && SY_THREADS > 16 ? 16 : SY_THREADS;                                \
        if (SY_THREAD < count)                                                                     \
            slots[SY_THREAD] = sy_total_##k;                                                       \
        SY_BARRIER();                                                                              \
        for (int i = SY_THREAD + step; SY_THREAD < step && i < count; i += step)                   \
            sy_total_##k = SY_COMBINE(role, sy_total_##k, slots[i]);                               \
        SY_BARRIER();                                                                              \
    }

#define SY_PARTIAL(number, type, group)                                                            \
    ((volatile SY_GLOBAL type *)(sy_space->partials + (number)*SY_PARTIALS))[group]
#define SY_LEAVE(k, number, type, role) SY_PARTIAL(number, type, group) = sy_total_##k;
#define SY_RESET(k, number, type, role) sy_total_##k = sy_total_##k##_words.value;
#define SY_TAKE_UP(k, number, type, role)                                                          \
    type term_##k = SY_PARTIAL(number, type, i);                                                   \
    sy_total_##k = SY_COMBINE(role, sy_total_##k, term_##k);
#define SY_STORE(k, number, type, role) sy_data_##k[sy_offset_##k] = sy_total_##k;

SY_ENTRY void sy_kernel(SY_POINTERS SY_SPACE_PARAMETER const sy_words sy_given SY_SLOTS_PARAMETER) {
    SY_MAKE_PARAMETERS
    const int x_bits = SY_PLAN(0), y_bits = SY_PLAN(1), each = SY_PLAN(2);
    const int deep = (SY_THREADS >> (x_bits + y_bits)) * each;
    const int64_t first_x = (SY_GROUP(0) << x_bits) + (SY_THREAD & ((1 << x_bits) - 1));
    const int64_t first_y = (SY_GROUP(1) << y_bits) + (SY_THREAD >> x_bits & ((1 << y_bits) - 1));
    const int64_t first_z = SY_GROUP(2) * deep + (SY_THREAD >> (x_bits + y_bits)) * each;
    const int64_t columns = SY_RANK > 1 ? SY_LENGTH(SY_RANK - 1) : SY_ROW;
    const int64_t rows = SY_RANK > 2 ? SY_LENGTH(SY_RANK > 2 ? SY_RANK - 2 : 0) : 1;
    const bool only_finishes = SY_REDUCTIONS && SY_PLAN(3);

    _Pragma("unroll 1") for (int64_t z = first_z; z < SY_PLANES && !only_finishes;
                             z += SY_GROUPS(2) * deep)
        _Pragma("unroll 1") for (int64_t y = first_y; y < rows; y += SY_GROUPS(1) << y_bits)
            _Pragma("unroll 1") for (int64_t x = first_x; x < columns;
                                     x += SY_GROUPS(0) << x_bits) if (!SY_CHECKS &&
                                                                      each == SY_UNROLLED &&
                                                                      SY_HAS(z + SY_UNROLLED - 1))
                SY_UNROLL for (int i = 0; i < SY_UNROLLED; i++) SY_RUN(z + i) else _Pragma(
                    "unroll 1") for (int i = 0; i < each && SY_HAS(z + i); i++) SY_RUN(z + i)

#if SY_REDUCTIONS
                    const int64_t group =
                        (SY_GROUP(2) * SY_GROUPS(1) + SY_GROUP(1)) * SY_GROUPS(0) + SY_GROUP(0);
    /* The first round is over the group's own totals, and the second over all the groups'. */
    for (int round = only_finishes; round < 2; round++) {
        if (round == 1) {
            SY_EACH_REDUCTION(SY_RESET)
            for (int64_t i = SY_THREAD; i < SY_PARTIALS; i += SY_THREADS) {
                SY_EACH_REDUCTION(SY_TAKE_UP)
            }
        }
        SY_EACH_REDUCTION(SY_FOLD)
        if (round == 1 || SY_PARTIALS == 1)
            break;
        if (SY_THREAD == 0) {
            SY_EACH_REDUCTION(SY_LEAVE)
        }
        if (!sy_is_last_group(&sy_space->finished_groups, SY_PARTIALS))
            return;
    }
    if (SY_THREAD == 0) {
        SY_EACH_REDUCTION(SY_STORE)
    }
#endif
}
