/* gpu_topk_block: one pass over x, by a block for each part of a row. Further launches of the same
 * loop select among what the parts kept. */
#include "base/arithmetic.h"
#include "ops/topk/gpu.h"

#include <math.h>

enum { PARTS };
enum {
    LARGEST_K = AW_TOPK_POOL / 2,
    RESIDENT_BLOCKS = 4, /* on a processor */
    TILE_CHUNKS = AW_PASS_THREADS * AW_TOPK_CHUNKS,
    TILE_ENTRIES = AW_PASS_THREADS * AW_TOPK_TILE_ENTRIES,
    SHARED_BYTES = AW_TOPK_POOL * sizeof(uint64_t) + AW_TOPK_SCRATCH_BYTES,
};

static aw_kernel_spec kernel_of(int element) {
    aw_kernel_spec kernel = {"ops/topk/block.cu", "topk_block"};
    aw_kernel_define(&kernel, "ELEMENT", element);
    return kernel;
}

/* With this slack, a selection seldom needs a second digit. */
static int64_t room_for(int64_t k) {
    return aw_min(k + k / 8 + 8, AW_TOPK_RUN);
}

/* The parts of the launch that reads so many tiles of entries in each row. */
static int64_t later_parts(int64_t tiles) {
    return tiles <= 8 ? 1 : aw_ceil_div(tiles, (int64_t)fmax(4, sqrt((double)tiles) / 2));
}

/* Selections from the pool: each lets a block read several times as far as it has before. */
static double selections(double tiles, double room) {
    return 1 + log(tiles) / log(fmin(AW_TOPK_POOL / room, 16));
}

static double estimate(const aw_spec *spec, const aw_device_info *device, int64_t parts) {
    aw_topk_shape shape = aw_topk_shape_of(spec);
    int64_t room = room_for(shape.k), tiles = aw_topk_tiles(spec, TILE_CHUNKS);
    double steps = (double)aw_ceil_div(tiles, parts), selected = selections(steps, (double)room);
    double cycles = (double)parts * (1000 + 300 * steps + 1700 * selected) + 4 * (double)room;
    double blocks = (double)(parts * aw_loops_volume(&shape.rows));
    double rounds = parts > 1 ? ceil(blocks / (RESIDENT_BLOCKS * device->processors)) : 1;
    double alone = 3 + rounds * (1.1 * steps + 3 * selected) + (double)room / 200;
    double total = hypot(aw_topk_microseconds(spec, device, 1, 1, cycles), alone);
    while (parts > 1) {
        tiles = aw_ceil_div(parts * room, TILE_ENTRIES);
        parts = later_parts(tiles);
        steps = (double)aw_ceil_div(tiles, parts);
        total += 2 + steps + 3 * selections(steps, (double)room);
    }
    return total;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_topk_shape shape = aw_topk_shape_of(spec);
    if (shape.k > LARGEST_K)
        return AW_REFUSE("a block's pool holds k up to %d, got %d", LARGEST_K, (int)shape.k);
    int64_t tiles = aw_topk_tiles(spec, TILE_CHUNKS), offered = 0;
    int64_t rows = aw_max(aw_loops_volume(&shape.rows), 1);
    for (int blocks = 0; blocks <= 2 * RESIDENT_BLOCKS; blocks += blocks ? blocks : 1) {
        int64_t parts = aw_max(aw_min((int64_t)blocks * device->processors / rows, tiles), 1);
        if (parts > offered)
            aw_offers_add(offers,
                          (aw_offer){{{[PARTS] = (int32_t)parts}}, estimate(spec, device, parts)});
        offered = parts;
    }
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    aw_topk_launch launch = aw_topk_launch_of(aw_spec_of(problem));
    aw_topk_args *args = &launch.args;
    args->room = (unsigned)room_for(args->k);
    int64_t tiles = aw_topk_tiles(launch.spec, TILE_CHUNKS), parts = config->value[PARTS];
    for (int element = args->dtype;; element = AW_TOPK_ENTRIES) {
        int64_t kept = parts * args->room;
        aw_topk_share(args, tiles, parts);
        launch.to = (aw_place){AW_SLOT_NONE};
        if (parts > 1)
            launch.to =
                aw_program_workspace(program, args->row_count * kept * (int64_t)sizeof(uint64_t));
        AW_TRY(aw_topk_add(program, &launch, kernel_of(element), args->row_count * parts,
                           SHARED_BYTES));
        if (parts == 1)
            return AW_OK;
        launch.from = launch.to;
        args->columns = (unsigned)kept;
        tiles = aw_ceil_div(kept, TILE_ENTRIES);
        parts = later_parts(tiles);
    }
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    static const int elements[] = {AW_F32, AW_F16, AW_BF16, AW_TOPK_ENTRIES};
    for (int i = 0; i < AW_COUNT(elements); i++) {
        aw_kernel_spec kernel = kernel_of(elements[i]);
        AW_TRY(visit(context, &kernel));
    }
    return AW_OK;
}

const aw_solver aw_topk_block_solver = {.name = "gpu_topk_block",
                                        .revision = 1,
                                        .gpu = true,
                                        .parameters = {[PARTS] = "parts"},
                                        .offer = offer,
                                        .build = build,
                                        .kernels = kernels};
