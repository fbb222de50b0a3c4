/* sy_conv2d: its checks, and its estimate. */
#include "ops/conv/conv.h"

#include <strings.h>
#include <systole/conv.h>

enum {
    LONGEST_AXIS = 1 << 30,
    WIDEST_WINDOW = (1 << 15) - 1
};

static const char *const AXES[] = {"rows", "columns"};

static sy_estimate estimate(const sy_operation *operation, const sy_device *device) {
    static const double EFFICIENCY = 0.7, WINOGRAD_SAVING = 2.7;
    const sy_conv_arguments *given = operation->arguments;
    const sy_layer *layer = &given->layer;
    bool is_winograd = sy_conv_takes_winograd(given, device);
    double operations = 2.0 * (double)sy_layer_pixels(layer) * (double)sy_layer_depth(layer) *
                        layer->filters * layer->groups / (is_winograd ? WINOGRAD_SAVING : 1);
    double bytes = 0;
    for (size_t i = 0; i < operation->count; i++)
        bytes += (double)sy_view_count(&operation->accesses[i].array->view) * sizeof(float);
    return (sy_estimate){.seconds = operations / (EFFICIENCY * device->speeds.f32_rate) +
                                    bytes / device->speeds.memory_rate,
                         .first_seconds = sy_conv_compiling_seconds(device)};
}

static uint64_t key(const sy_operation *operation) {
    const sy_conv_arguments *given = operation->arguments;
    return given->algorithm;
}

static const sy_operation_kind kind = {"conv", sy_conv_plan, estimate, .key = key};

static sy_status check_tensor(const sy_array *array, const char *name, int rank, const char *axes) {
    if (!array)
        return sy_fail_null(name);
    const sy_view *view = &array->view;
    if (view->type != SY_F32)
        return sy_fail(SY_INVALID, "%s is %s, not f32", name, sy_type_name(view->type));
    if (view->rank != rank)
        return sy_fail(SY_INVALID, "%s has rank %d, not %d: %s", name, view->rank, rank, axes);
    for (int axis = 0; axis < rank; axis++)
        if (view->shape[axis] > LONGEST_AXIS)
            return sy_fail(SY_INVALID, "%s is %s, but no axis may pass 2^30", name,
                           sy_view_shape_text(view).text);
    return SY_OK;
}

static sy_status read_axis(const sy_conv_options *options, int axis, sy_layer *layer) {
    int padding = layer->padding[axis] = options->padding[axis];
    if (padding < 0 || options->stride[axis] < 0 || options->dilation[axis] < 0)
        return sy_fail(SY_INVALID,
                       "the %s have a padding of %d, a stride of %d and a dilation of %d, but none "
                       "may be negative",
                       AXES[axis], padding, options->stride[axis], options->dilation[axis]);
    layer->stride[axis] = (int)sy_max(options->stride[axis], 1);
    layer->dilation[axis] = layer->window[axis] > 1 ? (int)sy_max(options->dilation[axis], 1) : 1;
    int64_t padded = layer->size[axis] + 2 * (int64_t)padding;
    int64_t span = (layer->window[axis] - 1) * (int64_t)layer->dilation[axis] + 1;
    if (layer->window[axis] == 0)
        return sy_fail(SY_INVALID, "the filters have no %s", AXES[axis]);
    if (span > padded)
        return sy_fail(SY_INVALID,
                       "the filters span %" PRId64 " %s, but the input has %" PRId64
                       " with its padding",
                       span, AXES[axis], padded);
    if (padded > LONGEST_AXIS || span > WIDEST_WINDOW)
        return sy_fail(SY_INVALID,
                       "the padded input has %" PRId64 " %s and the filters span %" PRId64
                       ", but the limits are 2^30 and %d",
                       padded, AXES[axis], span, WIDEST_WINDOW);
    layer->out[axis] = (int)((padded - span) / layer->stride[axis] + 1);
    if (layer->out[axis] == 1 && layer->stride[axis] > 2)
        layer->stride[axis] = 2; /* it is not used, and stays far from overflow */
    return SY_OK;
}

static sy_status read_layer(const sy_array *input, const sy_array *filters,
                            const sy_conv_options *options, sy_layer *layer) {
    SY_TRY(check_tensor(input, "input", 4, "[N, C, H, W]"));
    SY_TRY(check_tensor(filters, "filters", 4, "[K, C, R, S]"));
    const int64_t *x = input->view.shape, *w = filters->view.shape;
    int groups = options->groups ? options->groups : 1;
    if (groups < 0 || w[0] % groups != 0)
        return sy_fail(SY_INVALID, "%" PRId64 " filters cannot be divided into %d groups", w[0],
                       groups);
    if (x[1] != w[1] * groups)
        return sy_fail(SY_INVALID,
                       "the input has %" PRId64 " channels, but the filters have %" PRId64
                       " in each of %d group%s",
                       x[1], w[1], groups, groups == 1 ? "" : "s");
    *layer = (sy_layer){(int)x[0],
                        groups,
                        (int)w[1],
                        (int)(w[0] / groups),
                        {(int)x[2], (int)x[3]},
                        {(int)w[2], (int)w[3]},
                        .has_bias = options->bias != NULL,
                        .relu = options->relu};
    SY_TRY(read_axis(options, 0, layer));
    return read_axis(options, 1, layer);
}

static sy_shape shape_of(const sy_layer *layer) {
    return SY_SHAPE(layer->images, (int64_t)layer->groups * layer->filters, layer->out[0],
                    layer->out[1]);
}

sy_status sy_conv2d_shape(const sy_array *input, const sy_array *filters,
                          const sy_conv_options *options, sy_shape *shape) {
    sy_layer layer;
    SY_TRY(sy_in_call(
        "conv2d_shape",
        shape ? read_layer(input, filters, options ? options : &(sy_conv_options){0}, &layer)
              : sy_fail(SY_INVALID, "shape is NULL")));
    *shape = shape_of(&layer);
    return SY_OK;
}

static sy_status read_algorithm(const sy_conv_options *options, sy_conv_arguments *made) {
    static const char *const names[] = {"auto", "winograd", "direct"};
    const sy_layer *layer = &made->layer;
    while (options->algorithm && strcasecmp(options->algorithm, names[made->algorithm]) != 0)
        if (++made->algorithm == SY_LENGTH(names))
            return sy_fail(SY_INVALID, "algorithm is \"%s\", not auto, winograd or direct",
                           options->algorithm);
    if (made->algorithm == SY_CONV_WINOGRAD && !sy_layer_suits_winograd(layer))
        return sy_fail(
            SY_INVALID,
            "the algorithm winograd needs 3 x 3 or 5 x 5 filters with a stride and a dilation of "
            "1, and these are %d x %d with %d x %d and %d x %d",
            layer->window[0], layer->window[1], (int)sy_max(options->stride[0], 1),
            (int)sy_max(options->stride[1], 1), layer->dilation[0], layer->dilation[1]);
    made->is_plain = options->no_tensor_cores;
    made->workspace_bytes = !options->workspace_bytes ? 512 * SY_MIB
                            : options->workspace_bytes < SY_MAX_BYTES
                                ? (int64_t)options->workspace_bytes
                                : SY_MAX_BYTES;
    return SY_OK;
}

static sy_status check_shapes(const sy_array *bias, const sy_array *output, const sy_layer *layer) {
    sy_shape shape = shape_of(layer);
    const int64_t *wanted = shape.extent;
    SY_TRY(check_tensor(output, "output", 4, "[N, K, P, Q]"));
    for (int axis = 0; axis < 4; axis++)
        if (output->view.shape[axis] != wanted[axis])
            return sy_fail(
                SY_INVALID,
                "output is %s, but must be %" PRId64 " x %" PRId64 " x %" PRId64 " x %" PRId64,
                sy_view_shape_text(&output->view).text, wanted[0], wanted[1], wanted[2], wanted[3]);
    if (!bias)
        return SY_OK;
    SY_TRY(check_tensor(bias, "bias", 1, "[K]"));
    if (bias->view.shape[0] != wanted[1])
        return sy_fail(SY_INVALID, "bias has %" PRId64 " values, but there are %" PRId64 " filters",
                       bias->view.shape[0], wanted[1]);
    return SY_OK;
}

static sy_status check(const sy_queue *queue, const sy_array *const arrays[SY_FORM],
                       const sy_conv_options *options, sy_conv_arguments *arguments) {
    static const char *const names[] = {"input", "filters", "bias", "output"};
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    SY_TRY(read_layer(arrays[SY_INPUT], arrays[SY_FILTERS], options, &arguments->layer));
    SY_TRY(check_shapes(arrays[SY_BIAS], arrays[SY_OUTPUT], &arguments->layer));
    for (int i = 0; i < SY_FORM; i++) {
        if (arrays[i])
            SY_TRY(sy_array_check(arrays[i], names[i], runtime));
        if (arrays[i] && i != SY_OUTPUT && sy_arrays_overlap(arrays[i], arrays[SY_OUTPUT]))
            return sy_fail(SY_INVALID, "output overlaps %s", names[i]);
    }
    SY_TRY(sy_array_check_output(arrays[SY_OUTPUT], "output"));
    return read_algorithm(options, arguments);
}

sy_status sy_conv2d(sy_queue *queue, const sy_array *input, const sy_array *filters,
                    sy_array *output, const sy_conv_options *options) {
    static const sy_conv_options defaults = {0};
    options = options ? options : &defaults;
    const sy_array *const arrays[] = {input, filters, options->bias, output};
    sy_conv_arguments arguments = {0};
    sy_status status = check(queue, arrays, options, &arguments);
    if (status != SY_OK)
        return sy_refuse(queue, "conv2d", status);

    sy_access accesses[SY_FORM];
    size_t count = 0;
    for (int i = 0; i < SY_FORM; i++)
        if (arrays[i])
            accesses[count++] =
                (sy_access){arrays[i], i == SY_OUTPUT ? SY_OVERWRITES : SY_READS, 0};
    return sy_submit(queue,
                     &(sy_operation){&kind, &arguments, sizeof arguments, false, count, accesses});
}
