/* The forward convolution of neural networks. */
#ifndef SYSTOLE_CONV_H
#define SYSTOLE_CONV_H

#include <systole/array.h>
#include <systole/queue.h>

typedef struct sy_conv_options {
    /* For rows, and then for columns. 0 means 1 for a stride, a dilation and the groups. */
    int padding[2], stride[2], dilation[2];
    int groups;
    const sy_array *bias; /* [K], or NULL */
    bool relu;
    /* "winograd" (3 x 3 or 5 x 5, with strides and dilations of 1) or "direct". The default,
     * "auto", takes the faster. */
    const char *algorithm;
    /* Makes Winograd on CUDA multiply in plain f32, which is slower and no more accurate. */
    bool no_tensor_cores;
    /* The most scratch memory, besides the prepared filters. Default: 512 MiB. */
    size_t workspace_bytes;
} sy_conv_options;

/* For input [N, C, H, W], filters [K, C / groups, R, S] and output [N, K, P, Q], equals
 *
 *     for (each n, k, p and q) {
 *         sum = 0;
 *         for (each c of k's group, r and s)
 *             sum += filters[k][c][r][s] * input[n][c][p * stride + r * dilation - padding]
 *                                                     [q * stride + s * dilation - padding];
 *         sum += bias[k];
 *         output[n][k][p][q] = relu && sum < 0 ? 0 : sum;
 *     }
 *
 * where the input is 0 outside its bounds. The arrays are f32, with any strides, and the output
 * shares no element with the others. options may be NULL. */
SY_API sy_status sy_conv2d(sy_queue *queue, const sy_array *input, const sy_array *filters,
                           sy_array *output, const sy_conv_options *options);

/* The output's shape, or why there is none. */
SY_API sy_status sy_conv2d_shape(const sy_array *input, const sy_array *filters,
                                 const sy_conv_options *options, sy_shape *shape);

#endif
