/* The kernels before and after the product of taps.h. The form begins with each tap's share of an
 * output from the padding, and then has the taps as [group][tap][filter][channel]. */
#include "ops/conv/cuda/dialect.cuh"

#define KERNEL(name)                                                                               \
    extern "C" __global__ void __launch_bounds__(SY_CONV_THREADS)                                  \
        name(const __grid_constant__ sy_conv_cuda_arguments given)

/* A warp takes a tap. The padding gives it 0, or NaN if one of its weights is not finite. */
KERNEL(sy_list_taps) {
    const sy_conv_launch *job = &given.job;
    const sy_layer *layer = &job->layer;
    sy_conv_arrays at = begin(given);
    int taps = layer->window[0] * layer->window[1], count = layer->groups * taps * layer->filters;
    int own = blockIdx.x * (SY_CONV_THREADS / 32) + threadIdx.x / 32,
        tap = own / layer->filters % taps;
    if (own >= count)
        return;
    int filter = own / layer->filters / taps * layer->filters + own % layer->filters;
    const float *from = at.filters + filter * STRIDE(SY_FILTERS, 0) +
                        tap / layer->window[1] * STRIDE(SY_FILTERS, 2) +
                        tap % layer->window[1] * STRIDE(SY_FILTERS, 3);
    float *to = at.form + count + (int64_t)own * layer->channels;
    bool is_finite = true;
    for (int c = threadIdx.x % 32; c < layer->channels; c += 32)
        is_finite &= isfinite(to[c] = from[c * STRIDE(SY_FILTERS, 1)]);
    is_finite = __all_sync(~0U, is_finite);
    if (threadIdx.x % 32 == 0)
        at.form[own] = is_finite ? 0 : NAN;
}

/* Its input is the taps' outputs. Neighbouring threads go along the output's denser axis. */
KERNEL(sy_add_taps) {
    const sy_conv_launch *job = &given.job;
    const sy_layer *layer = &job->layer;
    unsigned filters = layer->groups * layer->filters, pixels = layer->out[0] * layer->out[1];
    unsigned index = blockIdx.x * SY_CONV_THREADS + threadIdx.x,
             within = index % (filters * pixels);
    bool is_dense = job->channels_are_dense[1];
    int filter = is_dense ? within % filters : within / pixels;
    sy_pixel pixel = sy_pixel_after(layer, index / (filters * pixels),
                                    is_dense ? within / filters : within % pixels);
    int tap = filter +
              filter / layer->filters * layer->filters * (layer->window[0] * layer->window[1] - 1);
    sy_conv_arrays at = begin(given);
    if (pixel.image >= layer->images)
        return;
    sy_window own = sy_window_of(job, &at, pixel, 0);
    float sum = 0;
    for (int r = 0; r < layer->window[0]; r++)
        for (int s = 0; s < layer->window[1]; s++, tap += layer->filters) {
            int down = r * layer->dilation[0], along = s * layer->dilation[1];
            const float *share = own.corner + tap * STRIDE(SY_INPUT, 1) +
                                 down * STRIDE(SY_INPUT, 2) + along * STRIDE(SY_INPUT, 3);
            sum += *(sy_sees(layer, &own, down << 16 | along) ? share : at.form + tap);
        }
    *sy_output_at(job, &at, pixel, filter) = sy_activate(job, sum + sy_bias_of(job, &at, filter));
}
