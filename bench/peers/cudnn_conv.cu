/* cuDNN's convolution in true f32 or in TF32, by whichever of all its algorithms times fastest. */
#include "conv.h"

#include <chrono>
#include <cudnn.h>

namespace {

constexpr size_t WORKSPACE_BYTES = size_t(8) << 30;

cudnnHandle_t handle;
cudaStream_t stream;
cudnnTensorDescriptor_t x_shape, y_shape;
cudnnFilterDescriptor_t w_shape;
cudnnConvolutionDescriptor_t convolution;
cudnnConvolutionFwdAlgo_t algorithm;
void *x, *w, *y, *workspace;
size_t y_bytes;

void *upload(const float *data, size_t count) {
    void *made = nullptr;
    cudaMalloc(&made, count * sizeof *data);
    cudaMemcpyAsync(made, data, count * sizeof *data, cudaMemcpyDefault, stream);
    return made;
}

bool attempt(int times) {
    const float one = 1, zero = 0;
    bool works = true;
    for (int i = 0; works && i < times; i++)
        works = cudnnConvolutionForward(handle, &one, x_shape, x, w_shape, w, convolution,
                                        algorithm, workspace, WORKSPACE_BYTES, &zero, y_shape,
                                        y) == CUDNN_STATUS_SUCCESS;
    return cudaStreamSynchronize(stream) == cudaSuccess && works;
}

double seconds_of(int times) {
    auto start = std::chrono::steady_clock::now();
    if (!attempt(times))
        return INFINITY;
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / times;
}

void choose_algorithm() {
    cudnnConvolutionFwdAlgo_t best{};
    double least = INFINITY;
    for (int i = 0; i < CUDNN_CONVOLUTION_FWD_ALGO_COUNT; i++) {
        algorithm = cudnnConvolutionFwdAlgo_t(i);
        double seconds = attempt(1) && seconds_of(1) < 4 * least ? seconds_of(10) : INFINITY;
        if (seconds < least) {
            least = seconds;
            best = algorithm;
        }
    }
    algorithm = best;
}

template <cudnnMathType_t MATHS>
void begin(const conv_layer *layer, const float *input, const float *filters, int ordinal) {
    int n = layer->images, c = layer->channels, k = layer->filters, side = layer->side;
    int window = layer->window, out = conv_out_side(layer), each = c / layer->groups;
    cudaSetDevice(ordinal);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudnnCreate(&handle);
    cudnnSetStream(handle, stream);
    cudnnCreateTensorDescriptor(&x_shape);
    cudnnCreateTensorDescriptor(&y_shape);
    cudnnCreateFilterDescriptor(&w_shape);
    cudnnCreateConvolutionDescriptor(&convolution);
    cudnnSetTensor4dDescriptor(x_shape, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, n, c, side, side);
    cudnnSetTensor4dDescriptor(y_shape, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, n, k, out, out);
    cudnnSetFilter4dDescriptor(w_shape, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, k, each, window,
                               window);
    cudnnSetConvolution2dDescriptor(convolution, window / 2, window / 2, layer->stride,
                                    layer->stride, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    cudnnSetConvolutionGroupCount(convolution, layer->groups);
    cudnnSetConvolutionMathType(convolution, MATHS);
    x = upload(input, size_t(n) * c * side * side);
    w = upload(filters, size_t(k) * each * window * window);
    cudaMalloc(&y, y_bytes = sizeof(float) * n * k * out * out);
    cudaMalloc(&workspace, WORKSPACE_BYTES);
    choose_algorithm();
}

void run(int times) {
    attempt(times);
}

void read_output(float *output) {
    cudaMemcpy(output, y, y_bytes, cudaMemcpyDefault);
}

void end() {
    for (void *each : {x, w, y, workspace})
        cudaFree(each);
    cudnnDestroyConvolutionDescriptor(convolution);
    cudnnDestroyFilterDescriptor(w_shape);
    cudnnDestroyTensorDescriptor(x_shape);
    cudnnDestroyTensorDescriptor(y_shape);
    cudnnDestroy(handle);
    cudaStreamDestroy(stream);
}

} // namespace

const conv_peer cudnn_conv = {"cuDNN", begin<CUDNN_FMA_MATH>, run, read_output, end};
const conv_peer cudnn_tf32_conv = {"TF32", begin<CUDNN_DEFAULT_MATH>, run, read_output, end};
