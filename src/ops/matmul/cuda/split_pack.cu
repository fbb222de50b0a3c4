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
    int64_t first = turn * SLABS * SY_SPLIT_DEPTH + threadIdx.x % 4 * QUARTER,
            step = job.from.column;
    const char *from =
        job.from.data + own.batch * job.from.batch + own.line * job.from.row + first * step;
    int left =
        own.line < job.lines ? int(max(min(job.depth - first, int64_t(1024)), int64_t(0))) : 0;
    if (step == sizeof(float) && uintptr_t(from) % 16 == 0 && left % 4 == 0) {
        EACH (slab, SLABS)
            EACH (i, QUARTER / 4)
                ((float4 *)values[slab])[i] =
                    slab * SY_SPLIT_DEPTH + 4 * i < left
                        ? ((const float4 *)from)[slab * SY_SPLIT_DEPTH / 4 + i]
                        : float4{};
        return;
    }
    EACH (slab, SLABS)
        EACH (i, QUARTER) {
            int depth = slab * SY_SPLIT_DEPTH + i;
            values[slab][i] = depth < left ? *(const float *)(from + depth * step) : 0;
        }
}

/* Puts a column's surveys together. One that found a tiny value may have had nothing else. */
INLINE sy_column_note note_of(const sy_split_packing &job, const place &own, scaling &scale) {
    int64_t line = min(own.line, job.to.lines - 1);
    sy_extremes all = NO_VALUES;
#pragma unroll 4
    for (unsigned part = threadIdx.x % 4; part < job.surveys; part += 4)
        all = unite(all, sy_column_surveys(&job.to, own.batch, part)[line]);
    all = extremes_of_line(all);
    scale = scaling(all.most);
    float tiny = 0;
    for (unsigned part = 0; own.part == 0 && scale.has_tiny(all) && part < job.surveys; part++)
        if (scale.has_tiny(sy_column_surveys(&job.to, own.batch, part)[line]))
            tiny += float(job.survey_turns) * SLABS * SY_SPLIT_DEPTH;
    return {scale.unit(), tiny * SY_SPLIT_SUM_FOR_A_TINY};
}

} // namespace

#define KERNEL(name)                                                                               \
    extern "C" __global__ void __launch_bounds__(SY_SPLIT_PACK_THREADS, 4)                         \
        name(const __grid_constant__ sy_split_packing job)

KERNEL(sy_split_rows) {
    place own(job, turns_of(job.to));
    float values[SLABS][QUARTER];
    await_others();
    load(job, own, own.part, values);
    EACH (i, SLABS)
        if (own.part * SLABS + i < job.to.slabs)
            store_row(values[i], job.to, own.batch, own.part * SLABS + i, own.line);
}

KERNEL(sy_split_survey) {
    place own(job, job.surveys);
    sy_extremes found = NO_VALUES;
    await_others();
    for (unsigned turn = 0; turn < job.survey_turns; turn++) {
        float values[SLABS][QUARTER];
        load(job, own, own.part * job.survey_turns + turn, values);
        EACH (i, SLABS)
            found = unite(found, extremes_of(values[i]));
    }
    found = extremes_of_line(found);
    if (own.line < job.to.lines && threadIdx.x % 4 == 0)
        sy_column_surveys(&job.to, own.batch, own.part)[own.line] = found;
}

KERNEL(sy_split_columns) {
    place own(job, turns_of(job.to));
    float values[SLABS][QUARTER];
    await_others();
    load(job, own, own.part, values);
    scaling scale(0);
    sy_column_note note = note_of(job, own, scale);
    if (own.line >= job.to.lines)
        return;
    if (own.part == 0 && threadIdx.x % 4 == 0)
        sy_column_notes(&job.to, own.batch)[own.line] = note;
    EACH (i, SLABS)
        if (own.part * SLABS + i < job.to.slabs)
            store_halves(values[i], scale.factor(), job.to, own.batch, own.part * SLABS + i,
                         own.line);
}
