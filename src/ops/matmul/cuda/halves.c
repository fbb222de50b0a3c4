/* Launching the split product's kernels. */
#include "ops/matmul/cuda/halves.h"

#include <math.h>

extern const unsigned char sy_image_split_pack[], sy_image_split_hopper[], sy_image_split_ampere[];

#define PACKER(name)                                                                               \
    { sy_image_split_pack, name, SY_SPLIT_PACK_THREADS, 0, true }

static const sy_cuda_kernel split_rows = PACKER("sy_split_rows"),
                            survey = PACKER("sy_split_survey"),
                            split_columns = PACKER("sy_split_columns");

#define TILING(tier, width, stages)                                                                \
    {width,                                                                                        \
     {sy_image_split_##tier, "sy_split_" #tier "_" #width, SY_SPLIT_THREADS,                       \
      SY_SPLIT_SHARED_BYTES(width, stages), true}},

/* Each tier's list ends with a width of 0. */
static const struct tiling {
    unsigned width;
    sy_cuda_kernel kernel;
} tilings[SY_GPU_TIERS][3] = {[SY_GPU_AMPERE] = {SY_SPLIT_AMPERE_TILINGS(TILING)},
                              [SY_GPU_HOPPER] = {SY_SPLIT_HOPPER_TILINGS(TILING)}};

enum {
    SURVEYING_BLOCKS = 1024,
    FEWEST_SLABS_A_PART = 8
};

/* An estimate may come before the device has started, and then it counts as a Hopper. */
static sy_gpu_tier tier_of(const sy_device *device) {
    return atomic_load(&device->started) ? sy_cuda_of(device)->tier : SY_GPU_HOPPER;
}

/* Those for data centres are also the ones that are fast in f64. */
bool sy_split_suits(const sy_device *device) {
    return device->speeds.f64_rate > device->speeds.f32_rate / 4;
}

sy_status sy_split_load(sy_device *device) {
    SY_TRY(sy_cuda_kernel_load(device, &split_rows));
    SY_TRY(sy_cuda_kernel_load(device, &survey));
    SY_TRY(sy_cuda_kernel_load(device, &split_columns));
    for (const struct tiling *own = tilings[tier_of(device)]; own->width; own++)
        SY_TRY(sy_cuda_kernel_load(device, &own->kernel));
    return SY_OK;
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
    return sy_divide_up(turns_of(form),
                        sy_clamp(SURVEYING_BLOCKS / line_sets(form), 1, SY_SPLIT_MOST_SURVEYS));
}

static int64_t surveys_of(const sy_halves *form) {
    return sy_divide_up(turns_of(form), turns_a_survey(form));
}

int64_t sy_halves_bytes(const sy_halves *form, bool of_columns) {
    int64_t notes = of_columns ? (1 + surveys_of(form)) * (int64_t)sizeof(sy_column_note)
                               : form->slabs * (int64_t)sizeof(float);
    return sy_round_up(form->batch * form->lines * (form->slabs * SY_SPLIT_LINE_BYTES + notes),
                       256);
}

static sy_status launch(sy_device *device, void *stream, const sy_cuda_kernel *kernel,
                        int64_t blocks, void *arguments) {
    return sy_cuda_launch(device, stream, kernel, (sy_blocks){(unsigned)blocks, 1, 1}, arguments);
}

sy_status sy_split_pack(sy_device *device, void *stream, sy_split_packing packing,
                        bool of_columns) {
    const sy_halves *form = &packing.to;
    if (of_columns) {
        packing.surveys = (unsigned)surveys_of(form);
        packing.survey_turns = (unsigned)turns_a_survey(form);
        SY_TRY(launch(device, stream, &survey, line_sets(form) * packing.surveys, &packing));
    }
    return launch(device, stream, of_columns ? &split_columns : &split_rows,
                  line_sets(form) * turns_of(form), &packing);
}

static int64_t tiles_of(const sy_split_job *job) {
    return job->batch * job->parts * sy_divide_up(job->m, SY_SPLIT_ROWS) *
           sy_divide_up(job->n, job->width);
}

/* By the busiest multiprocessor. Narrow tiles wait for shared memory, and parts pass through c. */
static double seconds_of(const sy_device *device, const sy_split_job *job) {
    static const double SLABS_FOR_THE_ENDS = 3, IDLE_COLUMNS = 32, SECONDS_A_COLUMN = 3.2e-9;
    int64_t units = device->units ? device->units : 132;
    double slabs = (double)sy_divide_up(job->a.slabs, job->parts) + SLABS_FOR_THE_ENDS;
    double waves = (double)sy_divide_up(tiles_of(job), units);
    double stored = (double)(job->batch * job->m * job->n) * sizeof(float);
    return waves * slabs * (job->width + IDLE_COLUMNS) * SECONDS_A_COLUMN *
               (tier_of(device) == SY_GPU_HOPPER ? 1 : 2) +
           (job->parts > 1 ? 3e-6 + 2 * stored * job->parts / device->speeds.memory_rate : 0);
}

double sy_split_arrange(const sy_device *device, sy_split_job *job, int64_t most_parts) {
    double least = INFINITY;
    sy_split_job trial = *job;
    most_parts = sy_clamp(job->a.slabs / FEWEST_SLABS_A_PART, 1, most_parts);
    for (const struct tiling *own = tilings[tier_of(device)]; own->width; own++)
        for (int64_t parts = 1; parts <= most_parts; parts += 1 + parts / 8) {
            trial.width = own->width;
            trial.parts = (unsigned)sy_divide_up(job->a.slabs, sy_divide_up(job->a.slabs, parts));
            double seconds = seconds_of(device, &trial);
            if (seconds < least) {
                least = seconds;
                *job = trial;
            }
        }
    return least;
}

int64_t sy_split_doubt_bytes(const sy_split_job *job) {
    return sy_split_doubt_at(job, job->batch, 0, 0);
}

sy_status sy_split_multiply(sy_device *device, void *stream, sy_split_job *job) {
    const struct tiling *own = tilings[tier_of(device)];
    while (own->width != job->width)
        own++;
    return launch(device, stream, &own->kernel, sy_min(tiles_of(job), device->units), job);
}
