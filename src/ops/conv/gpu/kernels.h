/* What the host and the convolution's GPU kernels agree on. CUDA and OpenCL read this file too. */
#ifndef SY_OPS_CONV_GPU_KERNELS_H
#define SY_OPS_CONV_GPU_KERNELS_H

/* The implicit product's name, filters and pixels to a group, depth to a turn, blocks of 4 x 4 sums
 * along each side of a thread's, and speed beside the others. */
#define SY_IMPLICIT_TILINGS(X)                                                                     \
    X(large, 128, 128, 8, 2, 1.0)                                                                  \
    X(middle, 64, 128, 8, 2, 0.9)                                                                  \
    X(small, 32, 64, 16, 1, 0.45)

#define SY_IMPLICIT_THREADS(filters, pixels, blocks)                                               \
    ((filters) * (pixels) / (16 * (blocks) * (blocks)))

/* Two turns' filters, pixels and entries of the table. */
#define SY_IMPLICIT_FLOATS(filters, pixels, depth) (2 * (depth) * ((filters) + (pixels) + 2))

#define SY_CONV_THREADS 256 /* to a group, in all other kernels */
#define SY_PEAK_FLOATS (5 * SY_CONV_THREADS)
#define SY_PLAIN_ROWS 4 /* of outputs, to a thread of the plain kernel */

/* Packed filters are [group][depth][filter], with both of those padded. A table follows, with each
 * depth's offset in the input and its row and column in the window. */
#define SY_PACKED_DEPTH(layer)                                                                     \
    (((layer)->channels * (layer)->window[0] * (layer)->window[1] + 15) & -16)
#define SY_PACKED_FILTERS(layer) (((layer)->filters + 3) & -4)

/* The transformed tiles, or their products: [point][group], and then channels by tiles. Products
 * from tensor cores come in squares of 8 x 8, so both axes have a stride for each eight. */
typedef struct sy_spectrum {
    int64_t matrix, channel, tile, eight_channels, eight_tiles;
} sy_spectrum;

typedef struct sy_conv_launch {
    sy_layer layer;
    sy_tensor tensors[SY_FORM];
    int channels_are_dense[2];

    int64_t first_image;
    int first_in_image, tiles;
    int parts[2]; /* that the channels and the filters go in; each of the first has its own peaks */
    sy_spectrum spectra[2];
    int64_t peaks; /* the floats before the tiles, which are those: [group][part][tile][4] */
} sy_conv_launch;

#endif
