/* A convolution as kernels see it. C, CUDA and OpenCL all read this file, after they have defined
 * int64_t. */
#ifndef SY_OPS_CONV_LAYER_H
#define SY_OPS_CONV_LAYER_H

/* Pairs are for rows, and then for columns. */
typedef struct sy_layer {
    int images, groups;
    int channels, filters; /* in each group */
    int size[2], window[2], out[2];
    int padding[2], stride[2], dilation[2];
    int has_bias, relu;
} sy_layer;

/* The arrays, and then what a plan adds: the prepared filters, the transformed input tiles, and
 * their products. */
enum {
    SY_INPUT,
    SY_FILTERS,
    SY_BIAS,
    SY_OUTPUT,
    SY_FORM,
    SY_TILES,
    SY_PRODUCTS,
    SY_CONV_ARRAYS
};

/* In elements; first is from the start of the storage. */
typedef struct sy_tensor {
    int64_t first, strides[4];
} sy_tensor;

/* Winograd's tiles have 6 x 6 inputs and points, and so 4 x 4 outputs for a window of 3, or 2 x 2
 * for one of 5. They are numbered by image, row and column. */
#define SY_TILE_SIDE(layer) ((layer)->window[0] == 5 ? 2 : 4)
#define SY_WIDEST_TAPS 5
#define SY_POINTS 36

#endif
