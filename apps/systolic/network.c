/* The costs of all of a network's layers, by the closed form or by simulation. */
#include "systolic/network.h"

#include "base/common.h"
#include "base/process.h"
#include "base/status.h"
#include "systolic/checked.h"
#include "systolic/simulate.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <systole/parallel.h>

static sy_status add_up(systolic_results *results) {
    *results = (systolic_results){results->config, results->network, results->costs};
    for (int64_t i = 0; i < results->network->count; i++) {
        const systolic_layer *layer = &results->network->layers[i];
        systolic_cost *cost = &results->costs[i];
        bool overflows = !systolic_add_memory(&results->config->design, layer, cost);
        results->macs = plus(&overflows, results->macs, cost->array.macs);
        results->cycles = plus(&overflows, results->cycles, cost->cycles);
        results->stalls = plus(&overflows, results->stalls, cost->stalls);
        results->dram_words = plus(&overflows, results->dram_words, cost->dram_words);
        results->needed_bandwidth = sy_max(results->needed_bandwidth, cost->needed_bandwidth);
        if (overflows)
            return sy_fail(SY_INVALID, "the counts overflow 64 bits at layer %" PRId64 " (%.60s)",
                           i, layer->name);
    }
    return SY_OK;
}

sy_status systolic_network_predict(systolic_results *results) {
    for (int64_t i = 0; i < results->network->count; i++) {
        const systolic_layer *layer = &results->network->layers[i];
        if (!systolic_predict(&results->config->design, layer, &results->costs[i].array))
            return sy_fail(SY_INVALID, "the cycles of layer %" PRId64 " (%.60s) overflow 64 bits",
                           i, layer->name);
    }
    return add_up(results);
}

typedef struct simulation {
    sy_runtime *runtime;
    systolic_results *results;
    void (*progress)(int64_t done, int64_t count);
    _Atomic int64_t taken, done;
    pthread_mutex_t lock;
    sy_failure failure;
} simulation;

static sy_status simulate_layer(const simulation *own, int64_t index) {
    systolic_product product;
    sy_status status = systolic_product_create(&own->results->network->layers[index], &product);
    if (status == SY_OK) {
        systolic_product_randomise(&product, (uint64_t)index);
        status = systolic_multiply(own->runtime, &own->results->config->design, &product, NULL,
                                   &own->results->costs[index].array);
    }
    if (status == SY_OK)
        status = systolic_product_verify(&product);
    systolic_product_free(&product);
    return status;
}

/* Each call takes layers until there are none. Threads that have no layer help with the folds. */
static void simulate_layers(void *arg, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    simulation *own = arg;
    int64_t count = own->results->network->count;
    for (int64_t index = 0; (index = atomic_fetch_add(&own->taken, 1)) < count;) {
        sy_status status = simulate_layer(own, index);
        if (status != SY_OK) {
            atomic_store(&own->taken, count);
            pthread_mutex_lock(&own->lock);
            sy_failure_keep(&own->failure, status);
            pthread_mutex_unlock(&own->lock);
        }
        if (own->progress)
            own->progress(atomic_fetch_add(&own->done, 1) + 1, count);
    }
}

sy_status systolic_network_simulate(sy_runtime *runtime, systolic_results *results,
                                    void (*progress)(int64_t done, int64_t count)) {
    const systolic_network *network = results->network;
    const systolic_design *design = &results->config->design;
    double work = 0, most_bytes = 0, memory = (double)sy_process_quota().bytes / 2;
    for (int64_t i = 0; i < network->count; i++) {
        work += systolic_element_cycles(design, &network->layers[i]);
        most_bytes = fmax(most_bytes, systolic_product_bytes(&network->layers[i]));
    }
    SY_TRY(systolic_check_work(design, work));
    if (most_bytes > memory)
        return sy_fail(SY_NO_MEMORY,
                       "simulating the largest layer needs %.1f GiB, which is over half the memory",
                       most_bytes / (1 << 30));
    simulation own = {runtime, results, progress, .lock = PTHREAD_MUTEX_INITIALIZER};
    int64_t at_once = (int64_t)fmin(memory / most_bytes, sy_runtime_threads(runtime));
    SY_TRY(sy_parallel_for(runtime, 0, sy_min(at_once, network->count), simulate_layers, &own));
    SY_TRY(sy_failure_raise(&own.failure));
    return add_up(results);
}
