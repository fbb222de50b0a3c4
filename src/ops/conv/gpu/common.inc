/* What the convolution's GPU kernels share. Before it come a dialect, layer.h and kernels.h. */

#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

typedef float sy_lanes;
#define SY_MAD fma
#define SY_LARGER fmax

/* A kernel's arrays, each from its first element. */
typedef struct sy_conv_arrays {
    const SY_GLOBAL float *input, *filters, *bias;
    SY_GLOBAL float *output, *form, *tiles, *products;
} sy_conv_arrays;

#define STRIDE(array, axis) (job->tensors[array].strides[axis])

SY_PORTABLE SY_GLOBAL int *sy_table_of(const sy_layer *layer, const sy_conv_arrays *at) {
    return (SY_GLOBAL int *)(at->form + (int64_t)layer->groups * SY_PACKED_DEPTH(layer) *
                                            SY_PACKED_FILTERS(layer));
}

SY_PORTABLE float sy_bias_of(const sy_conv_launch *job, const sy_conv_arrays *at, int filter) {
    return job->layer.has_bias ? at->bias[filter * STRIDE(SY_BIAS, 0)] : -0.0F;
}

SY_PORTABLE float sy_activate(const sy_conv_launch *job, float sum) {
    return job->layer.relu && sum < 0 ? 0 : sum;
}

SY_PORTABLE int sy_is_within(int index, int count) {
    return (unsigned)index < (unsigned)count;
}

/* Stores up to four values, as vectors if they allow it. */
SY_PORTABLE void sy_store_four(SY_GLOBAL float *to, int64_t stride, int count,
                               const float values[4]) {
    if (count >= 4 && stride == 1 && (size_t)to % 16 == 0) {
        float4 all = {values[0], values[1], values[2], values[3]};
        *(SY_GLOBAL float4 *)to = all;
        return;
    }
    if (count % 2 == 0 && stride == 1 && (size_t)to % 8 == 0) {
        EACH (i, 2) {
            float2 two = {values[2 * i], values[2 * i + 1]};
            if (2 * i < count)
                ((SY_GLOBAL float2 *)to)[i] = two;
        }
        return;
    }
    EACH (i, 4)
        if (i < count)
            to[i * stride] = values[i];
}
