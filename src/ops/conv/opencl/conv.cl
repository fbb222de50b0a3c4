/* The entry of each of the convolution's kernels on OpenCL. The host defines the function, its
 * threads and its shared floats. */
kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
sy_conv(const global float *input, const global float *filters, const global float *bias,
        global float *output, global float *form, global float *tiles, global float *products,
        const sy_conv_launch job) {
    local float shared[FLOATS] __attribute__((aligned(16)));
    const sy_conv_arrays at = {input + job.tensors[SY_INPUT].first,
                               filters + job.tensors[SY_FILTERS].first,
                               bias + job.tensors[SY_BIAS].first,
                               output + job.tensors[SY_OUTPUT].first,
                               form,
                               tiles,
                               products};
    FUNCTION(&job, &at, shared);
}
