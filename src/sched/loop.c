/* Parallel loops. The caller posts its loop on a board, cut into one share for each lane. A thread
 * takes items from the front of its own share, and then from the back of the others'.
 *
 * Boards outlive their loops, so a late helper never reads freed memory. Each share carries its
 * loop's epoch, and taking an item proves that loop to be alive until the item is reported done. */
#include "sched/seat.h"

#include <stdlib.h>

enum {
    MAX_ITEMS = 0xFFFF,
    /* Taking another's item moves its data between caches, so that thread gets a microsecond or
     * two. */
    GRACE_TURNS = 32,
    ARGUMENT_BYTES = 5 * SY_CACHE_LINE
};

typedef struct share {
    alignas(SY_CACHE_LINE) _Atomic uint64_t word; /* epoch: 32 bits, front: 16, back: 16 */
    atomic_int_fast64_t done;                     /* items that this lane has run, from any share */
} share;

typedef struct sy_board {
    alignas(SY_CACHE_LINE) _Atomic uint32_t epoch;
    atomic_int width, caller;
    _Atomic(const sy_group *) group;
    _Atomic(const sy_lineage *) lineage;
    share *shares;
    sy_loop_fn body;
    _Atomic(char *) arg;
    int64_t count, grain; /* indices in all, and to an item */

    alignas(SY_CACHE_LINE) sy_lock in_use;
    const char *name; /* for a trace */
} board;

/* One thread's part in one loop. */
typedef struct turn {
    board *board;
    uint32_t epoch;
    int width, lane;
    const sy_group *group;
    sy_trace *trace; /* if its work needs a span of its own */
} turn;

sy_status sy_boards_create(sy_sched *sched) {
    size_t threads = (size_t)sched->threads;
    sched->boards =
        aligned_alloc(alignof(board), SY_BOARDS * (sizeof(board) + threads * sizeof(share)));
    if (!sched->boards)
        return sy_fail_memory();
    share *shares = (share *)(sched->boards + SY_BOARDS);
    for (size_t i = 0; i < SY_BOARDS * threads; i++)
        atomic_init(&shares[i].word, 0);
    for (size_t i = 0; i < SY_BOARDS; i++)
        sched->boards[i] = (board){.shares = shares + i * threads};
    return SY_OK;
}

void sy_boards_destroy(sy_sched *sched) {
    free(sched->boards);
}

static bool has_items(uint64_t word, uint32_t epoch) {
    return word >> 32 == epoch && (word >> 16 & MAX_ITEMS) < (word & MAX_ITEMS);
}

/* Returns the item, or -1. */
static int64_t take(const turn *in, int lane) {
    _Atomic uint64_t *word = &in->board->shares[lane].word;
    bool own = lane == in->lane;
    uint64_t seen = atomic_load_explicit(word, memory_order_relaxed);
    while (has_items(seen, in->epoch))
        if (atomic_compare_exchange_weak(word, &seen, own ? seen + (1 << 16) : seen - 1))
            return own ? (int64_t)(seen >> 16 & MAX_ITEMS) : (int64_t)(seen & MAX_ITEMS) - 1;
    return -1;
}

/* Runs what is left of a share, and returns how many items that was. */
static int64_t drain(const turn *in, int lane) {
    board *loop = in->board;
    void *arg = atomic_load_explicit(&loop->arg, memory_order_relaxed);
    int64_t items = 0, item = take(in, lane);
    if (item < 0)
        return 0;
    sy_open_span span;
    if (in->trace)
        sy_span_begin(&span, loop->name ? loop->name : "loop");
    for (; item >= 0; item = take(in, lane), items++)
        for (int64_t i = item * loop->grain; i < sy_min((item + 1) * loop->grain, loop->count); i++)
            loop->body(arg, i, in->lane);
    if (in->trace)
        sy_span_end(in->trace, &span);
    atomic_int_fast64_t *done = &loop->shares[in->lane].done;
    atomic_store_explicit(done, atomic_load_explicit(done, memory_order_relaxed) + items,
                          memory_order_release); /* acquired in count_done */
    return items;
}

static bool drain_others(const turn *in) {
    int64_t items = 0;
    for (int i = 1, lane = in->lane; i < in->width; i++) {
        lane = lane + 1 < in->width ? lane + 1 : 0;
        items += drain(in, lane);
    }
    return items > 0;
}

static bool is_open(const sy_sched *sched, const turn *in) {
    return atomic_load_explicit(&sched->open_boards, memory_order_relaxed) >>
                   (in->board - sched->boards) &
               1 &&
           atomic_load_explicit(&in->board->epoch, memory_order_relaxed) == in->epoch;
}

/* Reads a board, and says whether the seat may join its loop. */
static bool find_turn(const sy_seat *seat, const sy_group *only, board *loop, turn *in) {
    in->board = loop;
    in->trace = seat->sched->trace;
    in->epoch = atomic_load_explicit(&loop->epoch, memory_order_acquire); /* released in post */
    in->width = atomic_load_explicit(&loop->width, memory_order_relaxed);
    in->group = atomic_load_explicit(&loop->group, memory_order_relaxed);
    /* The caller has lane 0, so the seat of that index has the caller's. */
    int caller = atomic_load_explicit(&loop->caller, memory_order_relaxed);
    in->lane = seat->index ? seat->index : caller;
    return seat->index != caller && in->lane < in->width && (!only || in->group == only);
}

static bool has_work(const turn *in) {
    for (int i = 0, lane = in->lane; i < in->width; i++, lane = lane + 1 < in->width ? lane + 1 : 0)
        if (has_items(atomic_load(&in->board->shares[lane].word), in->epoch))
            return true;
    return false;
}

static bool find_work(const sy_seat *seat, const sy_group *only, turn *in) {
    for (unsigned open = atomic_load(&seat->sched->open_boards); open; open &= open - 1)
        if (find_turn(seat, only, &seat->sched->boards[__builtin_ctz(open)], in) && has_work(in))
            return true;
    return false;
}

bool sy_boards_offer(const sy_seat *seat, const sy_group *only) {
    turn in;
    return find_work(seat, only, &in);
}

bool sy_boards_help(sy_seat *seat, const sy_group *only) {
    turn in;
    if (!find_work(seat, only, &in))
        return false;
    /* Each line that the caller wrote is a trip between cores, so they are all asked for
     * at once. */
    const char *arg = atomic_load_explicit(&in.board->arg, memory_order_relaxed);
    for (uintptr_t at = 0; at < ARGUMENT_BYTES; at += SY_CACHE_LINE)
        __builtin_prefetch(arg + at);
    /* Each helper wakes two more, which spreads the cost of the system calls. */
    sy_sched_wake(seat->sched, in.group, in.width, 2);
    const sy_group *outer = seat->group;
    const sy_lineage *outer_lineage = seat->lineage;
    seat->group = in.group;
    seat->lineage = atomic_load_explicit(&in.board->lineage, memory_order_relaxed);
    bool helped = drain(&in, in.lane) > 0;
    for (int wait = 0; wait < GRACE_TURNS && is_open(seat->sched, &in); wait++)
        sy_relax();
    helped |= is_open(seat->sched, &in) && drain_others(&in);
    seat->group = outer;
    seat->lineage = outer_lineage;
    return helped;
}

static turn post(board *loop, const sy_seat *caller, int64_t items, int width) {
    uint32_t epoch = atomic_load_explicit(&loop->epoch, memory_order_relaxed) + 1;
    const sy_group *group = caller ? caller->group : NULL;
    for (int64_t lane = 0; lane < width; lane++) {
        uint64_t range = (uint64_t)(items * lane / width << 16 | items * (lane + 1) / width);
        atomic_store_explicit(&loop->shares[lane].word, (uint64_t)epoch << 32 | range,
                              memory_order_relaxed);
        atomic_store_explicit(&loop->shares[lane].done, 0, memory_order_relaxed);
    }
    atomic_store_explicit(&loop->width, width, memory_order_relaxed);
    atomic_store_explicit(&loop->caller, caller ? caller->index : 0, memory_order_relaxed);
    atomic_store_explicit(&loop->lineage, caller ? caller->lineage : NULL, memory_order_relaxed);
    atomic_store_explicit(&loop->group, group, memory_order_relaxed);
    atomic_store_explicit(&loop->epoch, epoch, memory_order_release); /* acquired in find_turn */
    return (turn){.board = loop, .epoch = epoch, .width = width, .group = group};
}

static int64_t count_done(const turn *in) {
    int64_t done = 0;
    for (int lane = 0; lane < in->width; lane++)
        done += atomic_load_explicit(&in->board->shares[lane].done, memory_order_acquire);
    return done;
}

void sy_sched_loop(sy_sched *sched, int64_t count, int width, sy_loop_fn body, void *arg) {
    width = (int)sy_min(sy_min(width, sched->threads), count);
    int place = width > 1 ? 0 : SY_BOARDS;
    while (place < SY_BOARDS && !sy_lock_try(&sched->boards[place].in_use))
        place++;
    if (place == SY_BOARDS) {
        for (int64_t index = 0; index < count; index++)
            body(arg, index, 0);
        return;
    }

    board *loop = &sched->boards[place];
    loop->body = body;
    loop->name = sched->trace ? sy_span_name() : NULL;
    atomic_store_explicit(&loop->arg, arg, memory_order_relaxed);
    loop->count = count;
    loop->grain = sy_divide_up(count, MAX_ITEMS);
    int64_t items = sy_divide_up(count, loop->grain);
    turn in = post(loop, sy_seat_of_thread(sched), items, width);
    atomic_fetch_or(&sched->open_boards, 1U << place);
    sy_sched_wake(sched, in.group, width, 2);

    in.trace = loop->name ? NULL : sched->trace;
    drain(&in, 0);
    bool is_done = false;
    for (int wait = 0; wait < GRACE_TURNS && !(is_done = count_done(&in) == items); wait++)
        sy_relax();
    if (!is_done)
        drain_others(&in);
    atomic_fetch_and(&sched->open_boards, ~(1U << place));
    for (sy_backoff backoff = {0}; count_done(&in) < items;)
        sy_backoff_turn(&backoff);
    sy_lock_give(&loop->in_use);
}

enum {
    WALK_PART_BYTES = 256 * 1024
};

static void walk_part(void *walk, int64_t index, int lane) {
    (void)lane;
    sy_walk part = sy_walk_part(walk, WALK_PART_BYTES, index);
    sy_walk_run(&part);
}

void sy_sched_walk(sy_sched *sched, const sy_walk *walk) {
    sy_walk whole = *walk;
    if (sy_walk_bytes(walk) <= WALK_PART_BYTES)
        sy_walk_run(walk);
    else
        sy_sched_loop(sched, sy_walk_parts(walk, WALK_PART_BYTES), sched->threads, walk_part,
                      &whole);
}
