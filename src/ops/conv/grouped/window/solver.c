/* grouped_window: depthwise and small-group convolution by a window in registers. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/window/layout.h"
#include "tile/family.h"

enum { WINDOW, TEAMS, BANDS, FORESIGHT };
enum { FAR_SIGHT = 2, LONGEST_STEP_BYTES = 1 << 30 };

#define FMA AW_WINDOW_FMA
#define MIX AW_WINDOW_MIX
#define BAND AW_WINDOW_BAND
#define WHOLE AW_WINDOW_WHOLE
#define PIECES AW_WINDOW_PIECES
#define WEIGHTS AW_WINDOW_WEIGHTS

/* Product, job, height, width, down, up, words, columns, resident. A configuration names a
 * row, so add new ones at the end. */
static const aw_window windows[] = {
    {FMA, WHOLE, 3, 3, 1, 1, 1, 8, 3},   {FMA, WHOLE, 3, 3, 2, 1, 1, 4, 4},
    {FMA, WHOLE, 3, 3, 1, 2, 1, 8, 4},   {FMA, WHOLE, 5, 5, 1, 1, 1, 4, 3},
    {FMA, WHOLE, 5, 5, 2, 1, 1, 4, 2},   {FMA, WHOLE, 5, 5, 1, 2, 1, 4, 3},
    {FMA, WHOLE, 7, 7, 1, 1, 1, 4, 2},   {FMA, WHOLE, 1, 4, 1, 1, 1, 8, 4},
    {FMA, PIECES, 3, 3, 1, 1, 1, 8, 3},  {FMA, PIECES, 5, 5, 1, 1, 1, 8, 2},
    {FMA, PIECES, 1, 8, 1, 1, 1, 8, 4},  {FMA, WEIGHTS, 3, 3, 1, 1, 1, 7, 4},
    {FMA, WEIGHTS, 3, 3, 2, 1, 1, 4, 4}, {FMA, WEIGHTS, 5, 5, 1, 1, 1, 4, 3},
    {FMA, WEIGHTS, 5, 5, 2, 1, 1, 4, 2}, {FMA, WEIGHTS, 7, 7, 1, 1, 1, 4, 2},
    {FMA, WEIGHTS, 1, 8, 1, 1, 1, 8, 4}, {MIX, WHOLE, 3, 3, 1, 1, 2, 4, 3},
    {MIX, WHOLE, 3, 3, 2, 1, 2, 2, 3},   {MIX, WHOLE, 3, 3, 1, 2, 2, 4, 3},
    {MIX, WEIGHTS, 3, 3, 1, 1, 1, 8, 3}, {MIX, WEIGHTS, 3, 3, 2, 1, 1, 4, 3},
    {BAND, WHOLE, 7, 7, 1, 1, 2, 4, 2},  {BAND, WEIGHTS, 7, 7, 1, 1, 2, 4, 2},
    {MIX, WHOLE, 3, 3, 1, 1, 2, 8, 2},
};

static int64_t channels_of(const aw_slide *slide) {
    return slide->groups * slide->in_channels;
}

/* The most neighbouring channels that a thread can take at once from every tensor. */
static int64_t vector_of(const aw_slide *slide) {
    int64_t vector = aw_min(aw_vector_length(&slide->input, true, channels_of(slide)),
                            aw_vector_length(&slide->output, true, channels_of(slide)));
    if (!aw_conv_has(&slide->residual))
        return vector;
    return aw_min(vector, aw_vector_length(&slide->residual, true, channels_of(slide)));
}

/* A walk needs rows, so a sequence's samples stand in for them. */
static void take_samples_as_rows(aw_slide *slide) {
    aw_conv_view *views[] = {&slide->input, &slide->output, &slide->residual};
    slide->axis[1] = (aw_slide_axis){(int)slide->batch, (int)slide->batch, 1, 1, 1, 1, 0};
    slide->batch = 1;
    for (int i = 0; i < AW_COUNT(views); i++)
        views[i]->space[1] = views[i]->outer;
}

static aw_status window_slide_of(const aw_problem *problem, aw_slide *slide) {
    AW_TRY(aw_slide_of(problem, slide));
    if (slide->in_channels != slide->out_channels || AW_WINDOW_UNIT % slide->in_channels)
        return AW_REFUSE("it needs groups of 1, 2, 4, 8 or 16 channels, in and out");
    if (slide->conv->dtype != AW_F32 && vector_of(slide) < 2)
        return AW_REFUSE("16-bit types need channels last, in aligned pairs");
    if (aw_slide_is_trivial(&slide->axis[1]))
        take_samples_as_rows(slide);
    for (int i = 1; i < 3; i++) {
        int64_t step = aw_max(aw_abs(slide->input.space[i]), aw_abs(slide->output.space[i]));
        step = aw_max(step, aw_abs(slide->residual.space[i]));
        if (step > LONGEST_STEP_BYTES / (int64_t)sizeof(float) / slide->axis[i].dilation)
            return AW_REFUSE("rows or columns are too far apart");
    }
    return AW_OK;
}

static bool is_compiled(const aw_window *window, const aw_device_info *device, aw_dtype dtype) {
    return window->product == FMA ||
           aw_matrix_unit_of(device, dtype, false).family == AW_FAMILY_MMA;
}

static bool suits_channels(const aw_window *window, const aw_slide *slide) {
    return (window->product == MIX || aw_slide_is_depthwise(slide)) &&
           vector_of(slide) >= aw_window_lanes(window, slide->conv->dtype);
}

static bool suits_filter(const aw_window *window, const aw_slide *slide) {
    const aw_slide_axis *axis = slide->axis;
    if ((window->job == WEIGHTS) != slide->weight_gradient || axis[0].up > 1)
        return false;
    for (int i = 1; i < 3; i++)
        if (axis[i].down != window->down || axis[i].up != window->up ||
            (axis[i].up > 1 && axis[i].dilation > 1))
            return false;
    if (window->job == PIECES)
        return window->height == 1 || (axis[2].filter <= window->width &&
                                       (axis[0].filter > 1 || axis[1].filter > window->height));
    return window->job == WEIGHTS || (axis[0].filter == 1 && axis[1].filter <= window->height &&
                                      axis[2].filter <= window->width);
}

static aw_window_choice choice_of(const aw_config *config) {
    const int32_t *value = config->value;
    return (aw_window_choice){&windows[value[WINDOW]], value[TEAMS], value[BANDS],
                              value[FORESIGHT]};
}

static void offer_teams(const aw_slide *slide, const aw_device_info *device, int index,
                        int64_t teams, aw_offers *offers) {
    int64_t most = aw_max(aw_window_run(&slide->axis[1]) / windows[index].up, 1);
    /* Bands leave too few waves to hide memory without prefetches, and pieces have none. */
    int nearest = windows[index].product == BAND ? FAR_SIGHT : 0;
    int farthest = windows[index].job == PIECES ? 0 : FAR_SIGHT;
    for (int64_t bands = 1; bands <= most; bands += aw_ceil_div(bands, 2)) {
        for (int foresight = nearest; foresight <= farthest; foresight += FAR_SIGHT) {
            aw_config config = {{index, (int32_t)teams, (int32_t)bands, foresight}};
            aw_window_layout layout;
            if (aw_window_lay_out(slide, device, choice_of(&config), &layout))
                aw_offers_keep_best(offers,
                                    (aw_offer){config, aw_window_microseconds(&layout, device)});
        }
    }
}

/* Channels last, a block's teams read whole sectors of memory, or else all the channels. */
static void offer_window(const aw_slide *slide, const aw_device_info *device, int index,
                         aw_offers *offers) {
    static const int channels_last[] = {8, 16, 24, 32}, channels_first[] = {1, 4, 16, 64};
    int64_t lanes = aw_window_lanes(&windows[index], slide->conv->dtype);
    if (windows[index].product != FMA) {
        offer_teams(slide, device, index, AW_WINDOW_UNIT / lanes, offers);
        return;
    }
    const int *counts = slide->input.channel == 1 ? channels_last : channels_first;
    int64_t most = channels_of(slide) / lanes;
    for (int i = 0; i < AW_COUNT(channels_last) && (i == 0 || counts[i - 1] < most); i++)
        offer_teams(slide, device, index, aw_min(counts[i], most), offers);
}

static bool serves(const aw_window *window, const aw_slide *slide, const aw_device_info *device) {
    return suits_filter(window, slide) && suits_channels(window, slide) &&
           is_compiled(window, device, slide->conv->dtype);
}

/* Where a window of multiply-adds holds the whole filter, no larger one can be faster. */
static const aw_window *snuggest(const aw_slide *slide, const aw_device_info *device) {
    const aw_window *best = NULL;
    for (const aw_window *w = windows; w < windows + AW_COUNT(windows); w++)
        if (w->product == FMA && w->job != PIECES && slide->axis[1].filter <= w->height &&
            slide->axis[2].filter <= w->width && serves(w, slide, device) &&
            (!best || w->height * w->width < best->height * best->width))
            best = w;
    return best;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    aw_slide slide;
    AW_TRY(window_slide_of(problem, &slide));
    const aw_window *snug = snuggest(&slide, device);
    for (int i = 0; i < AW_COUNT(windows); i++)
        if ((!snug || snug == &windows[i] || windows[i].product != FMA) &&
            serves(&windows[i], &slide, device))
            offer_window(&slide, device, i, offers);
    return offers->count ? AW_OK
                         : AW_REFUSE("no compiled window suits these groups, filter and stride");
}

static aw_kernel_spec kernel_of(const aw_window *window, aw_dtype dtype) {
#define NAMED(name)                                                                                \
    { "ops/conv/grouped/window/" name ".cu", "window_" name }
    static const aw_kernel_spec named[][2] = {
        [FMA] = {NAMED("slide_fma"), NAMED("weights_fma")},
        [MIX] = {NAMED("slide_mix"), NAMED("weights_mix")},
        [BAND] = {NAMED("slide_band"), NAMED("weights_band")},
    };
    aw_kernel_spec kernel = named[window->product][window->job == WEIGHTS];
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "HEIGHT", window->height);
    aw_kernel_define(&kernel, "WIDTH", window->width);
    aw_kernel_define(&kernel, "DOWN", window->down);
    aw_kernel_define(&kernel, "UP", window->up);
    aw_kernel_define(&kernel, "WORDS", window->words);
    aw_kernel_define(&kernel, "COLUMNS", window->columns);
    aw_kernel_define(&kernel, "PIECES", window->job == PIECES);
    aw_kernel_define(&kernel, "RESIDENT", window->resident);
    return kernel;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    aw_slide slide;
    aw_window_layout layout;
    AW_TRY(window_slide_of(problem, &slide));
    if (!aw_window_lay_out(&slide, device, choice_of(config), &layout))
        return AW_REFUSE("the configuration does not suit the problem");
    aw_step step = {.kernel = kernel_of(layout.window, slide.conv->dtype),
                    .shape = {.grid = {(uint32_t)layout.blocks, (uint32_t)layout.splits, 1},
                              .threads = AW_TEAM_THREADS,
                              .shared_bytes = (uint32_t)layout.shared_bytes,
                              .early_start = true},
                    .arguments = &layout.args,
                    .argument_bytes = sizeof layout.args};
    return aw_slide_add_steps(program, &slide, device, &step, &layout.args.slide, layout.splits);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    for (aw_dtype dtype = AW_F32; dtype <= AW_BF16; dtype++) {
        aw_kernel_spec kernel = aw_partials_kernel(dtype);
        AW_TRY(visit(context, &kernel));
        for (int i = 0; i < AW_COUNT(windows); i++) {
            kernel = kernel_of(&windows[i], dtype);
            if (is_compiled(&windows[i], device, dtype))
                AW_TRY(visit(context, &kernel));
        }
    }
    return AW_OK;
}

const aw_solver aw_conv_grouped_window_solver = {
    .name = "grouped_window",
    .revision = 1,
    .gpu = true,
    .parameters = {"window", "teams", "bands", "foresight"},
    .offer = offer,
    .build = build,
    .kernels = kernels};
