/* Quicksort of one run on several threads. While some parts are long, a round partitions them all:
 * each piece of a part by itself, and then by swapping the words that this leaves on the wrong
 * side. After that, each thread sorts whole parts. The rounds run against memory. */
#include "ops/sort/cpu/cpu.h"

#include <string.h>

enum {
    MOST_PARTS = 1024,
    MOST_PIECES = 256, /* of a whole run, which is at most as many more as there are parts */
    PIECES_A_THREAD = 3,
    SAMPLES = 255
};

typedef struct piece {
    int part;
    int64_t begin, middle, end; /* in the part; the low words end at middle */
} piece;

typedef struct ledger {
    const sy_sort_work *work;
    int word_bytes, part_count, piece_count;
    sy_part parts[MOST_PARTS];
    struct cut {
        int64_t pivot, middle, strays;
        int first, count; /* of its pieces */
    } cuts[MOST_PARTS];
    piece pieces[MOST_PARTS + MOST_PIECES];
} ledger;

const int64_t sy_quicksort_ledger_bytes = sizeof(ledger);

/* The samples are uneven, so as not to fall in step with a pattern. */
static int64_t sample_median(const ledger *own, sy_run run) {
    union {
        int32_t narrow[SAMPLES];
        int64_t wide[SAMPLES];
    } samples;
    const int64_t gap = run.count / SAMPLES;
    SY_ASSUME(gap > 0);
    for (int64_t i = 0; i < SAMPLES; i++)
        memcpy((char *)&samples + i * own->word_bytes,
               run.words + (i * gap + i * i * 40503 % gap) * own->word_bytes,
               (size_t)own->word_bytes);
    own->work->kernels[0]->quicksort(
        own->work, sy_part_of((sy_run){(char *)&samples, NULL, SAMPLES}, own->word_bytes));
    return own->word_bytes == 4 ? samples.narrow[SAMPLES / 2] : samples.wide[SAMPLES / 2];
}

static void partition_piece(void *arg, int64_t index, int lane) {
    (void)lane;
    ledger *own = arg;
    piece *next = &own->pieces[index];
    sy_run run = sy_run_cut(own->parts[next->part].run, own->word_bytes, next->begin, next->end);
    next->middle =
        next->begin + sy_kernels_for(own->work, run)->partition(run, own->cuts[next->part].pivot);
}

/* A piece's high words before the part's middle (side 0), or its low ones after it. */
static int64_t strays_of(const piece *of, int64_t middle, int side, int64_t *first) {
    *first = side ? sy_max(of->begin, middle) : of->middle;
    return sy_max((side ? of->middle : sy_min(of->end, middle)) - *first, 0);
}

/* Finds a side's nth stray, and returns how many lie in a row from there. */
static int64_t find_stray(const ledger *own, const struct cut *cut, int side, int64_t nth,
                          int64_t *at) {
    for (const piece *next = &own->pieces[cut->first];; next++) {
        int64_t count = strays_of(next, cut->middle, side, at);
        *at += nth;
        if (nth < count)
            return count - nth;
        nth -= count;
    }
}

static void swap_bytes(char *a, char *b, int64_t bytes) {
    char held[2048];
    for (int64_t done = 0; done < bytes; done += (int64_t)sizeof held) {
        size_t count = (size_t)sy_min(bytes - done, sizeof held);
        memcpy(held, a + done, count);
        memcpy(a + done, b + done, count);
        memcpy(b + done, held, count);
    }
}

/* Each piece takes an equal share of its part's swaps. */
static void swap_strays(void *arg, int64_t index, int lane) {
    (void)lane;
    const ledger *own = arg;
    const struct cut *cut = &own->cuts[own->pieces[index].part];
    sy_run run = own->parts[own->pieces[index].part].run;
    int64_t share = sy_divide_up(cut->strays, cut->count), nth = (index - cut->first) * share;
    for (int64_t end = sy_min(nth + share, cut->strays), high = 0, low = 0; nth < end;) {
        int64_t count = sy_min(end - nth, sy_min(find_stray(own, cut, 0, nth, &high),
                                                 find_stray(own, cut, 1, nth, &low)));
        int size = own->word_bytes;
        swap_bytes(run.words + high * size, run.words + low * size, count * size);
        if (run.places)
            swap_bytes(run.places + high * size, run.places + low * size, count * size);
        nth += count;
    }
}

/* Cuts the parts that are longer than a piece, as far as there is room for their halves. */
static void begin_round(ledger *own, int64_t longest) {
    own->piece_count = 0;
    for (int i = 0, room = MOST_PARTS - own->part_count; i < own->part_count; i++) {
        sy_part *part = &own->parts[i];
        if (part->low == part->high)
            *part = sy_part_places(*part, own->word_bytes);
        int64_t count = part->run.count;
        struct cut *cut = &own->cuts[i];
        *cut = (struct cut){.first = own->piece_count};
        if (count <= longest || room-- <= 0)
            continue;
        cut->pivot = sy_part_pivot(part, sample_median(own, part->run));
        cut->count = (int)sy_divide_up(count, longest);
        for (int64_t j = 0; j < cut->count; j++)
            own->pieces[own->piece_count++] =
                (piece){i, count * j / cut->count, 0, count * (j + 1) / cut->count};
    }
}

static void count_strays(const ledger *own, struct cut *cut) {
    const piece *first = &own->pieces[cut->first];
    for (int i = 0; i < cut->count; i++)
        cut->middle += first[i].middle - first[i].begin;
    for (int i = 0; i < cut->count; i++)
        cut->strays += strays_of(&first[i], cut->middle, 0, &(int64_t){0});
}

/* Keeps the parts in the order of memory, so that a thread tends to meet the words it had. */
static void end_round(ledger *own) {
    int count = own->part_count;
    for (int i = 0; i < count; i++)
        own->part_count += own->cuts[i].count > 0;
    for (int i = count - 1, to = own->part_count; i >= 0; i--)
        if (own->cuts[i].count)
            sy_part_split(own->parts[i], own->word_bytes, own->cuts[i].pivot, own->cuts[i].middle,
                          &own->parts[to -= 2]);
        else
            own->parts[--to] = own->parts[i];
}

static void sort_part(void *arg, int64_t index, int lane) {
    (void)lane;
    const ledger *own = arg;
    sy_kernels_for(own->work, own->parts[index].run)->quicksort(own->work, own->parts[index]);
}

void sy_quicksort(const sy_sort_work *work, sy_run run, int width, void *memory) {
    sy_part whole = sy_part_of(run, work->kernels[0]->word_bytes);
    if (width == 1) {
        sy_kernels_for(work, run)->quicksort(work, whole);
        return;
    }
    ledger *own = memory;
    own->work = work;
    own->word_bytes = work->kernels[0]->word_bytes;
    own->part_count = 1;
    own->parts[0] = whole;
    int64_t longest = sy_divide_up(run.count, sy_min(PIECES_A_THREAD * width, MOST_PIECES));
    for (begin_round(own, longest); own->piece_count > 0; begin_round(own, longest)) {
        sy_sched_loop(work->sched, own->piece_count, width, partition_piece, own);
        for (int i = 0; i < own->part_count; i++)
            count_strays(own, &own->cuts[i]);
        sy_sched_loop(work->sched, own->piece_count, width, swap_strays, own);
        end_round(own);
    }
    sy_sched_loop(work->sched, own->part_count, width, sort_part, own);
}
