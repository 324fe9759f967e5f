/* grouped_rows: depthwise and small-group convolution of rows that stream through shared memory. */
#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/rows/layout.h"
#include "tile/family.h"

enum { KERNEL, BANDS };
enum { UNIT = 16, MOST_BANDS = 1 << 12 };

/* Mixing, weights, side. A configuration names a row, so add new ones at the end. */
static const aw_rows_kernel rows_kernels[] = {
    {false, false, 3}, {false, false, 5}, {false, false, 7}, {true, false, 3},
    {false, true, 3},  {false, true, 5},  {false, true, 7},  {true, true, 3},
};

static bool has_chunks(const aw_slide *slide, const aw_conv_view *view) {
    return aw_vector_length(view, true, slide->groups * slide->in_channels) * 2 == AW_VECTOR_BYTES;
}

static aw_status rows_slide_of(const aw_problem *problem, const aw_device_info *device,
                               aw_slide *slide) {
    if (!aw_has_async_copy(device))
        return AW_REFUSE("it needs mma.sync and asynchronous copies, from sm_80");
    AW_TRY(aw_slide_of(problem, slide));
    if (slide->in_channels != slide->out_channels || UNIT % slide->in_channels)
        return AW_REFUSE("it needs groups of 1, 2, 4, 8 or 16 channels, in and out");
    if (slide->conv->dtype == AW_F32 || !has_chunks(slide, &slide->input) ||
        !has_chunks(slide, &slide->output) ||
        (aw_conv_has(&slide->residual) && !has_chunks(slide, &slide->residual)))
        return AW_REFUSE("it needs a 16-bit type and channels last, in aligned eights");
    for (int i = 1; i < 3; i++)
        if (slide->axis[i].down > 1 || slide->axis[i].up > 1 || slide->axis[i].dilation > 1)
            return AW_REFUSE("it takes no stride or dilation");
    return aw_slide_is_trivial(&slide->axis[0]) ? AW_OK : AW_REFUSE("it takes no volumes");
}

/* The smallest side that holds the filter. */
static bool suits(const aw_rows_kernel *kernel, const aw_slide *slide) {
    int side = (int)aw_max(aw_max(slide->axis[1].filter, slide->axis[2].filter) | 1, 3);
    return kernel->mixing != aw_slide_is_depthwise(slide) &&
           kernel->weights == slide->weight_gradient && kernel->side == side;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    aw_slide slide;
    AW_TRY(rows_slide_of(problem, device, &slide));
    for (int i = 0; i < AW_COUNT(rows_kernels); i++) {
        if (!suits(&rows_kernels[i], &slide))
            continue;
        int64_t height = slide.axis[1].out;
        for (int64_t bands = 1; bands <= aw_min(height, MOST_BANDS);
             bands += aw_ceil_div(bands, 4)) {
            aw_rows_layout layout;
            if (aw_rows_lay_out(&slide, &rows_kernels[i], bands, &layout))
                aw_offers_keep_best(offers, (aw_offer){{{i, (int32_t)bands}},
                                                       aw_rows_microseconds(&layout, device)});
        }
    }
    return offers->count ? AW_OK
                         : AW_REFUSE("it takes depthwise filters to 7x7, and others to 3x3");
}

static aw_kernel_spec kernel_of(const aw_rows_kernel *kernel, const aw_device_info *device,
                                aw_dtype dtype) {
#define NAMED(name)                                                                                \
    { "ops/conv/grouped/rows/" name ".cu", "rows_" name }
    static const aw_kernel_spec named[2][2] = {{NAMED("slide_band"), NAMED("weights_band")},
                                               {NAMED("slide_mix"), NAMED("weights_mix")}};
    aw_kernel_spec spec = named[kernel->mixing][kernel->weights];
    aw_kernel_define(&spec, "ELEMENT", dtype);
    aw_kernel_define(&spec, "SIDE", kernel->side);
    aw_kernel_define(&spec, "STAGES", aw_rows_stages(kernel, device));
    return spec;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_rows_kernel *kernel = &rows_kernels[config->value[KERNEL]];
    aw_slide slide;
    aw_rows_layout layout;
    AW_TRY(rows_slide_of(problem, device, &slide));
    if (!aw_rows_lay_out(&slide, kernel, config->value[BANDS], &layout))
        return AW_REFUSE("the configuration does not suit the problem");
    aw_step step = {.kernel = kernel_of(kernel, device, slide.conv->dtype),
                    .shape = {.grid = {(uint32_t)layout.blocks, 1, 1},
                              .threads = AW_ROWS_THREADS,
                              .shared_bytes = (uint32_t)aw_rows_shared_bytes(kernel, device),
                              .early_start = true},
                    .arguments = &layout.args,
                    .argument_bytes = sizeof layout.args};
    return aw_slide_add_steps(program, &slide, device, &step, &layout.args.slide, layout.splits);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    for (aw_dtype dtype = AW_F16; dtype <= AW_BF16 && aw_has_async_copy(device); dtype++) {
        aw_kernel_spec spec = aw_partials_kernel(dtype);
        AW_TRY(visit(context, &spec));
        for (int i = 0; i < AW_COUNT(rows_kernels); i++) {
            spec = kernel_of(&rows_kernels[i], device, dtype);
            AW_TRY(visit(context, &spec));
        }
    }
    return AW_OK;
}

const aw_solver aw_conv_grouped_rows_solver = {.name = "grouped_rows",
                                               .revision = 1,
                                               .gpu = true,
                                               .parameters = {"kernel", "bands"},
                                               .offer = offer,
                                               .build = build,
                                               .kernels = kernels};
