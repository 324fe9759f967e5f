/* The cells kernels' time: the slowest of memory, the processors' work and a block's waits. The
 * constants are fitted to an H100, as docs/grouped-kernels.md describes. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/cells/cells.h"
#include "tile/family.h"

#include <math.h>

/* Cycles of a wave's scheduler. */
static const double per_item = 86, per_write = 25, per_written_element = 0.55, per_turn = 110,
                    per_half = 22, per_copy = 22, per_loop = 1.8, per_load = 4.4,
                    per_tap_round = 570, per_summing_block = 960, per_weight_turn = 53;

/* Cycles of the path through shared memory. */
static const double path_access = 0.11, path_byte = 0.031, path_written_line = 1.6,
                    path_read_line = 0.57, path_sum = 0.11, path_fragment = 3.9,
                    path_scalar_transposed = 49, path_scalar_fragment = 83, path_slot = 330;

/* Factors: an even stride's bank conflicts, and a product's time over the peak's. */
static const double even_conflicts = 2.1, scalar_slowness = 2.3, matrix_slowness = 1.5;

/* Cycles of waiting for memory. */
static const double register_wait = 700, staging_wait = 3000;

/* What each kind of cycle adds to the life of a block, and a launch's microseconds. */
static const double issue_delay = 1.4, path_delay = 0.49, matrix_delay = 0.26, launch = 5.4;

/* What a block spends on something, in the clock's cycles. */
typedef struct cost {
    double issue;   /* of each wave's scheduler */
    double shared;  /* of the path through shared memory and the first cache */
    double matrix;  /* of the matrix units */
    double waiting; /* for memory, with nothing else to do */
} cost;

static void add(cost *total, double times, cost part) {
    total->issue += times * part.issue;
    total->shared += times * part.shared;
    total->matrix += times * part.matrix;
    total->waiting += times * part.waiting;
}

static double element_bytes(const aw_cells *cut) {
    return (double)aw_dtype_size(cut->slide.conv->dtype);
}

static cost box_cost(const aw_cells *cut, const aw_box *box, bool written) {
    double passes = (double)aw_ceil_div(box->items, box->abreast.value);
    double turns = passes * (double)aw_ceil_div(box->rows, box->row_step);
    double accesses = (double)box->items * box->rows * (box->turned ? 16 / element_bytes(cut) : 1);
    double vector_bytes = box->vector * element_bytes(cut);
    double runs = accesses / box->width.value * ceil(box->width.value * vector_bytes / 128);
    cost moving = {passes * per_item, accesses * (path_access + path_byte * vector_bytes) +
                                          runs * (written ? path_written_line : path_read_line)};
    if (written) {
        moving.issue += turns * (per_write + per_written_element * box->vector);
        moving.shared += (double)box->items * box->rows * box->vector * path_sum;
    } else if (box->turned || vector_bytes < 4) {
        moving.issue += turns * (box->turned ? per_turn : per_half);
        moving.waiting =
            register_wait * (box->turned ? turns * fmax(vector_bytes, 4) / 8 : passes + turns / 8);
    } else {
        moving.issue += turns * per_copy;
    }
    return moving;
}

/* The products of one tile and plane. */
static cost product_cost(const aw_cells *cut, const aw_device_info *device) {
    const aw_cells_args *args = &cut->args;
    const aw_cells_kernel *kernel = cut->choice.kernel;
    aw_matrix_unit unit = aw_matrix_unit_of(device, cut->slide.conv->dtype, false);
    double strips = (double)cut->choice.strips * cut->choice.cells * cut->choice.units;
    double rows = (double)args->filter_rows * args->depth.value,
           taps = rows * args->taps_across.value;
    double products = strips * taps / (1 + args->halved), loads = products, loops = taps;
    if (kernel->slots) {
        products = strips * cut->choice.abreast * kernel->slots;
        loops = products / kernel->slots / AW_CELLS_WAVES;
        loads = products + loops * AW_CELLS_WAVES;
    } else if (kernel->cells > 1 && args->cell_step == args->tap_step && !args->halved) {
        loops = rows * (double)aw_ceil_div(args->taps_across.value, 3);
        loads = strips / kernel->cells * (loops * (kernel->cells - 1) + taps);
    }
    loads += kernel->slots ? 0 : taps * AW_CELLS_WAVES;
    double parts = fmax(1, (double)AW_CELL / unit.depth),
           conflicts = cut->slide.axis[1].down % 2 ? 1 : even_conflicts;
    double cycles = AW_CELL * AW_CELL * AW_CELL * aw_cycles_per_microsecond(device) /
                    unit.products_per_microsecond;
    bool scalar = unit.family == AW_FAMILY_FMA || unit.family == AW_FAMILY_DOT;
    double load_cycles = !scalar         ? path_fragment * conflicts
                         : kernel->slots ? path_scalar_transposed
                                         : path_scalar_fragment;
    return (cost){parts * (per_loop * loops + per_load * loads), loads * load_cycles,
                  products * cycles * (scalar ? scalar_slowness : matrix_slowness)};
}

/* Picking the weights out of the sums, at the end of a weight gradient's block. */
static cost picking_cost(const aw_cells *cut, double threads) {
    const aw_cells_args *args = &cut->args;
    double taps = (double)cut->choice.units * args->filter_rows * cut->slide.axis[2].filter;
    double turns = AW_CELL * (cut->choice.kernel->banded ? ceil(taps / threads)
                                                         : taps * args->in_group.value / threads);
    return (cost){per_summing_block + per_weight_turn * turns,
                  path_slot * cut->choice.kernel->slots};
}

/* Staging the taps, at the start of any other. A round is one batch of loads in each thread. */
static cost tap_cost(const aw_cells *cut, double threads) {
    const aw_slide_axis *axis = cut->slide.axis;
    double rows = (double)axis[0].filter * axis[1].filter;
    double words = (double)cut->args.depth.value * AW_CELL * AW_CELL * element_bytes(cut) / 4;
    double rounds = cut->choice.kernel->banded ? ceil(rows * cut->args.band.value / (4 * threads))
                                               : words / threads * ceil(rows * axis[2].filter / 9);
    return (cost){per_tap_round * rounds * cut->choice.units};
}

double aw_cells_microseconds(const aw_cells *cut, const aw_device_info *device, int64_t splits) {
    const aw_slide *slide = &cut->slide;
    double tiles = (double)aw_ceil_div(cut->args.tiles, splits);
    double stagings = tiles * (slide->weight_gradient ? 1 : slide->axis[0].filter);
    double threads = AW_CELLS_WAVES * device->wave_size;
    cost block = slide->weight_gradient ? picking_cost(cut, threads) : tap_cost(cut, threads);
    add(&block, stagings, (cost){.waiting = staging_wait});
    add(&block, stagings, box_cost(cut, &cut->args.input, false));
    add(&block, stagings, product_cost(cut, device));
    add(&block, tiles, box_cost(cut, &cut->args.output, !slide->weight_gradient));

    double clock = aw_cycles_per_microsecond(device);
    double blocks = (double)aw_ceil_div(cut->blocks * splits, device->processors);
    double work = aw_slower_of(block.issue, aw_slower_of(block.shared, block.matrix));
    double alone = block.waiting + issue_delay * block.issue + path_delay * block.shared +
                   matrix_delay * block.matrix;
    double rounds = (double)aw_ceil_div((int64_t)blocks, aw_cells_resident(cut, device));
    double running = aw_slower_of(blocks * work, rounds * alone) / clock;
    double summing =
        slide->weight_gradient ? aw_partials_microseconds(slide->conv, device, splits) : 0;
    return launch + aw_slower_of(aw_slide_memory_microseconds(slide, device), running) + summing;
}
