#include "ops/knn/gpu/scheme.h"

#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "ops/knn/gpu/hopper_args.h"
#include "tile/divide.h"

enum { ENTRY = sizeof(aw_entry), HALF = 2, WORD = 4, TILE = AW_KNN_TILE_ROWS };

const aw_kernel_spec aw_knn_survey_kernel = {"ops/knn/gpu/survey.cu", "knn_survey"};
const aw_kernel_spec aw_knn_pack_kernel = {"ops/knn/gpu/pack.cu", "knn_pack"};

aw_kernel_spec aw_knn_screen_kernel(const aw_knn_multiplier *multiplier, bool collects) {
    aw_kernel_spec kernel = {multiplier->file, multiplier->entry};
    aw_kernel_define(&kernel, "COLLECTS", collects);
    return kernel;
}

static int64_t k_of(const aw_knn_builder *builder) {
    return aw_spec_tensor(builder->spec, AW_KNN_IDS)->shape[1];
}

/* With twice as many groups as k, the k-th best of their bests is about the 1.4 k-th best row. */
aw_knn_pass aw_knn_pass_of(const aw_knn_scheme *scheme, const aw_knn_builder *builder, int64_t rows,
                           bool collects) {
    const aw_knn_multiplier *multiplier = &scheme->multiplier;
    int64_t tiles = aw_ceil_div(rows, TILE), fewest = 1;
    if (!collects) {
        fewest = aw_min(aw_ceil_div(2 * k_of(builder), AW_KNN_GROUPS), tiles);
        tiles = aw_max(tiles / scheme->sample, fewest);
    }
    int64_t query_tiles = aw_ceil_div(builder->queries, multiplier->tile_queries);
    int64_t slots = (int64_t)builder->device->processors * multiplier->blocks;
    double depth = (double)aw_round_up(scheme->depth, multiplier->stage_depth);
    double tile = TILE * multiplier->tile_queries * fmax(depth, 64) * multiplier->blocks /
                  multiplier->products_per_microsecond;
    aw_knn_pass best = {.microseconds = INFINITY};
    for (int64_t rounds = 0; rounds < 6; rounds++) {
        int64_t blocks = (aw_ceil_div(query_tiles * fewest, slots) + rounds) * slots;
        aw_knn_pass pass = {tiles};
        pass.segment_tiles = aw_min(aw_ceil_div(tiles, blocks / query_tiles), tiles / fewest);
        pass.segments = aw_ceil_div(tiles, pass.segment_tiles);
        pass.microseconds = (double)aw_ceil_div(pass.segments * query_tiles, slots) *
                            (3 + tile * (double)pass.segment_tiles);
        if (pass.microseconds < 0.98 * best.microseconds)
            best = pass;
    }
    return best;
}

/* Vectors in the frame. */
typedef struct packed {
    int64_t positions;
    aw_place vectors, lower, upper;
} packed;

typedef struct context {
    const aw_knn_scheme *scheme;
    aw_place frame, centre;
    packed rows;
} context;

static packed reserve_packed(aw_knn_builder *builder, int64_t positions, int64_t depth) {
    packed fresh = {positions};
    fresh.vectors = aw_knn_reserve(builder, positions * depth * HALF);
    fresh.lower = aw_knn_reserve(builder, positions * WORD);
    fresh.upper = aw_knn_reserve(builder, positions * WORD);
    return fresh;
}

/* The leap is near the golden section, which spreads every stretch of positions evenly. */
static aw_knn_slab slab_of(const aw_knn_scheme *scheme, const aw_knn_builder *builder, int64_t at) {
    int64_t first = at * scheme->slab_rows;
    int64_t count =
        aw_min(scheme->slab_rows, aw_spec_tensor(builder->spec, AW_KNN_BASE)->shape[0] - first);
    int64_t leap = (int64_t)(0.6180339887 * (double)count);
    while (aw_gcd(leap, count) != 1)
        leap++;
    return (aw_knn_slab){first, leap, aw_divisor64_of(count)};
}

/* With no slab, this is the survey. */
static aw_status add_pack(aw_knn_builder *builder, const context *all, const aw_knn_slab *slab,
                          const packed *to) {
    aw_knn_pack_args args = {aw_knn_search_of(builder->spec), .of_queries = to != &all->rows,
                             .positions = to->positions, .depth = all->scheme->depth};
    args.precision =
        (aw_knn_precision){args.search.metric, (float)args.search.base.dimension, 0x1p-11F};
    args.vectors = args.of_queries ? args.search.queries : args.search.base;
    aw_step step = {.kernel = aw_knn_survey_kernel,
                    .shape = aw_pass_shape(1, AW_PASS_THREADS * (AW_KNN_SURVEYED + 1) * WORD),
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    if (slab) {
        args.slab = *slab;
        step.kernel = aw_knn_pack_kernel;
        step.shape = aw_pass_shape(aw_ceil_div(to->positions, AW_PASS_THREADS), 0);
    }
    aw_knn_bind(&step, &args.search, builder->spec);
    aw_step_bind(&step, &args.vectors.at,
                 aw_spec_place(builder->spec, args.of_queries ? AW_KNN_QUERIES : AW_KNN_BASE));
    aw_step_bind(&step, &args.frame, all->frame);
    aw_step_bind(&step, &args.centre, all->centre);
    aw_step_bind(&step, &args.to, to->vectors);
    aw_step_bind(&step, &args.lower, to->lower);
    aw_step_bind(&step, &args.upper, to->upper);
    return aw_knn_add_step(builder, &step);
}

static aw_tensor_map_desc map_of(uint32_t bytes, int64_t lines, int64_t length, int box_lines,
                                 int box_length) {
    uint64_t pitch = (uint64_t)length * bytes;
    return (aw_tensor_map_desc){.element_bytes = bytes,
                                .rank = 3,
                                .swizzle_bytes = bytes == HALF ? 128 : 0,
                                .box = {(uint32_t)box_length, (uint32_t)box_lines, 1},
                                .shape = {(uint64_t)length, (uint64_t)lines, 1},
                                .strides = {0, pitch, pitch * (uint64_t)lines}};
}

static aw_status add_pass(aw_knn_builder *builder, const context *all, const packed *queries,
                          aw_knn_pass pass, aw_place entries, const aw_knn_measured *collected) {
    const aw_knn_multiplier *multiplier = &all->scheme->multiplier;
    int64_t depth = all->scheme->depth;
    aw_knn_hopper_args args = {
        {.candidates = {.segments = (int)pass.segments,
                        .segment_rows = (int)pass.segment_tiles * TILE,
                        .capacity = collected ? collected->candidates.capacity : 0},
         .query_count = (int)builder->queries,
         .query_tiles = (int)(queries->positions / multiplier->tile_queries),
         .tiles = (int)pass.tiles,
         .depth = (int)depth,
         .k = (int)k_of(builder)}};
    aw_step step = {.kernel = aw_knn_screen_kernel(multiplier, collected),
                    .shape = {{(uint32_t)(args.screen.query_tiles * pass.segments), 1, 1},
                              (uint32_t)multiplier->threads,
                              (uint32_t)multiplier->shared_bytes,
                              .early_start = true},
                    .arguments = &args,
                    .argument_bytes = multiplier->bulk_copies ? sizeof args : sizeof args.screen};
    aw_place bounds = collected ? all->rows.upper : all->rows.lower;
    aw_step_bind(&step, &args.screen.slack, queries->lower);
    aw_step_bind(&step, &args.screen.entries, entries);
    if (collected) {
        aw_step_bind(&step, &args.screen.candidates.positions, collected->positions);
        aw_step_bind(&step, &args.screen.candidates.counts, collected->counts);
    }
    if (multiplier->bulk_copies) {
        aw_tensor_map_desc map =
            map_of(HALF, all->rows.positions, depth, TILE, AW_KNN_HOPPER_DEPTH);
        aw_step_bind_map(&step, &args.rows, all->rows.vectors, &map);
        map = map_of(HALF, queries->positions, depth, AW_KNN_HOPPER_QUERIES, AW_KNN_HOPPER_DEPTH);
        aw_step_bind_map(&step, &args.queries, queries->vectors, &map);
        map = map_of(WORD, all->rows.positions / TILE, TILE, 1, TILE);
        aw_step_bind_map(&step, &args.bounds, bounds, &map);
    } else {
        aw_step_bind(&step, &args.screen.rows, all->rows.vectors);
        aw_step_bind(&step, &args.screen.queries, queries->vectors);
        aw_step_bind(&step, &args.screen.bounds, bounds);
    }
    return aw_knn_add_step(builder, &step);
}

/* Room for the scatter of the sample's threshold, and for rows that f16 cannot tell apart. */
static int capacity_of(int64_t k, int64_t rows, aw_knn_pass sample, aw_knn_pass collect) {
    int64_t total =
        aw_max((5 * k / 2 + 16) * collect.tiles / sample.tiles, aw_min(rows / 64, 4096));
    return (int)aw_min(total / collect.segments + 16, collect.segment_tiles * TILE);
}

static aw_status add_slab(aw_knn_builder *builder, const context *all, const packed *queries,
                          aw_knn_slab slab, aw_knn_lists to) {
    int64_t rows = (int64_t)slab.count.value, k = k_of(builder), count = builder->queries;
    aw_knn_pass sample = aw_knn_pass_of(all->scheme, builder, rows, false);
    aw_knn_pass collect = aw_knn_pass_of(all->scheme, builder, rows, true);
    int64_t groups = sample.segments * AW_KNN_GROUPS, start = builder->used;
    aw_place best = aw_knn_reserve(builder, count * k * ENTRY);
    int64_t mark = builder->used;
    aw_place entries = aw_knn_reserve(builder, count * groups * ENTRY);
    AW_TRY(add_pass(builder, all, queries, sample, entries, NULL));
    AW_TRY(aw_knn_add_merge(builder, entries, groups, (aw_knn_lists){best, k}));
    builder->used = mark;
    aw_knn_measured collected = {slab,
                                 {.segments = (int)collect.segments,
                                  .segment_rows = (int)collect.segment_tiles * TILE,
                                  .capacity = capacity_of(k, rows, sample, collect)}};
    int64_t lists = count * collect.segments;
    collected.positions = aw_knn_reserve(builder, lists * collected.candidates.capacity * WORD);
    collected.counts = aw_knn_reserve(builder, lists * WORD);
    AW_TRY(add_pass(builder, all, queries, collect, best, &collected));
    AW_TRY(aw_knn_add_measure(builder, &collected, to));
    builder->used = start;
    return AW_OK;
}

static aw_status add_batch(aw_knn_builder *builder, const void *given) {
    const context *all = given;
    const aw_knn_scheme *scheme = all->scheme;
    int64_t k = k_of(builder), size = scheme->slabs * k;
    packed queries = reserve_packed(
        builder, aw_round_up(builder->queries, scheme->multiplier.tile_queries), scheme->depth);
    aw_knn_slab batch = {builder->first_query, 1, aw_divisor64_of(builder->queries)};
    AW_TRY(add_pack(builder, all, &batch, &queries));
    aw_place lists = {AW_SLOT_NONE};
    if (scheme->slabs > 1)
        lists = aw_knn_reserve(builder, builder->queries * size * ENTRY);
    /* Slabs are alike, so the first tells the workspace. */
    for (int64_t at = 0; at < (builder->program ? scheme->slabs : 1); at++) {
        aw_knn_slab slab = slab_of(scheme, builder, at);
        if (scheme->slabs > 1 || !builder->first_query)
            AW_TRY(add_pack(builder, all, &slab, &all->rows));
        AW_TRY(add_slab(builder, all, &queries, slab,
                        (aw_knn_lists){{lists.slot, lists.offset + at * k * ENTRY}, size}));
    }
    return scheme->slabs > 1 ? aw_knn_add_merge(builder, lists, size, (aw_knn_lists){0}) : AW_OK;
}

static context reserve_base(const aw_knn_scheme *scheme, aw_knn_builder *builder) {
    context all = {scheme};
    all.frame = aw_knn_reserve(builder, sizeof(aw_knn_frame));
    all.centre = aw_knn_reserve(builder, scheme->depth * WORD);
    all.rows = reserve_packed(builder, aw_round_up(scheme->slab_rows, TILE), scheme->depth);
    return all;
}

int64_t aw_knn_scheme_batch(const aw_knn_scheme *scheme, const aw_knn_builder *builder) {
    aw_knn_builder dry = {NULL, builder->spec, builder->device};
    context all = reserve_base(scheme, &dry);
    return aw_knn_batch_size(&dry, aw_max(scheme->bytes - dry.used, scheme->bytes / 4), add_batch,
                             &all);
}

aw_status aw_knn_scheme_build(const aw_knn_scheme *scheme, aw_knn_builder *builder) {
    context all = reserve_base(scheme, builder);
    AW_TRY(add_pack(builder, &all, NULL, &all.rows));
    return aw_knn_add_batches(builder, aw_knn_scheme_batch(scheme, builder), add_batch, &all);
}
