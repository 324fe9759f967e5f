#include "ops/knn/gpu/select.h"

#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "tile/family.h"

enum { ENTRY = sizeof(aw_entry), MOST_BATCH = 1 << 24 };

_Static_assert(AW_I8 == 4 && AW_U8 == 7, "distance.cuh numbers the types as the API does");

static aw_kernel_spec kernel_of(bool merges, bool in_blocks) {
    aw_kernel_spec kernel = {merges ? "ops/knn/gpu/merge.cu" : "ops/knn/gpu/measure.cu",
                             merges ? "knn_merge" : "knn_measure"};
    aw_kernel_define(&kernel, "IN_BLOCKS", in_blocks);
    return kernel;
}

aw_status aw_knn_select_kernels(aw_kernel_visitor visit, void *context) {
    for (int i = 0; i < 4; i++) {
        aw_kernel_spec kernel = kernel_of(i / 2, i % 2);
        AW_TRY(visit(context, &kernel));
    }
    return AW_OK;
}

aw_place aw_knn_reserve(aw_knn_builder *builder, int64_t bytes) {
    aw_place place = {AW_SLOT_WORKSPACE, builder->used};
    builder->used += aw_round_up(bytes, 256);
    builder->peak = aw_max(builder->peak, builder->used);
    return place;
}

aw_status aw_knn_add_step(const aw_knn_builder *builder, const aw_step *step) {
    return builder->program ? aw_program_add(builder->program, step) : AW_OK;
}

static int64_t task_threads(const aw_device_info *device, int k) {
    return k > AW_KNN_WAVE_K ? AW_PASS_THREADS : device->wave_size;
}

/* The parts of each query that would fill the device. */
static int64_t filling_parts(const aw_knn_builder *builder, int k) {
    int64_t threads = builder->whole ? 0 : (int64_t)builder->device->processors * 1024;
    return aw_max(threads / task_threads(builder->device, k) / builder->queries, 1);
}

/* Completes a step whose size and part_size are set, and merges its parts. */
static aw_status add_selection(aw_knn_builder *builder, aw_step *step, aw_knn_select_args *args,
                               bool merges, aw_knn_lists to) {
    int64_t k = args->search.k, mark = builder->used;
    bool in_blocks = k > AW_KNN_WAVE_K;
    args->first_query = builder->first_query;
    args->queries = builder->queries;
    args->parts = aw_max(aw_ceil_div(args->size, args->part_size), 1);
    int64_t tasks = args->queries * args->parts;
    aw_knn_lists own = to;
    if (args->parts > 1)
        own = (aw_knn_lists){aw_knn_reserve(builder, tasks * k * ENTRY), args->parts * k};
    args->to_pitch = own.pitch;
    int64_t listed = builder->used;
    aw_knn_bind(step, &args->search, builder->spec);
    aw_step_bind(step, &args->to, own.place);
    aw_step_bind(step, &args->spare, aw_knn_reserve(builder, in_blocks * tasks * 2 * k * ENTRY));
    step->kernel = kernel_of(merges, in_blocks);
    step->shape =
        aw_pass_shape(aw_ceil_div(tasks * task_threads(builder->device, (int)k), AW_PASS_THREADS),
                      ENTRY * (in_blocks ? AW_KNN_POOL + 1 : 2 * AW_PASS_THREADS));
    AW_TRY(aw_knn_add_step(builder, step));
    builder->used = listed;
    if (args->parts > 1)
        AW_TRY(aw_knn_add_merge(builder, own.place, own.pitch, to));
    builder->used = mark;
    return AW_OK;
}

aw_status aw_knn_add_merge(aw_knn_builder *builder, aw_place from, int64_t size, aw_knn_lists to) {
    aw_knn_select_args args = {aw_knn_search_of(builder->spec), .size = size};
    int k = args.search.k;
    int64_t least = aw_max(8 * (int64_t)k, 16 * task_threads(builder->device, k));
    args.part_size = aw_max(aw_ceil_div(size, filling_parts(builder, k)), least);
    aw_step step = {.arguments = &args, .argument_bytes = sizeof args};
    aw_step_bind(&step, &args.from, from);
    return add_selection(builder, &step, &args, true, to);
}

aw_status aw_knn_add_measure(aw_knn_builder *builder, const aw_knn_measured *rows,
                             aw_knn_lists to) {
    aw_knn_select_args args = {aw_knn_search_of(builder->spec), .slab = rows->slab,
                               .candidates = rows->candidates};
    int k = args.search.k;
    int64_t threads = task_threads(builder->device, k), parts = filling_parts(builder, k);
    if (rows->candidates.segments) {
        args.size = rows->candidates.segments;
        parts = aw_max(parts, aw_ceil_div(args.size, AW_KNN_TASK_SEGMENTS));
        args.part_size = aw_ceil_div(args.size, parts);
    } else {
        args.size = (int64_t)rows->slab.count.value;
        args.part_size =
            aw_round_up(aw_max(aw_ceil_div(args.size, parts), 2 * (int64_t)k), threads);
    }
    aw_step step = {.arguments = &args, .argument_bytes = sizeof args};
    aw_step_bind(&step, &args.candidates.positions, rows->positions);
    aw_step_bind(&step, &args.candidates.counts, rows->counts);
    return add_selection(builder, &step, &args, false, to);
}

int64_t aw_knn_batch_size(const aw_knn_builder *builder, int64_t bytes, aw_knn_batch_fn add,
                          const void *context) {
    int64_t queries = aw_max(aw_spec_tensor(builder->spec, AW_KNN_QUERIES)->shape[0], 1);
    for (int64_t batches = aw_ceil_div(queries, MOST_BATCH);;) {
        aw_knn_builder dry = {NULL,
                              builder->spec,
                              builder->device,
                              0,
                              aw_ceil_div(queries, batches),
                              .whole = builder->whole};
        add(&dry, context);
        if (dry.peak <= bytes || dry.queries == 1)
            return dry.queries;
        batches =
            aw_max(batches + 1, (int64_t)((double)batches * (double)dry.peak / (double)bytes));
    }
}

aw_status aw_knn_add_batches(aw_knn_builder *builder, int64_t size, aw_knn_batch_fn add,
                             const void *context) {
    int64_t queries = aw_spec_tensor(builder->spec, AW_KNN_QUERIES)->shape[0], mark = builder->used;
    for (builder->first_query = 0; builder->first_query < queries; builder->first_query += size) {
        builder->queries = aw_min(size, queries - builder->first_query);
        AW_TRY(add(builder, context));
        builder->used = mark;
    }
    aw_program_workspace(builder->program, builder->peak);
    return AW_OK;
}

double aw_knn_measure_microseconds(const aw_knn_search *search, const aw_device_info *device,
                                   double rows) {
    double queries = (double)search->queries.count, dimension = (double)search->base.dimension;
    double row_bytes = fmax(dimension * (double)aw_dtype_size(search->base.dtype), 32);
    double waves = ceil(rows / device->wave_size), k = search->k;
    double instructions = 150 + waves * (100 + 70 * ceil(dimension / 16));
    if (k > 1)
        instructions += 12 * fmin(rows, k * (1 + log(fmax(rows / k, 1))));
    bool cached = (double)search->base.count * row_bytes < 0.5 * (double)device->cache_bytes;
    double reading = rows * row_bytes / aw_bytes_per_microsecond(device) / (cached ? 1.7 : 0.85);
    double issuing = instructions / 3 / device->processors / aw_cycles_per_microsecond(device);
    return 8 + queries * fmax(reading, issuing);
}
