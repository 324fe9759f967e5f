#include "ops/conv/gpu/partials.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/partials_args.h"
#include "tile/divide.h"
#include "tile/family.h"

enum {
    LONGEST_RUN = 8,
    STORED_PIXELS = 32,
    LARGEST_TEAM_SHIFT = 5,
    BUSY_THREADS_PER_PROCESSOR = 512
};

aw_partials aw_partials_reserve(aw_program *program, const aw_conv_spec *conv, int64_t splits) {
    aw_conv_result result = aw_conv_result_of(conv);
    aw_partials partials = {
        .view = {.dtype = aw_accumulator_of(conv->dtype),
                 .alignment = AW_VECTOR_BYTES,
                 .channel = 1},
        .pitch = aw_round_up(aw_conv_result_elements(&result), LONGEST_RUN),
        .splits = splits,
    };
    partials.view.outer = result.channels;
    for (int i = 2; i >= 0; i--) {
        partials.view.space[i] = partials.view.outer;
        partials.view.outer *= result.space[i];
    }
    partials.view.place = aw_program_workspace(
        program, splits * partials.pitch * (int64_t)aw_dtype_size(partials.view.dtype));
    return partials;
}

aw_kernel_spec aw_partials_kernel(aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/gpu/partials.cu", "sum_partials"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    return kernel;
}

static int team_shift(const aw_device_info *device, int64_t runs, int64_t splits) {
    int shift = 0;
    while (shift < LARGEST_TEAM_SHIFT && splits >> shift > 4 &&
           runs << shift < (int64_t)device->processors * BUSY_THREADS_PER_PROCESSOR)
        shift++;
    return shift;
}

/* Shapes a tile of up to `size` runs. One that is stored along its pixels has enough of them to
 * fill a few sectors, or else all that lie together. */
static void shape_tile(aw_partials_args *args, const aw_conv_result *result, int64_t run,
                       int64_t size) {
    int64_t together = result->space[0] * result->space[1] * result->space[2];
    int64_t pixels = args->along_pixels ? aw_min(aw_min(together, STORED_PIXELS), size) : 1;
    int64_t runs = aw_ceil_div(result->channels, run), across = aw_ceil_div(runs, size / pixels);
    int64_t tile_runs = aw_ceil_div(runs, across);
    args->tile_pixels = aw_divisor_of(size / tile_runs / pixels * pixels);
    args->tile_runs = aw_divisor_of(tile_runs);
    args->tile_channels = aw_divisor_of(tile_runs * run);
    args->tiles_across = aw_divisor_of(across);
}

/* Dense weights in the partials' own order are one row of whole chunks, however few their channels.
 */
static bool flatten_weights(const aw_conv_spec *conv, aw_conv_spec *flat) {
    const aw_conv_view *w = &conv->w;
    int64_t count = conv->in_channels;
    bool dense = conv->pass == AW_CONV_GRAD_WEIGHT && w->channel == 1 && count % LONGEST_RUN;
    for (int i = 2; i >= 0 && dense; count *= conv->axis[i--].filter)
        dense = conv->axis[i].filter == 1 || w->space[i] == count;
    if (!dense || w->outer != count || count * conv->groups * conv->out_channels % LONGEST_RUN)
        return false;
    *flat = *conv;
    flat->in_channels = count * conv->groups * conv->out_channels;
    flat->groups = flat->out_channels = 1;
    flat->w = (aw_conv_view){w->place, w->dtype, w->alignment, .channel = 1};
    for (int i = 0; i < 3; i++)
        flat->axis[i].filter = 1;
    return true;
}

aw_status aw_partials_add_sum(aw_program *program, const aw_conv_spec *conv,
                              const aw_device_info *device, const aw_partials *partials) {
    aw_conv_spec flat;
    if (flatten_weights(conv, &flat))
        conv = &flat;
    aw_conv_result result = aw_conv_result_of(conv);
    int64_t run = AW_VECTOR_BYTES / (int64_t)aw_dtype_size(result.view->dtype);
    int64_t pixels = aw_conv_result_elements(&result) / result.channels;
    aw_partials_args args = {
        .pitch = partials->pitch,
        .pixels = (unsigned)pixels,
        .channels = (unsigned)result.channels,
        .splits = (int)partials->splits,
        .team_shift =
            team_shift(device, pixels * aw_ceil_div(result.channels, run), partials->splits),
        .chunked = aw_epilogue_has_channel_chunks(conv, result.channels),
        .along_pixels = aw_abs(result.view->channel) > 1,
    };
    for (int i = 0; i < 3; i++)
        args.space[i] = aw_divisor_of(result.space[i]);
    shape_tile(&args, &result, run, AW_PARTIALS_THREADS >> args.team_shift);
    int64_t tiles = aw_ceil_div(pixels, args.tile_pixels.value) * args.tiles_across.value;
    aw_step step = {
        .kernel = aw_partials_kernel(conv->dtype),
        .shape = {.grid = {(uint32_t)tiles, 1, 1},
                  .threads = AW_PARTIALS_THREADS,
                  .shared_bytes = AW_PARTIALS_SHARED_BYTES,
                  .early_start = true},
        .arguments = &args,
        .argument_bytes = sizeof args,
    };
    aw_epilogue_bind(&step, &args.epilogue, conv);
    aw_step_bind(&step, &args.partials, partials->view.place);
    return aw_program_add(program, &step);
}

double aw_partials_microseconds(const aw_conv_spec *conv, const aw_device_info *device,
                                int64_t splits) {
    aw_conv_result result = aw_conv_result_of(conv);
    double bytes = (double)aw_conv_result_elements(&result) *
                   (double)(splits * aw_dtype_size(aw_accumulator_of(conv->dtype)) +
                            aw_dtype_size(result.view->dtype));
    return 2.5 + bytes / aw_bytes_per_microsecond(device);
}

aw_status aw_partials_add_split(aw_program *program, const aw_conv_spec *conv,
                                const aw_device_info *device, int64_t splits, aw_step *step,
                                float **sums, long long *pitch) {
    aw_partials partials = aw_partials_reserve(program, conv, splits);
    *pitch = partials.pitch;
    aw_step_bind(step, sums, partials.view.place);
    AW_TRY(aw_program_add(program, step));
    return aw_partials_add_sum(program, conv, device, &partials);
}
