/* The solver cpu_winograd_gradient: Winograd's method, transposed, for the weight gradient.
 *
 * At each point, the transformed inputs times the transformed gradients are summed over the tiles.
 * Those sums are collected into the taps once, at the end.
 */
#include "ops/conv/cpu/reduction.h"
#include "ops/conv/cpu/transform.h"

enum { POINTS_HEIGHT, POINTS_WIDTH, ROWS, COLUMNS, INPUTS, CHANNELS, SPLITS };
enum { MOST_CHANNELS = 256, FEWEST_CHANNELS = 32 };

typedef struct gradient {
    aw_reduction reduction;
    aw_points points;
    bool input_in_place, output_in_place;
} gradient;

/* [point][piece][input][channel], in the order of the filter's sums. */
static aw_dims total_counts(const aw_tiles *tiles, const aw_dims *filter) {
    return (aw_dims){{filter->at[AW_FILTER_INPUT], 1, tiles->points, aw_dims_space(&tiles->pieces),
                      1, filter->at[AW_CHANNEL]}};
}

static aw_block transform_output(const gradient *plan, const aw_tiles *tiles, const aw_region *box,
                                 char **memory) {
    const aw_cpu_job *job = &plan->reduction.job;
    aw_dims count = aw_tiles_counts(tiles, 1, box->count.at[AW_CHANNEL]);
    aw_block values = aw_block_take(memory, AW_F32, &count, AW_BY_CHANNEL);
    aw_block output = aw_block_part(job->output, box), staged = output;
    if (!plan->output_in_place) {
        char *rest = *memory;
        staged = aw_block_take_clean(&rest, AW_F32, &box->count, AW_BY_CHANNEL);
        aw_block_copy(job->simd, &staged, &output);
    }
    aw_tiles_evaluate(job->simd, tiles, &staged, &values);
    return values;
}

static void add_box(const gradient *plan, const aw_tiles *tiles, const aw_region *filter,
                    const aw_region *box, const aw_block *totals, aw_product product,
                    char *memory) {
    const aw_cpu_job *job = &plan->reduction.job;
    int64_t inputs = filter->count.at[AW_FILTER_INPUT], pieces = aw_dims_space(&tiles->pieces);
    aw_block input = aw_cpu_input_for(job, box, filter->begin.at[AW_FILTER_INPUT], inputs);
    aw_dims count = aw_tiles_counts(tiles, pieces, inputs);
    aw_block spread = aw_block_take(&memory, AW_F32, &count, AW_BY_CHANNEL);
    aw_tiles_spread(job, tiles, &input, plan->input_in_place, &spread, memory);
    aw_block values = transform_output(plan, tiles, box, &memory);

    aw_dims each_tile = {{1, 1, 1, aw_dims_pixels(&tiles->count)}};
    aw_dims each_input = {{1, 1, pieces, inputs}};
    aw_dims in_spread = {{0, 0, spread.stride.at[AW_GROUP], sizeof(float)}};
    aw_dims in_totals = {{0, 0, totals->stride.at[AW_WIDTH], totals->stride.at[AW_FILTER_INPUT]}};
    aw_offsets *rows = aw_offsets_take(&memory, pieces * inputs), *terms = (aw_offsets *)memory;
    product.row = rows;
    product.term = terms;
    product.rows = aw_list_pixels(rows, &each_input, &in_spread, &in_totals);
    product.terms = aw_list_pixels(terms, &each_tile, &spread.stride, &values.stride);
    product.columns = filter->count.at[AW_CHANNEL];
    product.ahead_bytes = values.stride.at[AW_SAMPLE];
    for (int point = 0; point < tiles->points; point++) {
        product.a = spread.data + point * spread.stride.at[AW_SAMPLE];
        product.b = values.data + point * values.stride.at[AW_SAMPLE];
        product.c = totals->data + point * totals->stride.at[AW_HEIGHT];
        product.ahead = product.b + product.ahead_bytes;
        job->simd->multiply[AW_PRODUCT_F32](&product);
    }
}

/* Totals and sums have the same rows, gaps and all, so a tap's rows are collected as one. */
static void collect(const aw_simd *simd, const aw_tiles *tiles, const aw_block *totals,
                    const aw_block *sums) {
    aw_block taps = aw_patch_weights(&tiles->patch, *sums);
    const char *from = totals->data;
    aw_dims piece = {0};
    do {
        aw_block to = aw_tiles_piece(tiles, taps, &piece);
        aw_piece_collect(simd, tiles, from, totals->stride.at[AW_HEIGHT], &to,
                         totals->stride.at[AW_WIDTH]);
        from += totals->stride.at[AW_WIDTH];
    } while (aw_dims_next(&piece, &tiles->pieces));
}

static void sum_boxes(const aw_reduction *reduction, const aw_region *filter, int64_t first,
                      int64_t end, const aw_block *sums, char *scratch) {
    const gradient *plan = (const gradient *)reduction;
    const aw_cpu_job *job = &reduction->job;
    aw_dims phases = aw_tiles_phases(job), phase = {0};
    do {
        aw_tiles tiles = aw_tiles_of(job, plan->points, &(aw_region){.count = aw_any_cut}, &phase);
        aw_dims count = total_counts(&tiles, &filter->count);
        char *memory = scratch;
        aw_block totals = aw_block_take_clean(&memory, AW_F32, &count, AW_FILTER_BY_CHANNEL);
        for (int64_t i = first; i < end; i++) {
            aw_region box = aw_reduction_box(reduction, filter, i);
            tiles = aw_tiles_of(job, plan->points, &box, &phase);
            double products = (double)(aw_dims_volume(&count) * aw_dims_pixels(&tiles.count));
            aw_lookahead lookahead = aw_look_past_box(reduction, filter, i, end, products);
            add_box(plan, &tiles, filter, &box, &totals,
                    (aw_product){.accumulate = i > first, .lookahead = &lookahead}, memory);
        }
        collect(job->simd, &tiles, &totals, sums);
    } while (aw_dims_next(&phase, &phases));
}

static void run_task(const void *arguments, int64_t task, void *scratch) {
    aw_reduction_run(arguments, task, scratch, sum_boxes);
}

static gradient method_of(const aw_conv_spec *conv, const aw_device_info *device) {
    gradient plan = {.reduction = aw_reduction_of(conv, device)};
    const aw_cpu_job *job = &plan.reduction.job;
    plan.input_in_place = aw_cpu_vectors_in_place(job, &job->input, AW_CHANNEL);
    plan.output_in_place = aw_cpu_vectors_in_place(job, &job->output, AW_CHANNEL);
    return plan;
}

static void configure(gradient *plan, const aw_config *config) {
    const int32_t *value = config->value;
    aw_reduction *reduction = &plan->reduction;
    plan->points = (aw_points){value[POINTS_HEIGHT], value[POINTS_WIDTH]};
    aw_dims unit = aw_tiles_unit(&reduction->job, plan->points);
    reduction->boxes.piece = aw_box_of(&reduction->boxes.size, &unit, value[ROWS], value[COLUMNS]);
    reduction->filter.piece = aw_dims_with(reduction->filter.size, AW_GROUP, 1);
    reduction->filter.piece.at[AW_FILTER_INPUT] = value[INPUTS];
    reduction->filter.piece.at[AW_CHANNEL] = value[CHANNELS];
    reduction->splits = value[SPLITS];
}

/* Counts the boxes of one kind of phase, and the collecting for each split apart. False if they do
 * not fit the scratch memory. */
static bool count_phase(aw_effort *effort, aw_effort *each_split, const gradient *plan,
                        const aw_phase_kind *kind) {
    const aw_reduction *reduction = &plan->reduction;
    const aw_tiles *tiles = &kind->tiles;
    const aw_dims *piece = &reduction->filter.piece;
    int64_t inputs = piece->at[AW_FILTER_INPUT], channels = piece->at[AW_CHANNEL];
    int64_t pieces = aw_dims_space(&tiles->pieces), terms = aw_dims_pixels(&tiles->count);
    aw_dims totals = total_counts(tiles, piece), spread = aw_tiles_counts(tiles, pieces, inputs);
    aw_dims values = aw_tiles_counts(tiles, 1, channels);
    aw_dims window = aw_dims_with(kind->window, AW_CHANNEL, inputs);
    aw_dims output = aw_dims_with(reduction->boxes.piece, AW_CHANNEL, channels);
    int64_t total_bytes = aw_block_bytes(AW_F32, &totals, AW_FILTER_BY_CHANNEL);
    int64_t tile_bytes = aw_block_bytes(AW_F32, &spread, AW_BY_CHANNEL) +
                         aw_block_bytes(AW_F32, &values, AW_BY_CHANNEL);
    int64_t staged =
        aw_max(plan->input_in_place ? 0 : aw_block_bytes(AW_F32, &window, AW_BY_CHANNEL),
               plan->output_in_place ? 0 : aw_block_bytes(AW_F32, &output, AW_BY_CHANNEL));
    int64_t lists = aw_offsets_bytes(pieces * inputs) + aw_offsets_bytes(terms);
    if (total_bytes + tile_bytes + aw_max(staged, lists) > aw_reduction_room(reduction))
        return false;

    double filters = aw_whole_pieces(&reduction->filter) * (double)kind->phases;
    double boxes = filters * kind->boxes;
    aw_count_spread(effort, boxes, kind, inputs, plan->input_in_place);
    if (plan->output_in_place)
        aw_count_lines(effort, AW_COST_LINE, boxes, &reduction->job.output, &output);
    else
        aw_count_copy(effort, boxes, &reduction->job.output, &output, AW_CHANNEL);
    aw_count_transform(effort, boxes * (double)terms, tiles, tiles->axis[1].outputs,
                       tiles->axis[2].outputs, channels);
    aw_count_product(effort, boxes * tiles->points,
                     &(aw_product_shape){AW_PRODUCT_F32, pieces * inputs, terms, channels});
    double misses = aw_cache_misses(effort->job, (double)(total_bytes + tile_bytes + staged));
    aw_count_bytes(effort, AW_COST_SPILL, boxes * misses * (double)(tile_bytes + staged));
    aw_count_bytes(effort, AW_COST_REREAD, boxes * misses * (double)(tile_bytes + 2 * total_bytes));
    aw_count_transform(each_split, filters * (double)pieces, tiles, tiles->axis[1].taps,
                       tiles->axis[2].taps, inputs * channels);
    return true;
}

static void offer_box(gradient *plan, aw_config config, aw_shortlist *offers) {
    const aw_reduction *reduction = &plan->reduction;
    int64_t all_inputs = reduction->filter.size.at[AW_FILTER_INPUT];
    int64_t all = reduction->filter.size.at[AW_CHANNEL],
            unit = aw_max(aw_cpu_panel(&reduction->job), AW_LINE_FLOATS);
    int64_t inputs = aw_even_piece(all_inputs, MOST_CHANNELS / 2, AW_LINE_FLOATS);
    int64_t channels = aw_even_piece(all, MOST_CHANNELS, unit);
    aw_phases phases = {0};
    while (inputs && channels) {
        config.value[INPUTS] = (int32_t)inputs;
        config.value[CHANNELS] = (int32_t)channels;
        configure(plan, &config);
        if (!phases.count)
            aw_phases_of(&reduction->job, plan->points, &reduction->boxes.piece, &phases);
        aw_effort effort = {&reduction->job, offers->device}, each_split = effort;
        bool fits = true;
        for (int i = 0; i < phases.count && fits; i++)
            fits = count_phase(&effort, &each_split, plan, &phases.kind[i]);
        if (fits)
            aw_offer_splits(offers, reduction, &effort, &each_split, config, SPLITS);
        if (channels > aw_max(inputs, aw_max(unit, FEWEST_CHANNELS)))
            channels = aw_halve_piece(all, channels, unit);
        else
            inputs = inputs > (fits ? FEWEST_CHANNELS : AW_LINE_FLOATS)
                         ? aw_halve_piece(all_inputs, inputs, AW_LINE_FLOATS)
                         : 0;
    }
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    if (conv->pass != AW_CONV_GRAD_WEIGHT || !conv->batch)
        return AW_REFUSE("it computes only weight gradients, of a batch that is not empty");
    AW_TRY(aw_tiles_require(conv));
    gradient plan = method_of(conv, device);
    aw_shortlist all = {device};
    aw_points points[AW_MAX_POINT_CHOICES];
    for (int p = aw_list_points(&plan.reduction.job, points) - 1; p >= 0; p--) {
        aw_box_choice boxes[AW_MAX_BOXES];
        int count = aw_list_tile_boxes(boxes, &plan.reduction.job, points[p]);
        for (int i = 0; i < count; i++)
            offer_box(
                &plan,
                (aw_config){{points[p].height, points[p].width, boxes[i].rows, boxes[i].columns}},
                &all);
    }
    aw_offer_shortlist(offers, &all);
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    gradient plan = method_of(conv, device);
    configure(&plan, config);
    return aw_reduction_build(conv, &plan.reduction, sizeof plan, run_task, program);
}

const aw_solver aw_conv_cpu_winograd_gradient_solver = {
    .name = "cpu_winograd_gradient",
    .revision = 1,
    .parameters = {"points_height", "points_width", "rows", "columns", "inputs", "channels",
                   "splits"},
    .offer = offer,
    .build = build,
};
