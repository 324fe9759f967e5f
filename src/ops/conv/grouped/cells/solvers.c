/* The two solvers over cells.cuh: depthwise_banded and grouped_diagonal. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/cells/cells.h"
#include "tile/family.h"

enum { KERNEL, UNITS, ABREAST, STRIPS, CELLS, SPLITS };
enum { WIDEST_GROUP = 64, MOST_SPLITS = 65535 };

/* Banded, strips, cells, slots, resident. A configuration names a row, so add new ones at the end.
 */
static const aw_cells_kernel cells_kernels[] = {
    {false, 1, 8, 0, 4}, {false, 1, 4, 0, 5}, {false, 0, 0, 9, 4}, {false, 0, 0, 4, 4},
    {true, 1, 4, 0, 6},  {true, 2, 2, 0, 6},  {true, 4, 1, 0, 6},  {true, 2, 4, 0, 4},
    {true, 0, 0, 3, 5},  {true, 0, 0, 7, 4},  {true, 0, 0, 10, 3},
};

static bool is_compiled(const aw_device_info *device, bool banded, aw_dtype dtype) {
    aw_family family = aw_matrix_unit_of(device, dtype, false).family;
    return !banded || (dtype != AW_F32 && family != AW_FAMILY_FMA && family != AW_FAMILY_DOT);
}

/* Gives the filter's axes from `inner` outwards one stride, that of `inner`. */
static aw_status join_taps(aw_slide *slide, int inner) {
    long long *tap = slide->filter.tap, stride = 0, count = 1;
    for (int i = inner; i >= 0; i--) {
        if (count == 1)
            stride = tap[i];
        if (slide->axis[i].filter > 1 && tap[i] != stride * count)
            return AW_REFUSE("the filter's taps are not evenly spaced");
        count *= slide->axis[i].filter;
    }
    tap[inner] = stride;
    return AW_OK;
}

static aw_status cells_slide_of(const aw_problem *problem, const aw_device_info *device,
                                bool banded, aw_slide *slide) {
    AW_TRY(aw_slide_of(problem, slide));
    if (banded && !aw_slide_is_depthwise(slide))
        return AW_REFUSE("it needs one input and one output channel in each group");
    if (!is_compiled(device, banded, slide->conv->dtype))
        return AW_REFUSE("it needs a 16-bit type and a matrix unit for it");
    if (aw_max(slide->in_channels, slide->out_channels) > WIDEST_GROUP)
        return AW_REFUSE("a group has more than %d channels", WIDEST_GROUP);
    for (int i = 0; i < 3; i++)
        if (slide->axis[i].up > 2)
            return AW_REFUSE("a data gradient needs stride 1 or 2, got %d", slide->axis[i].up);
    return slide->weight_gradient ? AW_OK : join_taps(slide, banded ? 1 : 2);
}

/* Offers the splits that fill the device once, and where a block has little to set up, more often.
 */
static void offer_choice(const aw_slide *slide, const aw_device_info *device,
                         aw_cells_choice choice, aw_offers *offers) {
    aw_cells cut;
    if (!aw_cells_cut(slide, device, choice, &cut))
        return;
    int64_t room = device->processors * aw_cells_resident(&cut, device), previous = 0;
    for (int64_t rounds = 1; rounds <= (slide->weight_gradient ? 2 : 8); rounds *= 2) {
        int64_t most = aw_min(aw_max(rounds * room / cut.blocks, 1), MOST_SPLITS);
        int64_t splits = aw_ceil_div(cut.args.tiles, aw_ceil_div(cut.args.tiles, most));
        aw_config config = {{(int32_t)(choice.kernel - cells_kernels), choice.units, choice.abreast,
                             choice.strips, choice.cells, (int32_t)splits}};
        if (splits != previous)
            aw_offers_keep_best(offers,
                                (aw_offer){config, aw_cells_microseconds(&cut, device, splits)});
        previous = splits;
    }
}

/* A weight gradient's tile may have any size. These hold 32, 16 or 8 strips, in even columns. */
static void offer_tiles(const aw_slide *slide, const aw_device_info *device, aw_cells_choice choice,
                        aw_offers *offers) {
    int64_t across = aw_ceil_div(slide->axis[2].out, choice.kernel->banded ? AW_CELL : 1);
    for (int64_t size = 32 / choice.units; size >= 8 / choice.units; size /= 2) {
        int64_t widest = choice.kernel->banded ? aw_min(size, 8) : size;
        int64_t cells = aw_ceil_div(across, aw_ceil_div(across, widest));
        choice.cells = (int)(choice.kernel->banded ? cells : aw_round_up(cells, 2));
        choice.strips = (int)(size / choice.cells);
        offer_choice(slide, device, choice, offers);
    }
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, bool banded,
                       aw_offers *offers) {
    aw_slide slide;
    AW_TRY(cells_slide_of(problem, device, banded, &slide));
    for (int i = 0; i < AW_COUNT(cells_kernels); i++) {
        const aw_cells_kernel *kernel = &cells_kernels[i];
        if (kernel->banded != banded || (kernel->slots > 0) != slide.weight_gradient)
            continue;
        for (int units = 1; units <= AW_CELLS_WAVES; units *= 2)
            for (int abreast = 1; units * abreast <= AW_CELLS_WAVES; abreast *= 2) {
                aw_cells_choice choice = {kernel, units, abreast,
                                          AW_CELLS_WAVES / (units * abreast) * kernel->strips,
                                          abreast * kernel->cells};
                (slide.weight_gradient ? offer_tiles : offer_choice)(&slide, device, choice,
                                                                     offers);
            }
    }
    return offers->count ? AW_OK : AW_REFUSE("the filter or its tile does not fit shared memory");
}

static aw_kernel_spec kernel_of(const aw_cells_kernel *kernel, const aw_device_info *device,
                                aw_dtype dtype) {
    aw_kernel_spec spec = {"ops/conv/grouped/cells/slide.cu", "cells_slide"};
    if (kernel->slots) {
        spec = (aw_kernel_spec){"ops/conv/grouped/cells/weights.cu", "cells_weights"};
        aw_kernel_define(&spec, "SLOTS", kernel->slots);
    } else {
        aw_kernel_define(&spec, "STRIPS", kernel->strips);
        aw_kernel_define(&spec, "CELLS", kernel->cells);
    }
    aw_kernel_define(&spec, "ELEMENT", dtype);
    aw_kernel_define(&spec, "BANDED", kernel->banded);
    aw_kernel_define(&spec, "RESIDENT", aw_cells_register_limit(kernel, device, dtype));
    return spec;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const int32_t *value = config->value;
    aw_cells_choice choice = {&cells_kernels[value[KERNEL]], value[UNITS], value[ABREAST],
                              value[STRIPS], value[CELLS]};
    aw_slide slide;
    aw_cells cut;
    AW_TRY(cells_slide_of(problem, device, choice.kernel->banded, &slide));
    if (!aw_cells_cut(&slide, device, choice, &cut))
        return AW_REFUSE("the configuration does not suit the problem");
    aw_step step = {.kernel = kernel_of(choice.kernel, device, slide.conv->dtype),
                    .shape = {.grid = {(uint32_t)cut.blocks, (uint32_t)value[SPLITS], 1},
                              .threads = (uint32_t)(AW_CELLS_WAVES * device->wave_size),
                              .shared_bytes = (uint32_t)cut.shared_bytes,
                              .early_start = true},
                    .arguments = &cut.args,
                    .argument_bytes = sizeof cut.args};
    return aw_slide_add_steps(program, &cut.slide, device, &step, &cut.args.slide, value[SPLITS]);
}

static aw_status list_kernels(const aw_device_info *device, bool banded, aw_kernel_visitor visit,
                              void *context) {
    for (aw_dtype dtype = AW_F32; dtype <= AW_BF16; dtype++) {
        if (!is_compiled(device, banded, dtype))
            continue;
        aw_kernel_spec spec = aw_partials_kernel(dtype);
        AW_TRY(visit(context, &spec));
        for (int i = 0; i < AW_COUNT(cells_kernels); i++) {
            spec = kernel_of(&cells_kernels[i], device, dtype);
            if (cells_kernels[i].banded == banded)
                AW_TRY(visit(context, &spec));
        }
    }
    return AW_OK;
}

static aw_status offer_banded(const aw_problem *problem, const aw_device_info *device,
                              aw_offers *offers) {
    return offer(problem, device, true, offers);
}

static aw_status offer_diagonal(const aw_problem *problem, const aw_device_info *device,
                                aw_offers *offers) {
    return offer(problem, device, false, offers);
}

static aw_status list_banded(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    return list_kernels(device, true, visit, context);
}

static aw_status list_diagonal(const aw_device_info *device, aw_kernel_visitor visit,
                               void *context) {
    return list_kernels(device, false, visit, context);
}

#define PARAMETERS                                                                                 \
    { "kernel", "units", "abreast", "strips", "cells", "splits" }

const aw_solver aw_conv_depthwise_banded_solver = {.name = "depthwise_banded",
                                                   .revision = 1,
                                                   .gpu = true,
                                                   .parameters = PARAMETERS,
                                                   .offer = offer_banded,
                                                   .build = build,
                                                   .kernels = list_banded};

const aw_solver aw_conv_grouped_diagonal_solver = {.name = "grouped_diagonal",
                                                   .revision = 1,
                                                   .gpu = true,
                                                   .parameters = PARAMETERS,
                                                   .offer = offer_diagonal,
                                                   .build = build,
                                                   .kernels = list_diagonal};
