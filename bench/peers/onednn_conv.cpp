/* oneDNN's convolution, with its own choice of the algorithm and of every layout. */
#include "conv.h"

#include <memory>
#include <oneapi/dnnl/dnnl.hpp>

namespace {

using dnnl::memory;
using tag = memory::format_tag;

struct state {
    dnnl::engine engine{dnnl::engine::kind::cpu, 0};
    dnnl::stream stream{engine};
    dnnl::convolution_forward convolution;
    memory::dims out_shape;
    std::unordered_map<int, memory> arguments;
};

std::unique_ptr<state> own;

memory::desc described(const memory::dims &shape, tag layout) {
    return {shape, memory::data_type::f32, layout};
}

memory reordered(const memory::desc &from, const float *data, const memory::desc &to) {
    memory given(from, own->engine, const_cast<float *>(data)), made(to, own->engine);
    dnnl::reorder(given, made).execute(own->stream, given, made);
    own->stream.wait();
    return made;
}

void begin(const conv_layer *layer, const float *input, const float *filters, int) {
    own = std::make_unique<state>();
    int side = conv_out_side(layer), window = layer->window, groups = layer->groups;
    memory::dims x{layer->images, layer->channels, layer->side, layer->side};
    memory::dims w{layer->filters / groups, layer->channels / groups, window, window};
    memory::dims stride{layer->stride, layer->stride}, padding{window / 2, window / 2};
    own->out_shape = {layer->images, layer->filters, side, side};
    if (groups > 1)
        w.insert(w.begin(), groups);
#define LAYER                                                                                      \
    dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto, described(x, tag::any), \
        described(w, tag::any), described(own->out_shape, tag::any), stride, padding, padding
#if DNNL_VERSION_MAJOR < 3
    dnnl::convolution_forward::primitive_desc chosen({LAYER}, own->engine);
#else
    dnnl::convolution_forward::primitive_desc chosen(own->engine, LAYER);
#endif
    own->convolution = dnnl::convolution_forward(chosen);
    own->arguments = {
        {DNNL_ARG_SRC, reordered(described(x, tag::nchw), input, chosen.src_desc())},
        {DNNL_ARG_WEIGHTS, reordered(described(w, groups > 1 ? tag::goihw : tag::oihw), filters,
                                     chosen.weights_desc())},
        {DNNL_ARG_DST, memory(chosen.dst_desc(), own->engine)}};
}

void run(int times) {
    for (int i = 0; i < times; i++)
        own->convolution.execute(own->stream, own->arguments);
    own->stream.wait();
}

void read_output(float *output) {
    memory plain(described(own->out_shape, tag::nchw), own->engine, output);
    memory &made = own->arguments[DNNL_ARG_DST];
    dnnl::reorder(made, plain).execute(own->stream, made, plain);
    own->stream.wait();
}

void end() {
    own.reset();
}

} // namespace

const conv_peer onednn_conv = {"oneDNN", begin, run, read_output, end};
