/* How long a scheme takes.
 *
 * A processor works through its blocks, several at a time. Each block needs the processor's units
 * for some cycles, and would need longer if it ran alone; the whole cannot outrun the memory.
 * docs/gpu-kernels.md says how the constants were fitted.
 */
#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/matrix/scheme.h"

#include <math.h>

/* Cycles of one processor, unless a name says otherwise. */
static const struct {
    double launch_microseconds, step_microseconds;
    double unit_share, tf32_share, fma_share; /* of the peak rate that a main loop can reach */
    double bandwidth_share, copy_bandwidth_share;
    double shared_byte, cache_byte, l1_byte;
    double lone_chunk;                /* extra, where a pixel has no others to share a cache line */
    double wgrad_chunk;               /* finding its pixels */
    double near_element, far_element; /* loaded singly, by whether a wave's are neighbours */
    double wgrad_element;             /* finding its pixel, besides */
    double far_repack; /* the slowdown where neighbouring pixels are a cache line apart */
    double chunked_result, single_result, partial_result;
    double block_work, block_latency, step_latency, load_latency;
} fitted = {
    .launch_microseconds = 7.8,
    .step_microseconds = 1.5,
    .unit_share = 0.74,
    .tf32_share = 0.62,
    .fma_share = 0.61,
    .bandwidth_share = 0.85,
    .copy_bandwidth_share = 0.79,
    .shared_byte = 0.0076,
    .cache_byte = 0.02,
    .l1_byte = 0.00098,
    .lone_chunk = 0.5,
    .wgrad_chunk = 0.034,
    .near_element = 0.15,
    .far_element = 1.1,
    .wgrad_element = 0.12,
    .far_repack = 2.4,
    .chunked_result = 0.18,
    .single_result = 1.2,
    .partial_result = 0.21,
    .block_work = 520,
    .block_latency = 4500,
    .step_latency = 72,
    .load_latency = 1900,
};

/* Two limits that overlap, though never perfectly. */
static double overlapped(double a, double b) {
    return cbrt(a * a * a + b * b * b);
}

int aw_scheme_resident_blocks(const aw_scheme *scheme) {
    int64_t by_memory = scheme->device->shared_bytes / aw_variant_shared_bytes(&scheme->variant);
    return (int)aw_min(by_memory, scheme->variant.tile.blocks);
}

static double multiply_cycles(const aw_scheme *scheme) {
    const aw_tile *tile = &scheme->variant.tile;
    const aw_matrix_unit *unit = &scheme->variant.unit;
    double share = unit->family <= AW_FAMILY_DOT ? fitted.fma_share
                   : unit->tf32                  ? fitted.tf32_share
                                                 : fitted.unit_share;
    double rate =
        share * unit->products_per_microsecond / aw_cycles_per_microsecond(scheme->device);
    double fragment_bytes = aw_variant_waves(&scheme->variant) *
                            (tile->wave_rows + tile->wave_columns) * tile->depth_bytes;
    return overlapped(tile->rows * tile->columns * (double)aw_scheme_step(scheme) / rate,
                      fragment_bytes * fitted.shared_byte);
}

/* From 0 where neighbouring threads read neighbouring elements, to 1 where each has its own line.
 */
static double scatter_of(const aw_factor *factor) {
    int64_t gap = factor->axis[factor->weights ? AW_FACTOR_OUTER : AW_FACTOR_AXES - 1].stride;
    return fmin((double)aw_abs(gap) * (double)aw_dtype_size(factor->dtype) / 128, 1);
}

/* For one side of one step of an element kernel. Channels that do not exist cost next to nothing.
 */
static double element_cycles(const aw_scheme *scheme, const aw_factor *factor, double side,
                             int64_t rounded_to) {
    double present = (double)factor->channels / (double)aw_round_up(factor->channels, rounded_to);
    return side * (double)aw_scheme_step(scheme) *
           (fitted.near_element + scheme->variant.wgrad * fitted.wgrad_element +
            present * scatter_of(factor) * fitted.far_element);
}

static double load_cycles(const aw_scheme *scheme) {
    const aw_variant *variant = &scheme->variant;
    const aw_tile *tile = &variant->tile;
    double rows = fmin(tile->rows, (double)scheme->product.rows);
    double columns = fmin(tile->columns, (double)scheme->product.columns);
    double b_cycles = columns * tile->depth_bytes * fitted.cache_byte;
    if (variant->chunks) {
        double pixel_chunks = (double)aw_ceil_div(scheme->a.channels, aw_scheme_chunk(scheme));
        /* L1 still holds the last tap's pixels only if they are narrow. */
        double hits =
            tile->cached && aw_conv_taps(scheme->conv) > 1 ? fmin(8 / pixel_chunks, 1) : 0;
        double a_byte = hits * fitted.l1_byte + (1 - hits) * fitted.cache_byte;
        double a_chunk = fitted.lone_chunk / pixel_chunks + variant->wgrad * fitted.wgrad_chunk;
        double finding = !variant->planar * tile->rows * a_chunk / AW_VECTOR_BYTES;
        return (rows * a_byte + finding) * tile->depth_bytes + b_cycles;
    }
    if (variant->wgrad || !(scheme->repack_b || aw_factor_in_chunks(&scheme->b)))
        b_cycles = element_cycles(scheme, &scheme->b, columns,
                                  variant->wgrad ? 1 : aw_scheme_step(scheme));
    int64_t rounded_to = variant->wgrad ? aw_scheme_chunk(scheme) : aw_scheme_step(scheme);
    return element_cycles(scheme, &scheme->a, tile->rows, rounded_to) + b_cycles;
}

static bool stores_accumulators(const aw_scheme *scheme) {
    return scheme->splits > 1 || scheme->folds_after || aw_scheme_keeps_sums(scheme);
}

static double store_cycles(const aw_scheme *scheme) {
    const aw_tile *tile = &scheme->variant.tile;
    double each = stores_accumulators(scheme)       ? fitted.partial_result
                  : aw_scheme_stores_chunks(scheme) ? fitted.chunked_result
                                                    : fitted.single_result;
    return tile->rows * fmin(tile->columns, (double)scheme->product.columns) * each;
}

/* Blocks that run together hide most of each other's waiting. */
static double round_cycles(double blocks, double work, double alone) {
    return fmax(alone, blocks * work + (alone - work) / blocks);
}

/* For the processor with the most blocks. */
static double processor_cycles(const aw_scheme *scheme) {
    const aw_product *product = &scheme->product;
    /* Tiles at a border repeat their steps for some of the images. */
    double depth = product->mean_depth * (scheme->folds_after ? 1 : sqrt(product->images));
    double steps = depth / (double)(aw_scheme_step(scheme) * scheme->splits);
    steps = product->phases > 1 ? steps + 0.5 : ceil(steps);
    double step_work = overlapped(multiply_cycles(scheme), load_cycles(scheme));
    double step_alone = overlapped(step_work + fitted.step_latency,
                                   fitted.load_latency / (scheme->variant.tile.stages - 1));
    double work = fitted.block_work + steps * step_work + store_cycles(scheme);
    double alone = fitted.block_latency + steps * step_alone + store_cycles(scheme);

    double blocks =
        ceil(aw_scheme_tiles(scheme) * (double)scheme->splits / scheme->device->processors);
    double resident = aw_scheme_resident_blocks(scheme), rounds = floor(blocks / resident);
    double rest = blocks - rounds * resident;
    return rounds * round_cycles(resident, work, alone) +
           (rest > 0 ? round_cycles(rest, work, alone) : 0);
}

static double result_bytes(const aw_scheme *scheme, bool as_accumulators) {
    aw_conv_result result = aw_conv_result_of(scheme->conv);
    aw_dtype dtype = as_accumulators ? aw_accumulator_of(scheme->conv->dtype) : result.view->dtype;
    return (double)aw_conv_result_elements(&result) * (double)aw_dtype_size(dtype);
}

static double memory_bytes(const aw_scheme *scheme) {
    double a =
        scheme->repack_a ? aw_factor_repacked_bytes(&scheme->a) : aw_factor_bytes(&scheme->a);
    for (int i = 0; i < 3 && scheme->conv->pass != AW_CONV_GRAD_INPUT;
         i++) /* a stride may skip some of x */
        a *= fmin((double)scheme->conv->axis[i].filter / (double)scheme->conv->axis[i].stride, 1);
    return a + aw_factor_bytes(&scheme->b) +
           result_bytes(scheme, stores_accumulators(scheme)) * (double)scheme->splits;
}

double aw_copy_microseconds(const aw_device_info *device, double bytes) {
    return fitted.step_microseconds +
           bytes / (fitted.copy_bandwidth_share * aw_bytes_per_microsecond(device));
}

static double repack_microseconds(const aw_scheme *scheme, const aw_factor *factor) {
    double reads = aw_factor_bytes(factor) * (1 + scatter_of(factor) * fitted.far_repack);
    return aw_copy_microseconds(scheme->device, reads + aw_factor_repacked_bytes(factor));
}

double aw_scheme_microseconds(const aw_scheme *scheme) {
    const aw_device_info *device = scheme->device;
    double time = fitted.launch_microseconds +
                  overlapped(processor_cycles(scheme) / aw_cycles_per_microsecond(device),
                             memory_bytes(scheme) /
                                 (fitted.bandwidth_share * aw_bytes_per_microsecond(device)));
    if (scheme->repack_a)
        time += repack_microseconds(scheme, &scheme->a);
    if (scheme->repack_b)
        time += repack_microseconds(scheme, &scheme->b);
    if (scheme->folds_after)
        time +=
            aw_copy_microseconds(device, result_bytes(scheme, true) + result_bytes(scheme, false));
    if (scheme->splits > 1)
        time += aw_partials_microseconds(scheme->conv, device, scheme->splits);
    return time;
}
