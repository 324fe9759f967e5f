#include "models/layout.h"

#include "base/arithmetic.h"

enum { TENANTS_OF_A_LAYER = 5 };

static int64_t workspace_of(const aw_shared_plan *plan, bool packs) {
    return plan ? (int64_t)(plan->choice.workspace - (packs ? plan->choice.packed : 0)) : 0;
}

/* The buffer in which a layer finds an input. */
static aw_tenant *input_of(aw_pass_layout *layout, const aw_stretch *stretch, int input) {
    aw_layer_buffers *buffers = &layout->of[input];
    if (input >= stretch->first)
        return &buffers->result;
    return stretch->bands > 1 ? &buffers->crop : aw_whole_result(buffers);
}

static void describe_layer(aw_pass_layout *layout, const aw_schedule *schedule,
                           const aw_layer_step *step, int i, bool packs) {
    const aw_network *net = schedule->net;
    const aw_stretch *stretch = step->stretch;
    aw_layer_buffers *own = &layout->of[i];
    int until = (int)aw_max(net->layers[i].last_reader, i);
    int64_t pitch = aw_schedule_row_bytes(schedule, i);
    *own = (aw_layer_buffers){.result = {step->tensor.shape[2] * pitch, i, until}};
    own->statistics =
        (aw_tenant){stretch->bands * net->layers[i].measured_groups * 3 * (int64_t)sizeof(float), 0,
                    net->count};
    own->workspace = (aw_tenant){workspace_of(step->plan, packs), i, i};
    for (int k = 0; k < AW_COUNT(step->measures); k++)
        own->workspace.bytes = aw_max(own->workspace.bytes, workspace_of(step->measures[k], false));
    if (stretch->bands > 1 && i == stretch->first) {
        aw_layer_buffers *source = own - 1;
        source->crop = (aw_tenant){stretch->rows * aw_schedule_row_bytes(schedule, i - 1), i,
                                   net->layers[i - 1].last_reader};
        aw_whole_result(source)->until = stretch->last;
    }
    if (stretch->bands > 1 && i == stretch->last) {
        own->whole = (aw_tenant){schedule->height[i] * pitch, stretch->first, until};
        own->result.until = i;
    }
    if (aw_layer_overwrites(net, i)) {
        input_of(layout, stretch, aw_layer_input(net, i, 0))->until = until;
        own->result.bytes = 0;
    }
}

void aw_pass_lay_out(aw_pass_layout *layout, const aw_schedule *schedule,
                     const aw_layer_steps *steps, bool packs) {
    const aw_network *net = schedule->net;
    aw_tenant *tenants[TENANTS_OF_A_LAYER * AW_MOST_LAYERS];
    int count = 0;
    for (int i = 0; i < net->count; i++)
        describe_layer(layout, schedule, &steps->of[i], i, packs);
    for (aw_layer_buffers *own = layout->of; own < layout->of + net->count; own++) {
        aw_tenant *all[TENANTS_OF_A_LAYER] = {&own->result, &own->whole, &own->crop,
                                              &own->statistics, &own->workspace};
        for (int k = 0; k < AW_COUNT(all); k++)
            if (all[k]->bytes)
                tenants[count++] = all[k];
    }
    layout->bytes = aw_tenants_place(tenants, count);
    for (int i = 1; i < net->count; i++) {
        const aw_stretch *stretch = steps->of[i].stretch;
        aw_layer_buffers *own = &layout->of[i];
        for (int k = 0; k < AW_LAYER_INPUTS && net->layers[i].inputs[k]; k++)
            own->inputs[k] = input_of(layout, stretch, aw_layer_input(net, i, k))->offset;
        if (aw_layer_overwrites(net, i))
            own->result.offset = own->inputs[0];
    }
}
