#include "ops/conv/grouped/window/layout.h"

#include "base/arithmetic.h"
#include "ops/conv/grouped/team.h"

enum { MOST_PATCHES = 1 << 30 };

int64_t aw_window_run(const aw_slide_axis *axis) {
    return aw_ceil_div(axis->out + (axis->pad & (axis->up - 1)), axis->dilation);
}

/* Half of weights_band.cu's threads read the gradient a strip back. */
static bool is_staggered(const aw_window *window) {
    return window->product == AW_WINDOW_BAND && window->job == AW_WINDOW_WEIGHTS;
}

static bool cut_patches(aw_window_layout *layout, int64_t bands) {
    const aw_window *window = layout->window;
    const aw_slide_axis *axis = layout->slide->axis;
    aw_window_args *args = &layout->args;
    int64_t rows = aw_round_up(aw_ceil_div(aw_window_run(&axis[1]), bands), window->up);
    int64_t down = aw_ceil_div(aw_window_run(&axis[1]), rows) * axis[1].dilation;
    int64_t across =
        (aw_ceil_div(aw_window_run(&axis[2]), window->columns) + is_staggered(window)) *
        axis[2].dilation;
    int64_t planes = layout->slide->batch * axis[0].out;
    if (down * across > MOST_PATCHES / planes)
        return false;
    args->patches = (int)(planes * down * across);
    args->band_rows = (int)rows;
    args->strips = aw_divisor_of(across);
    args->bands = aw_divisor_of(down);
    args->planes = aw_divisor_of(axis[0].out);
    args->row_chunks = axis[2].dilation == 1 && !(axis[2].pad & (axis[2].up - 1)) &&
                       aw_vector_length(&layout->slide->output, false, axis[2].out) == 4;
    return true;
}

static void cut_filter(aw_window_layout *layout) {
    const int piece[3] = {1, layout->window->height, layout->window->width};
    aw_window_args *args = &layout->args;
    args->piece_count = 1;
    for (int i = 0; i < 3; i++) {
        args->dilation[i] = aw_divisor_of(layout->slide->axis[i].dilation);
        args->pieces[i] = aw_divisor_of(aw_ceil_div(layout->slide->axis[i].filter, piece[i]));
        args->piece_count *= (int)args->pieces[i].value;
    }
}

static int64_t shared_bytes_of(const aw_window_layout *layout, const aw_device_info *device) {
    const aw_window *window = layout->window;
    const aw_slide *slide = layout->slide;
    int64_t taps = (int64_t)window->height * window->width;
    int64_t thread_bytes =
        taps * aw_window_lanes(window, slide->conv->dtype) * (int64_t)sizeof(float);
    int64_t teams = layout->args.teams.teams.value, waves = AW_TEAM_THREADS / device->wave_size;
    if (window->product == AW_WINDOW_FMA)
        return thread_bytes *
               (slide->weight_gradient ? AW_TEAM_THREADS : layout->args.piece_count * (teams | 1));
    if (slide->weight_gradient)
        return waves * teams * thread_bytes * slide->in_channels;
    return AW_WINDOW_MATRIX_BYTES;
}

bool aw_window_lay_out(const aw_slide *slide, const aw_device_info *device, aw_window_choice choice,
                       aw_window_layout *layout) {
    const aw_window *window = choice.window;
    int64_t channels = slide->groups * slide->in_channels;
    int64_t blocks =
        aw_ceil_div(channels, choice.teams * aw_window_lanes(window, slide->conv->dtype));
    *layout =
        (aw_window_layout){slide, window, .splits = 1,
                           .args = {.channels = (int)channels,
                                    .group = aw_divisor_of(slide->in_channels),
                                    .teams = aw_teams_of(choice.teams, slide->input.channel == 1),
                                    .channel_blocks = aw_divisor_of(blocks),
                                    .foresight = choice.foresight}};
    aw_window_args *args = &layout->args;
    if (is_staggered(window))
        args->teams.members = aw_divisor_of(args->teams.members.value / 2);
    if (!cut_patches(layout, choice.bands))
        return false;
    cut_filter(layout);
    int64_t turns = aw_ceil_div(args->patches, args->teams.members.value);
    layout->blocks = blocks * (slide->weight_gradient ? args->piece_count : turns);
    if (slide->weight_gradient) {
        int64_t room = aw_max((int64_t)device->processors * window->resident / layout->blocks, 1);
        layout->splits = aw_ceil_div(turns, aw_ceil_div(turns, room));
    }
    layout->shared_bytes = shared_bytes_of(layout, device);
    return layout->blocks <= UINT32_MAX / AW_TEAM_THREADS &&
           layout->shared_bytes <= device->shared_bytes;
}
