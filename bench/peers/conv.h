/* The convolution's peers. Each keeps one layer, with its filters prepared where it can. */
#ifndef BENCH_PEERS_CONV_H
#define BENCH_PEERS_CONV_H

typedef struct conv_layer {
    int images, channels, side, filters, window, stride, groups; /* padded by half the window */
} conv_layer;

static inline int conv_out_side(const conv_layer *layer) {
    return (layer->side - 1) / layer->stride + 1;
}

/* The memory given is the host's, and NCHW. */
typedef struct conv_peer {
    const char *name;
    void (*begin)(const conv_layer *layer, const float *input, const float *filters, int ordinal);
    void (*run)(int times); /* and waits */
    void (*read)(float *output);
    void (*end)(void);
} conv_peer;

#ifdef __cplusplus
extern "C" {
#endif

extern const conv_peer onednn_conv, cudnn_conv, cudnn_tf32_conv;

#ifdef __cplusplus
}
#endif

#endif
