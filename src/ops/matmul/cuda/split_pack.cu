/* Splitting a product's operands, with any strides. A block takes 64 lines of 4 slabs at a time,
 * and neighbouring blocks take neighbouring memory. They run against its bandwidth. */
#include "ops/matmul/cuda/halves.cuh"

namespace {

constexpr int SLABS = SY_SPLIT_PACK_SLABS;

struct place {
    int64_t batch, line;
    unsigned part;

    INLINE place(const sy_split_packing &job, unsigned parts) {
        unsigned sets = (job.to.lines + SY_SPLIT_PACK_LINES - 1) / SY_SPLIT_PACK_LINES;
        bool along_depth = llabs(job.from.column) <= llabs(job.from.row);
        unsigned within = blockIdx.x % (sets * parts), inner = along_depth ? parts : sets;
        batch = blockIdx.x / (sets * parts);
        part = along_depth ? within % inner : within / inner;
        line = int64_t(along_depth ? within / inner : within % inner) * SY_SPLIT_PACK_LINES +
               threadIdx.x / 4;
    }
};

INLINE unsigned turns_of(const sy_halves &form) {
    return (form.slabs + SLABS - 1) / SLABS;
}

INLINE void load(const sy_split_packing &job, const place &own, int64_t turn,
                 float (&values)[SLABS][QUARTER]) {
    line_reader reader(job.from, own.batch, own.line, turn * SLABS,
                       own.line < job.lines ? job.depth : 0);
    EACH (slab, SLABS)
        reader.load(values[slab]);
}

INLINE sy_extremes survey(const sy_split_packing &job, const place &own, unsigned part) {
    sy_extremes found = NO_VALUES;
#pragma unroll 1
    for (unsigned turn = 0; turn < job.survey_turns; turn++) {
        float values[SLABS][QUARTER];
        load(job, own, part * job.survey_turns + turn, values);
        EACH (i, SLABS)
            found = unite(found, extremes_of(values[i]));
    }
    return extremes_of_line(found);
}

INLINE sy_extremes unite_surveys(const sy_split_packing &job, const place &own) {
    sy_extremes all = NO_VALUES;
#pragma unroll 4
    for (unsigned part = threadIdx.x % 4; part < job.surveys; part += 4)
        all = unite(all, sy_column_surveys(&job.to, own.batch, part)[own.line]);
    return extremes_of_line(all);
}

/* A part in which a survey found a tiny value may have nothing else. */
INLINE float most_tiny_values(const sy_split_packing &job, const place &own, sy_extremes all) {
    scaling scale(all.most);
    unsigned parts = scale.has_tiny(all) && job.surveys == 0;
    for (unsigned part = 0; scale.has_tiny(all) && part < job.surveys; part++)
        parts += scale.has_tiny(sy_column_surveys(&job.to, own.batch, part)[own.line]);
    return float(parts) * job.survey_turns * SLABS * SY_SPLIT_DEPTH;
}

} // namespace

#define KERNEL(name)                                                                               \
    extern "C" __global__ void __launch_bounds__(SY_SPLIT_PACK_THREADS, 4)                         \
        name(const __grid_constant__ sy_split_packing job)

/* A form's lines are padded to a warp's, so a whole warp leaves or stays. */
KERNEL(sy_split_rows) {
    place own(job, turns_of(job.to));
    await_others();
    if (own.line >= job.to.lines)
        return;
    float values[SLABS][QUARTER];
    load(job, own, own.part, values);
    EACH (i, SLABS)
        if (own.part * SLABS + i < job.to.slabs)
            line_writer(job.to, own.batch, own.part * SLABS + i, own.line).store_row(values[i]);
}

KERNEL(sy_split_survey) {
    place own(job, job.surveys);
    await_others();
    if (own.line < job.to.lines)
        sy_column_surveys(&job.to, own.batch, own.part)[own.line] = survey(job, own, own.part);
}

KERNEL(sy_split_columns) {
    place own(job, turns_of(job.to));
    await_others();
    if (own.line >= job.to.lines)
        return;
    sy_extremes all = job.surveys ? NO_VALUES : survey(job, own, 0);
    float values[SLABS][QUARTER];
    load(job, own, own.part, values);
    all = job.surveys ? unite_surveys(job, own) : all;
    scaling scale(all.most);
    EACH (i, SLABS)
        if (own.part * SLABS + i < job.to.slabs) {
            halves made(values[i], scale.factor());
            line_writer to(job.to, own.batch, own.part * SLABS + i, own.line);
            job.is_interleaved ? to.store_interleaved(made) : to.store(made);
        }
    if (own.part == 0 && threadIdx.x % 4 == 0)
        sy_column_notes(&job.to, own.batch)[own.line] = {
            scale.unit(), SY_SPLIT_SUM_FOR_A_TINY * most_tiny_values(job, own, all)};
}
