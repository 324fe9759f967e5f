#include "ops/conv/matrix/winograd/transform.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/epilogue.h"
#include "tile/divide.h"

/* Where channels are apart, a wave takes only a sector's worth, and more tiles instead. */
enum { NEAR_CHANNELS_SHIFT = 5, FAR_CHANNELS_SHIFT = 3 };

aw_kernel_spec aw_transform_kernel(int side, bool to_points) {
    aw_kernel_spec kernel = {"ops/conv/matrix/winograd/transform.cu", "winograd_transform"};
    aw_kernel_define(&kernel, "ELEMENT", AW_F32);
    aw_kernel_define(&kernel, "SIDE", side);
    aw_kernel_define(&kernel, "TO_POINTS", to_points);
    return kernel;
}

static aw_step step_of(aw_transform_args *args, const aw_tiling *tiling, bool to_points) {
    bool filters = tiling->side == AW_FILTER_SIDE;
    int shift = tiling->view.channel == 1 ? NEAR_CHANNELS_SHIFT : FAR_CHANNELS_SHIFT;
    int64_t channel_blocks = aw_ceil_div(tiling->channels, 1 << shift);
    *args = (aw_transform_args){
        .tile_stride = tiling->channels * (filters ? 1 : AW_WINOGRAD_POINTS),
        .point_stride = tiling->channels * (filters ? tiling->tiles : 1),
        .axis = {tiling->axis[0], tiling->axis[1]},
        .channel_blocks = aw_divisor_of(channel_blocks),
        .first_tile = (unsigned)tiling->first_tile,
        .tiles = (unsigned)tiling->tiles,
        .channels = (unsigned)tiling->channels,
        .channel_shift = shift,
    };
    int64_t blocks = channel_blocks * aw_ceil_div(tiling->tiles, AW_TRANSFORM_THREADS >> shift);
    aw_step step = {
        .kernel = aw_transform_kernel(tiling->side, to_points),
        .shape = {.grid = {(uint32_t)blocks, 1, 1},
                  .threads = AW_TRANSFORM_THREADS,
                  .early_start = true},
        .packs = filters && to_points,
        .arguments = args,
        .argument_bytes = sizeof *args,
    };
    aw_step_bind(&step, &args->points, tiling->points);
    return step;
}

aw_status aw_add_to_points(aw_program *program, const aw_tiling *tiling) {
    aw_transform_args args;
    aw_step step = step_of(&args, tiling, true);
    args.epilogue.output_strides = aw_strides_of(&tiling->view);
    aw_step_bind(&step, &args.epilogue.output, tiling->view.place);
    return aw_program_add(program, &step);
}

static bool has_row_chunks(const aw_conv_view *view, int64_t width) {
    return view->space[2] == 1 && view->alignment >= AW_VECTOR_BYTES &&
           (width | view->space[1] | view->channel | view->outer) % AW_OUTPUT_SIDE == 0;
}

aw_status aw_add_from_points(aw_program *program, const aw_tiling *tiling,
                             const aw_conv_spec *conv) {
    aw_transform_args args;
    aw_step step = step_of(&args, tiling, false);
    int64_t width = tiling->axis[1].size;
    args.chunked = has_row_chunks(&tiling->view, width) &&
                   (!aw_conv_has(&conv->residual) || has_row_chunks(&conv->residual, width));
    aw_epilogue_bind(&step, &args.epilogue, conv);
    return aw_program_add(program, &step);
}
