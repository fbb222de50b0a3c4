/* The convolution's schedules on the CPU. No choice that depends on the threads or on the
 * workspace changes the result's bits.
 *
 * Where the transformed filters fit in a core's cache, or nearly, each job takes a few tiles
 * through all of Winograd's phases. Otherwise the phases run in turn on a larger block, so that
 * each thread multiplies by its own part of the filters. */
#include "ops/conv/cpu/cpu.h"

enum {
    FUSED_FILTER_BYTES = 3 << 20,
    FUSED_BYTES = 900 << 10, /* of one job's tiles and products */
    FEWEST_FUSED_TILES = 24,
    PHASED_BYTES = 48 << 20, /* of a block's */
    ROW_UNIT = 6,            /* the microkernel's */
    CHANNELS_A_JOB = 64
};

static const double MULTIPLICATIONS_A_SECOND = 100e9, THREAD_SECONDS = 0.5e-6;

static int64_t transformed_bytes(const sy_layer *layer) {
    return (int64_t)sizeof(float) * SY_POINTS * layer->channels * layer->filters;
}

/* The transforms go with the sum of the channels and the filters, and the saving with their product
 * and with how full the tiles are. A handful of tiles cannot repay the three phases. */
static bool prefers_winograd(const sy_conv_arguments *given, const sy_device *device) {
    (void)device;
    const sy_layer *layer = &given->layer;
    double channels = layer->channels, filters = layer->filters,
           tiles = (double)sy_layer_tiles(layer);
    if (filters < 12 || tiles * channels < 400)
        return false;
    double fullness =
        (double)sy_layer_pixels(layer) / (tiles * SY_TILE_SIDE(layer) * SY_TILE_SIDE(layer));
    return channels * filters / (channels + filters) * fullness * fullness >= 8 + 64 / tiles;
}

static const sy_microkernel *product_for(const sy_device *device) {
    return sy_microkernels_for(device->runtime->cpu.tier)->outer[SY_F32];
}

static const sy_conv_kernels *kernels_for(const sy_device *device) {
    return SY_FOR_TIER(device->runtime->cpu.tier, &sy_conv_baseline_kernels, &sy_conv_avx2_kernels,
                       &sy_conv_avx512_kernels);
}

/* Equal jobs of at most so many places, in a number that the threads can share evenly. */
static int64_t even_block(int64_t places, int64_t most, int64_t threads, int64_t unit) {
    int64_t jobs = sy_round_up(sy_divide_up(places, most), threads);
    int64_t block = sy_divide_up(places, jobs), whole = sy_round_up(block, unit);
    /* Whole tiles of the microkernel are worth a little imbalance. */
    return whole <= most && 16 * (whole - block) <= block ? whole : block;
}

static sy_pitches pitches_for(int64_t block, int64_t channels) {
    int64_t tile = sy_odd_pitch(channels), point = sy_odd_pitch(block * tile);
    return (sy_pitches){tile, point, (SY_POINTS + 1) * point};
}

/* A fused job makes a panel of products at a time. */
static int64_t product_channels(const sy_conv_job *job, int64_t columns) {
    return job->scheme.has_phases ? job->layer.filters : sy_min(job->layer.filters, columns);
}

static int64_t block_bytes(int64_t block, int64_t channels) {
    return (int64_t)sizeof(float) * pitches_for(block, channels).block;
}

/* The most tiles whose transforms and products fit. An even number pads each point by a line. */
static int64_t tiles_within(int64_t bytes, int64_t channels, int64_t filters) {
    int64_t most = bytes / (block_bytes(1, channels) + block_bytes(1, filters));
    return most - (most > 0 && block_bytes(most, channels) + block_bytes(most, filters) > bytes);
}

static void share_scratch(int64_t each, int64_t budget, sy_conv_scheme *scheme,
                          sy_conv_needs *needs) {
    int64_t pitch = sy_lane_pitch(each, scheme->threads, budget);
    scheme->lane_gap = (int)(pitch - each);
    needs->bytes[SY_TILES] = scheme->threads * pitch;
}

static void arrange_winograd(int64_t budget, int64_t columns, sy_conv_job *job,
                             sy_conv_needs *needs) {
    const sy_layer *layer = &job->layer;
    sy_conv_scheme *scheme = &job->scheme;
    const int64_t tiles = sy_layer_tiles(layer), threads = scheme->threads;
    const int64_t panel = product_channels(job, columns);
    int64_t most = tiles_within(sy_min(FUSED_BYTES, budget / threads), layer->channels, panel);
    /* Filters that stay in the second-level cache are cheap to read for even a single tile. */
    bool is_cached = transformed_bytes(layer) <= SY_MIB;
    if (transformed_bytes(layer) <= FUSED_FILTER_BYTES &&
        most >= (is_cached ? ROW_UNIT : FEWEST_FUSED_TILES) &&
        (is_cached || tiles * layer->groups >= FEWEST_FUSED_TILES * threads)) {
        scheme->block = even_block(tiles, most, sy_divide_up(threads, layer->groups), ROW_UNIT);
        share_scratch(block_bytes(scheme->block, layer->channels) +
                          block_bytes(scheme->block, panel),
                      budget, scheme, needs);
        return;
    }
    most =
        tiles_within(sy_min(PHASED_BYTES, budget) / layer->groups, layer->channels, layer->filters);
    scheme->has_phases = true;
    scheme->block = sy_even_part(tiles, sy_max(most, 1), 1);
    needs->bytes[SY_TILES] = layer->groups * block_bytes(scheme->block, layer->channels);
    needs->bytes[SY_PRODUCTS] = layer->groups * block_bytes(scheme->block, layer->filters);
}

static sy_status arrange(sy_device *device, int64_t budget, sy_conv_job *job,
                         sy_conv_needs *needs) {
    const sy_layer *layer = &job->layer;
    sy_conv_scheme *scheme = &job->scheme;
    int64_t columns = product_for(device)->columns;
    int lanes = kernels_for(device)->lanes;
    double operations = (double)sy_layer_pixels(layer) * (double)(sy_layer_depth(layer) + 32) *
                        ((double)layer->groups * layer->filters + 16);
    double least = (scheme->is_winograd ? 3 : 1) * THREAD_SECONDS; /* it multiplies so much less */
    scheme->threads = sy_threads_worth(operations / MULTIPLICATIONS_A_SECOND, least, device->units);
    int64_t each = scheme->is_winograd ? 0 : sy_boxes_arrange(budget, lanes, job);
    scheme->has_few_tiles = scheme->is_winograd && layer->window[0] == 3 &&
                            sy_layer_tiles(layer) <= SY_FEW_TILES && lanes == SY_WIDEST_LANES &&
                            transformed_bytes(layer) > FUSED_FILTER_BYTES;
    bool is_transformed = scheme->is_winograd && !scheme->has_few_tiles;
    needs->bytes[SY_FORM] =
        (int64_t)sizeof(float) * layer->groups *
        sy_round_up(layer->filters, is_transformed ? columns : lanes) *
        (is_transformed ? (int64_t)SY_POINTS * layer->channels : sy_layer_depth(layer));
    if (scheme->is_winograd) {
        arrange_winograd(budget, columns, job, needs);
        return SY_OK;
    }
    scheme->threads = (int)sy_clamp(budget / each, 1, scheme->threads);
    share_scratch(each, budget, scheme, needs);
    return SY_OK;
}

/* A loop's jobs: each group has parts of its places, and parts of its panels. */
typedef struct loop {
    sy_conv_work work;
    sy_stretch places;
    int64_t place_part, panel_part;
} loop;

static int64_t place_parts(const loop *own) {
    return sy_divide_up(own->places.end - own->places.begin, own->place_part);
}

static int64_t panel_parts(const loop *own) {
    return sy_divide_up(own->work.panels, own->panel_part);
}

static sy_conv_share share_of(const loop *own, int64_t index) {
    int64_t place = own->places.begin + index % place_parts(own) * own->place_part;
    index /= place_parts(own);
    int64_t panel = index % panel_parts(own) * own->panel_part;
    return (sy_conv_share){(int)(index / panel_parts(own)),
                           {place, sy_min(place + own->place_part, own->places.end)},
                           {panel, sy_min(panel + own->panel_part, own->work.panels)}};
}

/* A block's transformed tiles, or its products, at a tile of a group. */
static float *in_block(const sy_conv_work *work, int array, int group, int64_t tile) {
    const sy_pitches *pitches = array == SY_TILES ? &work->tiles : &work->products;
    return work->arrays[array] + group * pitches->block +
           (tile - work->job->first_tile) * pitches->tile;
}

/* Its places are channels. */
static void prepare_filters(void *arg, int64_t index, int lane) {
    (void)lane;
    const loop *own = arg;
    sy_conv_share share = share_of(own, index);
    own->work.kernels->prepare_filters(&own->work, share.group, share.panels.begin, share.places);
}

static void transform_input(void *arg, int64_t index, int lane) {
    (void)lane;
    const sy_conv_work *work = &((const loop *)arg)->work;
    sy_conv_share share = share_of(arg, index);
    work->kernels->transform_input(work, &share,
                                   in_block(work, SY_TILES, share.group, share.places.begin));
}

/* Its places are points. A thread gets the panels of a point together, since they read the same
 * tiles. */
static void multiply(void *arg, int64_t index, int lane) {
    (void)lane;
    const sy_conv_work *work = &((const loop *)arg)->work;
    int64_t panel = index % work->panels, point = index / work->panels % SY_POINTS;
    int64_t first = work->job->first_tile;
    int group = (int)(index / work->panels / SY_POINTS);
    sy_conv_multiply(work, group, panel, point, work->job->tiles,
                     in_block(work, SY_TILES, group, first),
                     in_block(work, SY_PRODUCTS, group, first) + panel * work->product->columns);
}

/* Its places are vectors of filters. */
static void multiply_few(void *arg, int64_t index, int lane) {
    (void)lane;
    const sy_conv_work *work = &((const loop *)arg)->work;
    sy_conv_share share = share_of(arg, index);
    int64_t first = work->job->first_tile;
    work->kernels->multiply_few(work, share.group, share.places,
                                in_block(work, SY_TILES, share.group, first),
                                in_block(work, SY_PRODUCTS, share.group, first));
}

static void transform_output(void *arg, int64_t index, int lane) {
    (void)lane;
    const sy_conv_work *work = &((const loop *)arg)->work;
    sy_conv_share share = share_of(arg, index);
    work->kernels->transform_output(work, &share,
                                    in_block(work, SY_TILES, share.group, share.places.begin),
                                    in_block(work, SY_PRODUCTS, share.group, share.places.begin) +
                                        share.panels.begin * work->product->columns);
}

static float *scratch_of(const sy_conv_work *work, int lane, int64_t elements) {
    return work->arrays[SY_TILES] +
           lane * (elements + work->job->scheme.lane_gap / (int)sizeof(float));
}

static void run_fused(void *arg, int64_t index, int lane) {
    const sy_conv_work *work = &((const loop *)arg)->work;
    sy_conv_share share = share_of(arg, index);
    float *tiles = scratch_of(work, lane, work->tiles.block + work->products.block);
    float *products = tiles + work->tiles.block;
    work->kernels->transform_input(work, &share, tiles);
    for (int64_t panel = 0; panel < work->panels; panel++) {
        for (int64_t point = 0; point < SY_POINTS; point++)
            sy_conv_multiply(work, share.group, panel, point, share.places.end - share.places.begin,
                             tiles, products);
        share.panels = (sy_stretch){panel, panel + 1};
        work->kernels->transform_output(work, &share, tiles, products);
    }
}

/* Its places are boxes, and its panels single filters. */
static void run_direct(void *arg, int64_t index, int lane) {
    const sy_conv_work *work = &((const loop *)arg)->work;
    sy_conv_share share = share_of(arg, index);
    const sy_conv_scheme *scheme = &work->job->scheme;
    sy_box_kernel *kernel = scheme->is_depthwise ? work->kernels->depthwise[scheme->goes_by_planes]
                                                 : work->kernels->direct;
    kernel(work, share.group, share.places.begin, share.panels,
           scratch_of(work, lane, work->plan.all));
}

static sy_conv_work work_of(const sy_device *device, const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    bool is_winograd = job->scheme.is_winograd;
    sy_conv_work work = {job, layer, product_for(device), kernels_for(device)};
    for (int i = 0; i < SY_CONV_ARRAYS; i++)
        if (job->storages[i])
            work.arrays[i] = (float *)job->storages[i] + (i < SY_FORM ? job->tensors[i].first : 0);
    work.panels = sy_divide_up(layer->filters, work.product->columns);
    work.depth = is_winograd ? layer->channels : sy_layer_depth(layer);
    if (is_winograd) {
        work.tiles = pitches_for(job->scheme.block, layer->channels);
        work.products =
            pitches_for(job->scheme.block, product_channels(job, work.product->columns));
    }
    return work;
}

static sy_status run(sy_device *device, void *stream, sy_conv_phase phase, const sy_conv_job *job) {
    (void)stream;
    const sy_layer *layer = &job->layer;
    const sy_conv_scheme *scheme = &job->scheme;
    int threads = phase == SY_PREPARE_FILTERS ? device->units : scheme->threads;
    loop own = {work_of(device, job), {job->first_tile, job->first_tile + job->tiles}};
    int64_t panels = own.panel_part = own.work.panels, repeats = layer->groups;
    int64_t jobs = sy_divide_up(2 * (int64_t)threads, layer->groups);
    sy_loop_fn body = NULL;
    if (phase == SY_PREPARE_FILTERS) {
        body = prepare_filters;
        own = (loop){own.work, {0, layer->channels}, CHANNELS_A_JOB, 1};
    } else if (phase == SY_TRANSFORM_INPUT) {
        body = transform_input;
        own.place_part = sy_divide_up(job->tiles, jobs);
    } else if (phase == SY_MULTIPLY && scheme->has_few_tiles) {
        body = multiply_few;
        int64_t vectors = sy_divide_up(layer->filters, own.work.kernels->lanes);
        own = (loop){own.work, {0, vectors}, sy_clamp(vectors / threads, 1, 4), panels};
    } else if (phase == SY_MULTIPLY) {
        body = multiply;
        own = (loop){own.work, {0, SY_POINTS}, 1, 1};
    } else if (phase == SY_TRANSFORM_OUTPUT) {
        body = transform_output;
        own.panel_part = 1;
        own.place_part = sy_divide_up(job->tiles, sy_divide_up(jobs, panels));
    } else if (scheme->is_winograd) {
        body = run_fused;
        own = (loop){own.work, {0, sy_layer_tiles(layer)}, scheme->block, panels};
    } else {
        body = run_direct;
        own.work.plan = sy_box_plan_of(job, own.work.kernels->lanes);
        const int64_t *boxes = own.work.plan.boxes;
        own.work.panels = layer->filters;
        own = (loop){own.work,
                     {0, boxes[0] * boxes[1] * boxes[2]},
                     1,
                     sy_box_filters(job, own.work.kernels->lanes)};
    }
    sy_sched_loop(device->runtime->sched, repeats * place_parts(&own) * panel_parts(&own), threads,
                  body, &own);
    return SY_OK;
}

const sy_conv_implementation sy_conv_cpu = {prefers_winograd, arrange, run};
