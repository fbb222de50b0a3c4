/* A sweep: some steps of the stencil, in one pass through memory. C, CUDA and OpenCL all read this
 * file, after they have defined int64_t and sy_number. */
#ifndef SY_OPS_STENCIL_SWEEP_H
#define SY_OPS_STENCIL_SWEEP_H

enum {
    SY_FROM,
    SY_SOURCE,
    SY_TO,
    SY_SWEPT
};

/* The densest axis is x. */
enum {
    SY_Z,
    SY_Y,
    SY_X
};

/* Indices are the output's. The inputs go on for the sweep's levels past a face that is open. */
typedef struct sy_sweep_axis {
    int64_t length;
    int64_t strides[SY_SWEPT];
    sy_number weight, factors[2], offsets[2];
    int wraps, walled[2];
    /* It is cut into tiles of part cells. Those of a GPU cover margin more on each side. */
    int margin;
    int64_t tiles, part;
} sy_sweep_axis;

typedef struct sy_sweep {
    sy_sweep_axis axes[3];
    int64_t origins[SY_SWEPT]; /* of the cell 0, 0, 0: elements from the start of each storage */
    sy_number centre;          /* 1 - twice the sum of the weights */
    int levels;                /* its steps */
    int has_source;
} sy_sweep;

/* A cell's update, which every path spells alike so that all round alike. The first part needs
 * nothing from the plane ahead. mad is a multiply-add, and k has the weights x, y, z and centre.
 *
 * In f64 the cell's own terms are gathered in one weight. In f32 that weight's rounding would make
 * even a uniform field drift visibly, so the differences are taken first. */
#define SY_BEGIN(type, mad, k, u, along_x, along_y, behind, source)                                \
    (sizeof(type) == 8                                                                             \
         ? mad((k).centre, u,                                                                      \
               mad((k).z, behind, mad((k).y, along_y, mad((k).x, along_x, source))))               \
         : mad((k).z, (behind) - ((u) + (u)),                                                      \
               mad((k).y, (along_y) - ((u) + (u)), mad((k).x, (along_x) - ((u) + (u)), source))))
#define SY_FINISH(type, mad, k, u, begun, ahead)                                                   \
    (sizeof(type) == 8 ? mad((k).z, ahead, begun) : (u) + mad((k).z, ahead, begun))

#endif
