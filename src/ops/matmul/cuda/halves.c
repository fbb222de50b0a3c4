/* Launching the split product's kernels. */
#include "ops/matmul/cuda/halves.h"

#include <math.h>

extern const unsigned char sy_image_split_pack[], sy_image_split[];

#define PACKER(name)                                                                               \
    { sy_image_split_pack, name, SY_SPLIT_PACK_THREADS, 0, true }

static const sy_cuda_kernel split_rows = PACKER("sy_split_rows"),
                            survey = PACKER("sy_split_survey"),
                            split_columns = PACKER("sy_split_columns");

#define PACKED(tier, width, stages)                                                                \
    {sy_image_split, "sy_split_packed_" #tier "_" #width, SY_PACKED_THREADS,                       \
     SY_PACKED_SHARED_BYTES(width, stages), true},
#define WIDTH(tier, width, stages) width,

static const sy_split_kernels packed = SY_SPLIT_KERNELS(PACKED);
static const struct {
    unsigned of[SY_GPU_TIERS][2]; /* 0 where a tier has fewer */
} widths = SY_SPLIT_KERNELS(WIDTH);

enum {
    SURVEYING_BLOCKS = 1024,
    FEWEST_SLABS_A_PART = 4,
    MOST_WAVES_OF_PARTS = 4
};

bool sy_split_is_on_hopper(const sy_device *device) {
    return sy_cuda_tier(device) == SY_GPU_HOPPER;
}

/* Those for data centres are also the ones that are fast in f64. */
bool sy_split_suits(const sy_device *device) {
    return device->speeds.f64_rate > device->speeds.f32_rate / 4;
}

sy_status sy_split_kernels_load(sy_device *device, const sy_split_kernels *kernels) {
    const sy_cuda_kernel *own = kernels->of[sy_cuda_tier(device)];
    for (size_t i = 0; i < SY_LENGTH(*kernels->of) && own[i].name; i++)
        SY_TRY(sy_cuda_kernel_load(device, &own[i]));
    return SY_OK;
}

const sy_cuda_kernel *sy_split_kernel(const sy_device *device, const sy_split_kernels *kernels,
                                      const sy_split_job *job) {
    sy_gpu_tier tier = sy_cuda_tier(device);
    return &kernels->of[tier][widths.of[tier][0] != job->width];
}

sy_status sy_split_load(sy_device *device) {
    SY_TRY(sy_cuda_kernel_load(device, &split_rows));
    SY_TRY(sy_cuda_kernel_load(device, &survey));
    SY_TRY(sy_cuda_kernel_load(device, &split_columns));
    return sy_split_kernels_load(device, &packed);
}

sy_halves sy_halves_for(int64_t batch, int64_t lines, int64_t depth) {
    return (sy_halves){NULL, batch, sy_divide_up(depth, SY_SPLIT_DEPTH),
                       sy_round_up(lines, SY_SPLIT_LINE_UNIT)};
}

static int64_t line_sets(const sy_halves *form) {
    return form->batch * sy_divide_up(form->lines, SY_SPLIT_PACK_LINES);
}

static int64_t turns_of(const sy_halves *form) {
    return sy_divide_up(form->slabs, SY_SPLIT_PACK_SLABS);
}

static int64_t turns_a_survey(const sy_halves *form) {
    if (turns_of(form) <= SY_SPLIT_OWN_SURVEY_TURNS)
        return turns_of(form);
    return sy_divide_up(turns_of(form),
                        sy_clamp(SURVEYING_BLOCKS / line_sets(form), 1, SY_SPLIT_MOST_SURVEYS));
}

static int64_t surveys_of(const sy_halves *form) {
    return turns_of(form) <= SY_SPLIT_OWN_SURVEY_TURNS
               ? 0
               : sy_divide_up(turns_of(form), turns_a_survey(form));
}

int64_t sy_halves_bytes(const sy_halves *form, bool of_columns) {
    int64_t notes = of_columns ? (1 + surveys_of(form)) * (int64_t)sizeof(sy_column_note)
                               : form->slabs * (int64_t)sizeof(float);
    return sy_round_up(form->batch * form->lines * (form->slabs * SY_SPLIT_LINE_BYTES + notes),
                       256);
}

sy_status sy_split_pack(sy_device *device, void *stream, sy_split_packing packing,
                        bool of_columns) {
    const sy_halves *form = &packing.to;
    packing.surveys = (unsigned)surveys_of(form);
    packing.survey_turns = (unsigned)turns_a_survey(form);
    if (of_columns && packing.surveys)
        SY_TRY(sy_cuda_launch(device, stream, &survey,
                              sy_line_of(line_sets(form) * packing.surveys), &packing));
    return sy_cuda_launch(device, stream, of_columns ? &split_columns : &split_rows,
                          sy_line_of(line_sets(form) * turns_of(form)), &packing);
}

void sy_split_tile(sy_split_job *job, bool is_fused, unsigned width, unsigned parts) {
    job->height = is_fused ? SY_FUSED_ROWS : SY_PACKED_ROWS;
    job->width = width;
    job->parts = parts;
    int64_t down = sy_divide_up(job->m, job->height), across = sy_divide_up(job->n, width);
    job->tiles_a_sheet = sy_divisor_of(down * across);
    job->tiles_a_band = sy_divisor_of(SY_SPLIT_BAND * across);
    job->last_band = sy_divisor_of(down % SY_SPLIT_BAND);
}

/* By the busiest multiprocessor, from what a slab was measured to take there: alone, and on average
 * among as many as it holds. Parts pass through memory. */
static double seconds_of(const sy_device *device, const sy_split_job *job, bool is_fused) {
    static const struct {
        double alone, among_others;
    } slabs[2][2] = {{{0.45e-6, 0.38e-6}, {0.68e-6, 0.63e-6}},
                     {{0.7e-6, 0.36e-6}, {0.75e-6, 0.52e-6}}};
    static const double SLABS_FOR_THE_ENDS = 2, ADDING_SECONDS = 3e-6;
    bool is_wide = job->width > 64;
    double waves = (double)sy_divide_up(sy_split_tiles(job), device->units ? device->units : 132);
    double each =
        fmax(slabs[is_fused][is_wide].alone, waves * slabs[is_fused][is_wide].among_others);
    double stored = (double)(job->batch * job->m * job->n) * sizeof(float) * job->parts;
    return each * ((double)sy_split_slabs_a_part(job) + SLABS_FOR_THE_ENDS) *
               (sy_cuda_tier(device) == SY_GPU_HOPPER ? 1 : 2) +
           (job->parts > 1 ? ADDING_SECONDS + 2 * stored / device->speeds.memory_rate : 0);
}

void sy_split_arrange(const sy_device *device, sy_split_job *job, bool is_fused,
                      int64_t most_parts) {
    const unsigned *own = widths.of[sy_cuda_tier(device)];
    double least = INFINITY;
    sy_split_job trial = *job;
    most_parts = sy_clamp(job->a.slabs / FEWEST_SLABS_A_PART, 1, most_parts);
    for (size_t i = 0; i < SY_LENGTH(*widths.of) && own[i]; i++) {
        sy_split_tile(&trial, is_fused, own[i], 1);
        int64_t useful = sy_divide_up((int64_t)MOST_WAVES_OF_PARTS * sy_max(device->units, 1),
                                      sy_split_tiles(&trial));
        for (int64_t parts = 1; parts <= sy_min(most_parts, useful); parts += 1 + parts / 4) {
            trial.parts = (unsigned)sy_divide_up(job->a.slabs, sy_divide_up(job->a.slabs, parts));
            double seconds = seconds_of(device, &trial, is_fused);
            if (seconds < least) {
                least = seconds;
                *job = trial;
            }
        }
    }
}

int64_t sy_split_doubt_bytes(const sy_split_job *job) {
    return sy_split_doubt_at(job, job->batch * job->parts, 0, 0);
}

sy_status sy_split_multiply(sy_device *device, void *stream, sy_split_job *job) {
    return sy_cuda_launch(device, stream, sy_split_kernel(device, &packed, job),
                          sy_line_of(sy_min(sy_split_tiles(job), device->units)), job);
}
