/* Stand-ins for the stencil's kernels: the portable kernel's own text, run once for each level. */
#include "fake.h"

#include "ops/stencil/cuda/kernels.h"

#include <stdlib.h>
#include <tgmath.h>

#define SY_GENERIC static
#define SY_GLOBAL

#define T float
#define SY_VALUE_OF(number) (number).f32
#define sy_neighbour neighbour_f32
#define sy_step_column step_f32
#include "ops/stencil/single.inc"
#undef T
#undef SY_VALUE_OF
#undef sy_neighbour
#undef sy_step_column

#define T double
#define SY_VALUE_OF(number) (number).f64
#include "ops/stencil/single.inc"

/* Widens a level by what the later ones need, and gives it a dense output unless it is the last. */
static int64_t aim(sy_sweep *level, const sy_sweep *whole, int left) {
    int64_t cells = 1;
    level->origins[SY_SOURCE] = whole->origins[SY_SOURCE];
    level->origins[SY_TO] = left ? 0 : whole->origins[SY_TO];
    for (int i = SY_X; i >= SY_Z; i--) {
        sy_sweep_axis *axis = &level->axes[i];
        int before = !axis->wraps && !axis->walled[0], after = !axis->wraps && !axis->walled[1];
        axis->length = whole->axes[i].length + (before + after) * left;
        axis->strides[SY_TO] = left ? cells : whole->axes[i].strides[SY_TO];
        axis->tiles = 1;
        axis->part = axis->length;
        level->origins[SY_FROM] +=
            before * axis->strides[SY_FROM] * (left + 1 == whole->levels ? -left : 1);
        level->origins[SY_SOURCE] -= before * axis->strides[SY_SOURCE] * left;
        cells *= axis->length;
    }
    return cells;
}

static void sweep(const sy_sweep_arguments *job, unsigned blocks, size_t size) {
    int64_t tiles = 1;
    for (const sy_sweep_axis *axis = job->sweep.axes; axis < job->sweep.axes + 3; axis++)
        tiles *= axis->tiles * axis->part >= axis->length ? axis->tiles : 0;
    if (tiles != blocks)
        fake_fault();

    sy_sweep level = job->sweep;
    void *from = job->storages[SY_FROM], *source = job->storages[SY_SOURCE];
    for (int left = job->sweep.levels - 1; left >= 0; left--) {
        size_t cells = (size_t)aim(&level, &job->sweep, left);
        void *to = left ? malloc(cells * size) : job->storages[SY_TO];
        for (unsigned i = 0; to && i < level.axes[SY_Y].length * level.axes[SY_X].length; i++)
            if (size == sizeof(float))
                step_f32(&level, from, source, to, 0, i);
            else
                sy_step_column(&level, from, source, to, 0, i);
        if (left + 1 < job->sweep.levels)
            free(from);
        from = to;
        level.origins[SY_FROM] = 0;
        for (int i = 0; i < 3; i++)
            level.axes[i].strides[SY_FROM] = level.axes[i].strides[SY_TO];
    }
}

void fake_sweep_f32(const void *arguments, unsigned blocks) {
    sweep(arguments, blocks, sizeof(float));
}

void fake_sweep_f64(const void *arguments, unsigned blocks) {
    sweep(arguments, blocks, sizeof(double));
}
