/* gpu_topk_wave: selection in the registers of one wave for each row. */
#include "base/arithmetic.h"
#include "ops/topk/gpu.h"

#include <math.h>

enum { DEPTH, CHUNKS }; /* of the list and of a tile, in each lane */

static const aw_config variants[] = {{{1, 1}}, {{1, AW_TOPK_CHUNKS}}, {{4, AW_TOPK_CHUNKS}}};

static aw_kernel_spec kernel_of(aw_dtype dtype, const aw_config *config) {
    aw_kernel_spec kernel = {"ops/topk/wave.cu", "topk_wave"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "DEPTH", config->value[DEPTH]);
    aw_kernel_define(&kernel, "CHUNKS", config->value[CHUNKS]);
    return kernel;
}

/* A random row of n changes the best k about k * (1 + log(n / k)) times. A wave alone on its
 * processor waits for each tile and each instruction. */
static double estimate(const aw_spec *spec, const aw_device_info *device, const aw_config *config) {
    aw_topk_shape shape = aw_topk_shape_of(spec);
    double k = (double)shape.k, wave = device->wave_size, chunks = config->value[CHUNKS];
    double tiles = (double)aw_topk_tiles(spec, device->wave_size * config->value[CHUNKS]);
    double changes = k * (1 + log(1 + (double)shape.columns.size / (k + 1)));
    double cycles = 120 + (20 + 5 * chunks) * tiles + 25 * chunks * fmin(tiles, changes) +
                    (90 + 10 * config->value[DEPTH]) * changes / wave;
    return hypot(aw_topk_microseconds(spec, device, 1, 1, cycles),
                 3 + 0.6 * tiles + 6 * cycles / AW_TOPK_CYCLES_PER_MICROSECOND);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    int k = (int)aw_topk_shape_of(spec).k, most = 0;
    for (const aw_config *config = variants; config < variants + AW_COUNT(variants); config++) {
        most = config->value[DEPTH] * device->wave_size;
        if (k <= most)
            aw_offers_add(offers, (aw_offer){*config, estimate(spec, device, config)});
    }
    return k <= most ? AW_OK : AW_REFUSE("a wave's registers hold k up to %d, got %d", most, k);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    aw_topk_launch launch = aw_topk_launch_of(aw_spec_of(problem));
    aw_topk_args *args = &launch.args;
    aw_topk_share(args, aw_topk_tiles(launch.spec, device->wave_size * config->value[CHUNKS]), 1);
    return aw_topk_add(program, &launch, kernel_of((aw_dtype)args->dtype, config),
                       aw_ceil_div(args->row_count, AW_PASS_THREADS / device->wave_size),
                       2 * AW_PASS_THREADS * sizeof(uint64_t));
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    for (aw_dtype dtype = AW_F32; dtype <= AW_BF16; dtype++)
        for (int i = 0; i < AW_COUNT(variants); i++) {
            aw_kernel_spec kernel = kernel_of(dtype, &variants[i]);
            AW_TRY(visit(context, &kernel));
        }
    return AW_OK;
}

const aw_solver aw_topk_wave_solver = {.name = "gpu_topk_wave",
                                       .revision = 1,
                                       .gpu = true,
                                       .parameters = {[DEPTH] = "depth", [CHUNKS] = "chunks"},
                                       .offer = offer,
                                       .build = build,
                                       .kernels = kernels};
