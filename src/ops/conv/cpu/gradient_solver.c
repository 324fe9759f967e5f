/* The solver cpu_gradient, which takes every weight and bias gradient. */
#include "ops/conv/cpu/gradient.h"

enum { ROWS, COLUMNS, GROUPS, INPUTS, CHANNELS, LANES, PAIRS, SPLITS };
enum {
    MOST_TAPS = 1024,
    MOST_CHANNELS = 512,

    MOST_WEIGHTS = 160 << 10
};

/* The values of LANES. */
enum { BY_CHANNELS, BY_INPUTS, BY_GROUPS };
static const int lanes_along[] = {AW_CHANNEL, AW_FILTER_INPUT, AW_GROUP};

static void configure(aw_gradient *gradient, const aw_config *config) {
    const int32_t *value = config->value;
    aw_reduction *reduction = &gradient->reduction;
    const aw_cpu_job *job = &reduction->job;
    aw_dims *piece = &reduction->filter.piece, *pixels = &reduction->boxes.size;
    *piece = (aw_dims){{value[INPUTS], 1, 1, 1, value[GROUPS], value[CHANNELS]}};
    for (int dim = AW_WIDTH; dim >= AW_DEPTH; dim--)
        piece->at[dim] =
            aw_even_piece(job->filter.count.at[dim], MOST_TAPS / aw_dims_space(piece), 1);
    reduction->boxes.piece = aw_box_of(pixels, &aw_any_cut, value[ROWS], value[COLUMNS]);
    reduction->splits = value[SPLITS];
    reduction->lanes = lanes_along[value[LANES]];

    bool lanewise = reduction->lanes == AW_GROUP;
    bool pairs = value[PAIRS];
    gradient->kind = lanewise ? AW_PRODUCT_LANEWISE
                     : pairs  ? AW_PRODUCT_PAIRS
                              : aw_cpu_plain_product(job);
    gradient->output_order = lanewise ? AW_BY_GROUP : AW_BY_CHANNEL;
    gradient->input_order =
        reduction->lanes == AW_CHANNEL ? aw_factor_order(job) : gradient->output_order;
    if (pairs && job->simd->pairs == AW_PAIRS_IN_RUNS)
        gradient->output_order = AW_BY_PIXEL;
    gradient->output_in_place = lanewise && aw_dims_pixels(piece) <= AW_FEW_TERMS &&
                                aw_cpu_vectors_in_place(job, &job->output, AW_GROUP);
}

/* What one box stages. */
typedef struct staged {
    aw_dims window, output;
    int64_t bytes;
} staged;

static staged staged_of(const aw_gradient *gradient) {
    const aw_reduction *reduction = &gradient->reduction;
    const aw_dims *piece = &reduction->filter.piece;
    staged box = {.output = aw_gradient_staged(gradient, reduction->boxes.piece)};
    box.output.at[AW_GROUP] = piece->at[AW_GROUP];
    box.output.at[AW_CHANNEL] = piece->at[AW_CHANNEL];
    aw_patch patch = aw_patch_of(&reduction->job, &(aw_region){.count = box.output});
    patch = aw_patch_taps(patch, &(aw_region){.count = *piece});
    aw_dims input = aw_dims_with(box.output, AW_CHANNEL, piece->at[AW_FILTER_INPUT]);
    box.window = aw_window_counts(&input, &patch, AW_SMALLEST);
    box.bytes = aw_block_bytes(reduction->job.work, &box.window, gradient->input_order) +
                aw_block_bytes(reduction->job.work, &box.output, gradient->output_order) +
                aw_offsets_bytes(aw_dims_pixels(&box.output)) +
                aw_offsets_bytes(aw_max(aw_dims_pixels(piece), piece->at[AW_CHANNEL]));
    return box;
}

/* A run of terms is a row of pixels. In a lanewise product, a run of rows is a row of taps. */
static aw_product_shape shape_of(const aw_gradient *gradient, const staged *box) {
    const aw_reduction *reduction = &gradient->reduction;
    const aw_dims *piece = &reduction->filter.piece;
    const aw_conv_axis *width = &reduction->job.axis[2];
    aw_dims terms = box->output;
    if (gradient->kind == AW_PRODUCT_PAIRS)
        terms.at[aw_gradient_halved(&terms)] /= 2;
    int64_t rows =
        reduction->lanes == AW_FILTER_INPUT ? piece->at[AW_CHANNEL] : aw_dims_pixels(piece);
    aw_product_shape shape = {
        gradient->kind,    rows, aw_dims_pixels(&terms), piece->at[reduction->lanes], rows,
        terms.at[AW_WIDTH]};
    if (gradient->kind == AW_PRODUCT_LANEWISE) {
        bool slides = piece->at[AW_FILTER_INPUT] == 1 && width->stride == width->dilation;
        shape.row_run = slides ? piece->at[AW_WIDTH] : 1;
    }
    return shape;
}

static aw_effort effort_of(const aw_gradient *gradient, const staged *box,
                           const aw_device_info *device) {
    const aw_reduction *reduction = &gradient->reduction;
    const aw_cpu_job *job = &reduction->job;
    const aw_dims *piece = &reduction->filter.piece;
    aw_effort effort = {job, device};
    aw_product_shape shape = shape_of(gradient, box);
    double boxes = aw_whole_pieces(&reduction->filter) * aw_whole_pieces(&reduction->boxes);
    int64_t products = aw_dims_volume(piece) / shape.rows / shape.columns;
    if (job->pass == AW_CONV_GRAD_WEIGHT)
        aw_count_window(&effort, boxes, &box->window, gradient->input_order);
    if (gradient->output_in_place)
        aw_count_lines(&effort, AW_COST_LINE, boxes, &job->output, &box->output);
    else
        aw_count_copy(&effort, boxes, &job->output, &box->output,
                      aw_order_lanes(gradient->output_order));
    if (gradient->kind == AW_PRODUCT_PAIRS)
        effort.count[AW_COST_COPY] += boxes * (double)box->bytes / job->simd->vector_bytes;
    effort.count[AW_COST_ENTRY] += boxes * (double)(shape.rows + shape.terms);
    aw_count_product(&effort, boxes * (double)products, &shape);

    /* Each box reads the sums again, and each panel the window. */
    double size = (double)aw_dtype_size(job->work), sums = (double)aw_dims_volume(piece) * size;
    double inputs = (double)aw_dims_volume(&box->window) * size;
    double passes = (double)aw_ceil_div(shape.columns, aw_cpu_panel(job));
    double missed = sums * aw_cache_misses(job, sums + (double)box->bytes) +
                    passes * inputs * aw_cache_misses(job, inputs + sums / passes);
    aw_count_spill(&effort, boxes, &box->window, &box->output);
    aw_count_bytes(&effort, AW_COST_REREAD, boxes * missed);
    return effort;
}

typedef struct search {
    aw_gradient gradient;
    aw_box_choice boxes[AW_MAX_BOXES];
    int box_count;
    aw_shortlist offers;
} search;

static void offer_piece(search *state, aw_config config) {
    aw_reduction *reduction = &state->gradient.reduction;
    for (int i = 0; i < state->box_count; i++) {
        config.value[ROWS] = state->boxes[i].rows;
        config.value[COLUMNS] = state->boxes[i].columns;
        configure(&state->gradient, &config);
        staged box = staged_of(&state->gradient);
        int margin = config.value[PAIRS] ? 2 : 1; /* a smaller box may be padded more */
        if (margin * box.bytes > aw_reduction_room(reduction))
            continue;
        aw_effort effort = effort_of(&state->gradient, &box, state->offers.device);
        aw_offer_splits(&state->offers, reduction, &effort, &(aw_effort){0}, config, SPLITS);
    }
}

/* The groups first, and then the longer side. */
static int side_to_halve(const aw_dims *piece, const aw_dims *unit) {
    const int64_t *size = piece->at, *least = unit->at;
    if (size[AW_GROUP] > least[AW_GROUP])
        return AW_GROUP;
    bool longer =
        size[AW_FILTER_INPUT] >= size[AW_CHANNEL] || size[AW_CHANNEL] <= least[AW_CHANNEL];
    return longer && size[AW_FILTER_INPUT] > least[AW_FILTER_INPUT] ? AW_FILTER_INPUT : AW_CHANNEL;
}

/* Halves the piece of the filter, again and again. */
static void offer_lanes(search *state, int32_t choice, bool pairs) {
    const aw_cpu_job *job = &state->gradient.reduction.job;
    const int64_t *size = job->filter.count.at;
    aw_dims unit = {
        {[AW_FILTER_INPUT] = AW_LINE_FLOATS, [AW_GROUP] = 1, [AW_CHANNEL] = AW_LINE_FLOATS}};
    unit.at[lanes_along[choice]] = choice == BY_GROUPS ? AW_LINE_FLOATS : aw_cpu_panel(job);
    aw_dims piece = aw_any_cut;
    int64_t *at = piece.at, taps = aw_min(aw_dims_space(&job->filter.count), MOST_TAPS);
    int64_t groups = aw_cpu_grouped_channels(job) / aw_max(size[AW_FILTER_INPUT], size[AW_CHANNEL]);
    at[AW_GROUP] = aw_even_piece(size[AW_GROUP], groups, unit.at[AW_GROUP]);
    at[AW_FILTER_INPUT] =
        aw_even_piece(size[AW_FILTER_INPUT], MOST_CHANNELS, unit.at[AW_FILTER_INPUT]);
    at[AW_CHANNEL] = aw_even_piece(size[AW_CHANNEL], MOST_CHANNELS, unit.at[AW_CHANNEL]);
    for (;;) {
        if (aw_dims_volume(&piece) * taps <= MOST_WEIGHTS)
            offer_piece(state, (aw_config){{[GROUPS] = (int32_t)at[AW_GROUP],
                                            (int32_t)at[AW_FILTER_INPUT],
                                            (int32_t)at[AW_CHANNEL],
                                            choice,
                                            pairs}});
        int dim = side_to_halve(&piece, &unit);
        if (at[dim] > unit.at[dim])
            at[dim] = aw_halve_piece(size[dim], at[dim], unit.at[dim]);
        else if (!state->offers.lean.count && at[AW_FILTER_INPUT] > 1) /* a huge filter */
            at[AW_FILTER_INPUT] /= 2;
        else
            return;
    }
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    if (aw_cpu_gathers(conv))
        return AW_REFUSE("it computes only weight and bias gradients");
    search state = {.gradient = {aw_reduction_of(conv, device)}, .offers = {device}};
    const aw_cpu_job *job = &state.gradient.reduction.job;
    state.box_count = aw_list_boxes(state.boxes, &job->output.count, &aw_any_cut, 64, 2048);
    bool pairs = conv->pass == AW_CONV_GRAD_WEIGHT && aw_cpu_has_pairs(job);
    offer_lanes(&state, BY_CHANNELS, false);
    if (conv->in_channels >= aw_cpu_lanes(job))
        offer_lanes(&state, BY_INPUTS, false);
    if (aw_cpu_require_small_groups(conv) == AW_OK)
        offer_lanes(&state, BY_GROUPS, false);
    if (pairs)
        offer_lanes(&state, BY_INPUTS, true);
    if (pairs && job->simd->pairs != AW_PAIRS_IN_RUNS)
        offer_lanes(&state, BY_CHANNELS, true);
    aw_offer_shortlist(offers, &state.offers);
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    aw_gradient gradient = {aw_reduction_of(conv, device)};
    configure(&gradient, config);
    return aw_reduction_build(conv, &gradient.reduction, sizeof gradient, aw_gradient_task,
                              program);
}

const aw_solver aw_conv_cpu_gradient_solver = {
    .name = "cpu_gradient",
    .revision = 1,
    .parameters = {"rows", "columns", "groups", "inputs", "channels", "lanes", "pairs", "splits"},
    .offer = offer,
    .build = build,
};
