/* The sort on the CPU: the choice of an algorithm, and the sharing of rows among threads. */
#include "ops/sort/cpu/cpu.h"

#include <string.h>

#define VARIANTS(X, tier) X(tier, 32, 0), X(tier, 32, 1), X(tier, 64, 0), X(tier, 64, 1)
#define NAME(tier, bits, places) sy_sort_##bits##_##places##_##tier##_kernels
#define ADDRESS(tier, bits, places) &NAME(tier, bits, places)
#define TABLE(tier) ((const sy_sort_kernels *const[]){VARIANTS(ADDRESS, tier)})

extern const sy_sort_kernels VARIANTS(NAME, baseline), VARIANTS(NAME, avx2), VARIANTS(NAME, avx512);

enum {
    KEYS_A_SHARER = 1 << 15, /* of a row */
    KEYS_A_TASK = 1 << 14,
    /* A network's lanes are over half full, and a wide word with its place takes 16 bytes. */
    BRIEF_BYTES = 2 * 16 * SY_BRIEF_KEYS + 2 * 32 * 64 + 2 * SY_CACHE_LINE,
    COUNTED_FROM = 2048,
    ADAPTIVE_FROM = 2048,
    FEW_KEYS_FROM = 768
};

static const double SECONDS_A_BYTE = 0.25e-9, THREAD_SECONDS = 0.5e-6;

typedef enum method {
    NETWORK,
    QUICKSORT,
    COUNTING,
    ODD_EVEN
} method;

static const char *const method_names[] = {"network", "quicksort", "counting", "odd-even"};

typedef struct sorting {
    sy_sort_work work;
    const sy_sort_kernels *kernels;
    method method;
    bool looks_for_few; /* distinct keys, in a row or the first of a batch */
    /* A batch is the rows that are sorted at once, and a task is some batches. */
    int64_t batch_rows, batches, task_batches;
    int64_t shared_rows; /* the last ones */
    int sharers;
    int lanes, width;              /* tasks at once, and threads to each */
    int64_t word_room, lane_bytes; /* a lane's scratch memory has words, and then places */
    _Atomic int64_t phases;
    atomic_bool was_interrupted;
} sorting;

/* Networks do more comparisons than quicksort, but cheaper ones, and take rows that lie across the
 * memory without gathering them. They need rows enough to half fill the lanes of all threads that
 * quicksort would use, and more where their lead is slim. */
static bool suits_networks(const sorting *own, int64_t threads) {
    const sy_sort_job *job = own->work.job;
    const sy_lines *to = &job->rows.arrays[SY_KEYS_OUT];
    bool lie_across = sy_abs(to->strides[0]) < sy_abs(to->step);
    int64_t length = job->rows.length, lanes = own->kernels->lanes;
    int64_t percent = lie_across || length < 512 ? 50 : length < 2048 ? 65 : 80;
    return length <= (lie_across ? 32768 : 4096) && 2 * job->rows.extents[0] > lanes &&
           100 * sy_round_up(job->row_count, threads) >
               percent * sy_round_up(job->row_count, threads * lanes);
}

static int64_t threads_worth(const sy_sort_job *job, int threads) {
    int64_t bytes = job->row_count * job->rows.length * sy_max(job->rows.key_bytes, 4);
    return sy_threads_worth((double)bytes * SECONDS_A_BYTE, THREAD_SECONDS, threads);
}

/* Words can take the output's place, unless restoring their ties would need the keys there. */
static bool needs_word_room(const sorting *own) {
    const sy_sort_job *job = own->work.job;
    return job->rows.key_bytes != own->kernels->word_bytes ||
           job->rows.arrays[SY_KEYS_OUT].step != job->rows.key_bytes ||
           (job->is_in_place && own->work.order.fold);
}

static void share(sorting *own, int threads) {
    const sy_sort_job *job = own->work.job;
    int64_t length = job->rows.length, across = job->rows.extents[0];
    own->batch_rows = own->method == NETWORK ? own->kernels->lanes : 1;
    own->batches = sy_divide_up(across, own->batch_rows) * (job->row_count / across);
    int64_t worth = threads_worth(job, threads);
    int64_t within = own->method == NETWORK ? 1 : sy_clamp(length / KEYS_A_SHARER, 1, threads);
    /* Rows go a thread to each. Those of a last, partial round are shared if that is quicker,
     * though the threads lose about a fifth of their speed for each doubling. */
    int64_t left_over = own->batches % worth;
    own->shared_rows = left_over * left_over * left_over < within * within ? left_over : 0;
    own->sharers = (int)within;
    own->width = 1;
    own->lanes = (int)sy_clamp(own->batches - own->shared_rows, 1, worth);
    own->task_batches = sy_clamp(KEYS_A_TASK / (own->batch_rows * length), 1,
                                 sy_divide_up(own->batches, 4 * worth));

    int64_t room = own->method == NETWORK ? (length + 32) * own->batch_rows : length;
    room = sy_round_up(room * own->kernels->word_bytes, SY_CACHE_LINE);
    own->word_room =
        own->method == NETWORK || (own->method != COUNTING && needs_word_room(own)) ? room : 0;
    own->lane_bytes = sy_lane_pitch(own->word_room + (job->rows.has_indices ? room : 0), own->lanes,
                                    job->row_count * length * job->rows.key_bytes);
}

static void choose(sorting *own, const sy_runtime *runtime, int threads, sy_sort_job *job) {
    const sy_rows *rows = &job->rows;
    bool is_wide = rows->key_bytes == 8 || (rows->has_indices && rows->length >= INT32_MAX);
    const sy_sort_kernels *const *table =
        SY_FOR_TIER(runtime->cpu.tier, TABLE(baseline), TABLE(avx2), TABLE(avx512)) + 2 * is_wide;
    *own = (sorting){{job,
                      sy_order_of(job->type, job->given->descending, is_wide ? 64 : 32),
                      {table[0], table[1]},
                      runtime->sched},
                     table[rows->has_indices]};
    sy_rows_widen(&job->rows, own->kernels->lanes);
    bool can_count = job->type == SY_U8 && !rows->has_indices && rows->length >= COUNTED_FROM;
    own->method = job->given->is_odd_even                            ? ODD_EVEN
                  : can_count                                        ? COUNTING
                  : suits_networks(own, threads_worth(job, threads)) ? NETWORK
                                                                     : QUICKSORT;
    own->looks_for_few = own->method <= QUICKSORT && !rows->has_indices &&
                         rows->length >= FEW_KEYS_FROM && rows->key_bytes > 1 &&
                         rows->arrays[SY_KEYS_IN].step == rows->key_bytes;
    share(own, threads);
}

/* One row on its way between keys and words. */
typedef struct passage {
    const sorting *own;
    sy_row row;
    sy_run run;
    atomic_bool has_lost;
} passage;

static sy_run chunk_of(const passage *way, int64_t index) {
    return sy_run_cut(way->run, way->own->kernels->word_bytes, index * KEYS_A_TASK,
                      sy_min((index + 1) * KEYS_A_TASK, way->run.count));
}

static void encode_chunk(void *arg, int64_t index, int lane) {
    (void)lane;
    passage *way = arg;
    if (way->own->kernels->encode(&way->own->work, way->row, index * KEYS_A_TASK,
                                  chunk_of(way, index)))
        atomic_store(&way->has_lost, true);
}

static void decode_chunk(void *arg, int64_t index, int lane) {
    (void)lane;
    const passage *way = arg;
    way->own->kernels->decode(&way->own->work, way->row, index * KEYS_A_TASK, chunk_of(way, index));
}

static void sort_by_phases(sorting *own, sy_run run) {
    int64_t phases = 0;
    if (!sy_odd_even(&own->work, run, own->width, &phases))
        atomic_store(&own->was_interrupted, true);
    sy_raise_to(&own->phases, phases);
}

static void sort_row(sorting *own, sy_row row, char *room) {
    const sy_sort_work *work = &own->work;
    int64_t length = work->job->rows.length, chunks = sy_divide_up(length, KEYS_A_TASK);
    passage way = {
        own,
        row,
        {own->word_room ? room : row.to, row.indices ? room + own->word_room : NULL, length}};
    bool are_words = !own->word_room && !row.indices && sy_keys_are_words(&work->order);
    if (!are_words || row.from != row.to)
        sy_sched_loop(work->sched, chunks, own->width, encode_chunk, &way);
    if (own->method == ODD_EVEN ||
        (length >= ADAPTIVE_FROM && sy_is_nearly_sorted(work, way.run, own->width)))
        sort_by_phases(own, way.run);
    else
        sy_quicksort(work, way.run, own->width, own->width > 1 ? room + own->lane_bytes : NULL);
    if (atomic_load(&way.has_lost))
        own->kernels->restore(work, row, way.run);
    if (!are_words)
        sy_sched_loop(work->sched, chunks, own->width, decode_chunk, &way);
}

static sy_row row_at(const sy_sort_job *job, int64_t sheet, int64_t across) {
    int64_t at[SY_SORT_ARRAYS];
    sy_find_row(&job->rows, sheet, across, at);
    return (sy_row){
        job->storages[SY_KEYS_IN] + at[SY_KEYS_IN], job->storages[SY_KEYS_OUT] + at[SY_KEYS_OUT],
        job->rows.has_indices ? job->storages[SY_INDICES_OUT] + at[SY_INDICES_OUT] : NULL};
}

static bool sort_if_few(const sorting *own, sy_row row) {
    return own->looks_for_few && sy_sort_few_keys(&own->work, row, own->width);
}

static void run_batches(sorting *own, int64_t first, int64_t end, int lane) {
    const sy_sort_job *job = own->work.job;
    char *room = job->scratch ? job->scratch + lane * own->lane_bytes : NULL;
    int64_t rows = job->rows.extents[0], to_a_sheet = sy_divide_up(rows, own->batch_rows);
    for (int64_t batch = first, count = 1;
         batch < end && !atomic_load_explicit(&own->was_interrupted, memory_order_relaxed);
         batch += count) {
        int64_t across = batch % to_a_sheet * own->batch_rows;
        sy_row row = row_at(job, batch / to_a_sheet, across);
        if (sort_if_few(own, row)) {
            /* The rest of a batch are likely to be so too. */
            for (int64_t last = sy_min(across + own->batch_rows, rows) - 1; across < last;) {
                row = row_at(job, batch / to_a_sheet, ++across);
                if (!sort_if_few(own, row))
                    sort_row(own, row, room);
            }
            count = 1;
        } else if (own->method == NETWORK) {
            count = sy_min(end - batch, to_a_sheet - batch % to_a_sheet);
            own->kernels->sort_rows(&own->work, row, sy_min(count * own->batch_rows, rows - across),
                                    room);
        } else if (own->method == COUNTING) {
            sy_counting_sort(&own->work, row, own->width);
        } else {
            sort_row(own, row, room);
        }
    }
}

static void run_task(void *arg, int64_t index, int lane) {
    sorting *own = arg;
    run_batches(own, index * own->task_batches,
                sy_min((index + 1) * own->task_batches, own->batches - own->shared_rows), lane);
}

static sy_status perform(sorting *own) {
    const sy_sort_job *job = own->work.job;
    int64_t unshared = own->batches - own->shared_rows;
    sy_sched_loop(own->work.sched, sy_divide_up(unshared, own->task_batches), own->lanes, run_task,
                  own);
    own->width = own->sharers;
    run_batches(own, unshared, own->batches, 0);
    int64_t phases = atomic_load(&own->phases);
    if (job->phases)
        memcpy(job->phases, &phases, sizeof phases);
    return atomic_load(&own->was_interrupted) ? sy_sort_fail_interrupted(job, phases) : SY_OK;
}

static sy_status prepare(sy_device *device, sy_sort_job *job, sy_sort_needs *needs) {
    sorting own;
    choose(&own, device->runtime, device->units, job);
    needs->algorithm = method_names[own.method];
    needs->scratch_bytes =
        own.lanes * own.lane_bytes +
        (own.shared_rows > 0 && own.method == QUICKSORT) * sy_quicksort_ledger_bytes;
    return SY_OK;
}

static sy_status run(sy_device *device, void *stream, sy_sort_job *job) {
    (void)stream;
    sorting own;
    choose(&own, device->runtime, device->units, job);
    return perform(&own);
}

const char *sy_sort_briefly(const sy_runtime *runtime, sy_sort_job *job) {
    alignas(SY_CACHE_LINE) char scratch[BRIEF_BYTES];
    sorting own;
    choose(&own, runtime, 1, job);
    job->scratch = scratch;
    perform(&own);
    job->scratch = NULL;
    return method_names[own.method];
}

const sy_sort_implementation sy_sort_cpu = {prepare, run, 1};
