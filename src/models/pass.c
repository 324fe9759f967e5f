#include "models/pass.h"

#include "base/arithmetic.h"
#include "models/walk.h"

/* For the pool's last granule, and the workspace of the look for overflow. */
enum { SPARE_BYTES = 4 << 20 };

/* Under a limit, a layer has this part of it as workspace; or, failing that, next to nothing. */
enum { WORKSPACE_SHARE = 8, LEAST_WORKSPACE = 64 << 10 };

static bool is_limited(const aw_setup *setup) {
    return setup->options.memory_limit > 0;
}

/* The schedule counts only tensors. Where gaps and workspaces take it over the room, it is asked
 * for that much less. Leaves the smallest layout if none fits. */
static aw_status fit(aw_pass *pass, const aw_setup *setup, int64_t room) {
    int64_t least = is_limited(setup) ? aw_schedule_least(&pass->schedule) : 0;
    for (int64_t budget = aw_max(room, least);;) {
        aw_schedule_fit(&pass->schedule, budget);
        aw_layer_steps_begin(&pass->steps, &pass->schedule, setup);
        for (int i = 1; i < pass->schedule.net->count; i++)
            AW_TRY(aw_layer_steps_plan(&pass->steps, &pass->schedule, setup, i));
        aw_pass_lay_out(&pass->layout, &pass->schedule, &pass->steps, !is_limited(setup));
        if (pass->layout.bytes <= room || budget == least)
            return AW_OK;
        budget = aw_max(budget - aw_max((pass->layout.bytes - room) / 2, budget / 64 + 1), least);
    }
}

static aw_status plan(aw_pass *pass, const aw_setup *setup, int64_t other_bytes) {
    int64_t limit = (int64_t)(setup->options.memory_limit < INT64_MAX ? setup->options.memory_limit
                                                                      : INT64_MAX);
    int64_t room = is_limited(setup) ? limit - other_bytes - SPARE_BYTES : INT64_MAX;
    const int64_t workspaces[] = {limit / WORKSPACE_SHARE, LEAST_WORKSPACE};
    for (int i = 0; i < AW_COUNT(workspaces); i++) {
        if (is_limited(setup)) /* otherwise a draft's plans serve */
            aw_layer_steps_free(&pass->steps);
        pass->steps.workspace = (size_t)workspaces[i];
        AW_TRY(fit(pass, setup, room));
        if (pass->layout.bytes <= room)
            return AW_OK;
    }
    return AW_FAIL(
        AW_OUT_OF_MEMORY,
        "the memory limit is %.1f MiB, but an input of %lld x %lld needs about %lld MiB, "
        "of which the weights, the input and the result take %lld",
        (double)limit / 0x1p20, (long long)pass->schedule.width[0],
        (long long)pass->schedule.height[0],
        (long long)aw_ceil_div(pass->layout.bytes + other_bytes + SPARE_BYTES, 1 << 20),
        (long long)aw_ceil_div(other_bytes, 1 << 20));
}

/* Pages that the last size has mapped are used again, unless a limit has no room for a remnant. */
static aw_status allocate(aw_pass *pass, const aw_setup *setup) {
    void *memory = NULL;
    if (!pass->pool)
        AW_TRY(aw_pool_create(setup->device, NULL, &pass->pool));
    AW_TRY(aw_pool_free(pass->pool, setup->stream, pass->memory));
    pass->memory = NULL;
    if (is_limited(setup))
        AW_TRY(aw_pool_trim(pass->pool, 0));
    aw_status status =
        aw_pool_alloc(pass->pool, setup->stream, (size_t)pass->layout.bytes, &memory);
    if (status == AW_OUT_OF_MEMORY)
        return AW_FAIL(status, "%s; a memory limit makes the VAE work in bands", aw_last_error());
    AW_TRY(status);
    pass->memory = memory;
    int last = pass->schedule.net->count - 1;
    pass->input = pass->memory + pass->layout.of[0].result.offset;
    pass->input_desc = pass->steps.of[0].tensor;
    pass->output = pass->memory + aw_whole_result(&pass->layout.of[last])->offset;
    pass->output_desc = pass->steps.of[last].tensor;
    pass->output_desc.shape[1] = pass->schedule.net->outputs;
    pass->output_desc.shape[2] = pass->schedule.height[last];
    return AW_OK;
}

static void drop_packed(aw_pass *pass) {
    for (int i = 0; i < AW_MOST_LAYERS; i++) {
        aw_packed_destroy(pass->packed[i]);
        pass->packed[i] = NULL;
    }
    pass->packed_bytes = 0;
}

static aw_status pack(aw_pass *pass, const aw_setup *setup) {
    drop_packed(pass);
    for (int i = 1; i < pass->schedule.net->count && !is_limited(setup); i++) {
        const aw_shared_plan *shared = pass->steps.of[i].plan;
        if (!shared || !shared->choice.packed)
            continue;
        AW_TRY(aw_packed_create(shared->plan, setup->stream, pass->weights->weight[i],
                                &pass->packed[i]));
        pass->packed_bytes += shared->choice.packed;
    }
    return AW_OK;
}

static aw_status capture(aw_pass *pass, aw_stream *stream) {
    for (int i = 0; i < pass->schedule.count; i++)
        if (pass->schedule.stretches[i].bands > 1)
            return AW_OK;
    AW_TRY(aw_capture_begin(stream));
    aw_status status = aw_pass_walk(pass, aw_task_queue, stream);
    AW_TRY(aw_capture_end(stream, status == AW_OK ? &pass->graph : NULL));
    return status;
}

void aw_pass_resize(aw_pass *pass, const aw_network *net, const aw_weights *weights,
                    const aw_setup *setup, const int64_t *size) {
    aw_graph_destroy(pass->graph);
    aw_layer_steps_free(&pass->steps);
    pass->state = AW_PASS_UNSIZED;
    pass->graph = NULL;
    pass->weights = weights;
    aw_schedule_begin(&pass->schedule, net, setup->options.dtype, setup->options.circular[0], size);
}

aw_status aw_pass_draft(aw_pass *pass, const aw_setup *setup) {
    aw_schedule_fit(&pass->schedule, INT64_MAX);
    aw_layer_steps_begin(&pass->steps, &pass->schedule, setup);
    aw_pass_lay_out(&pass->layout, &pass->schedule, &pass->steps, false);
    AW_TRY(allocate(pass, setup));
    AW_TRY(aw_stream_synchronize(setup->stream)); /* it will run on other streams */
    pass->state = AW_PASS_DRAFT;
    return AW_OK;
}

aw_status aw_pass_settle(aw_pass *pass, const aw_setup *setup, size_t other_bytes) {
    pass->state = AW_PASS_UNSIZED;
    AW_TRY(plan(pass, setup, (int64_t)(other_bytes + pass->weights->bytes)));
    AW_TRY(allocate(pass, setup));
    AW_TRY(aw_pool_trim(pass->pool, 0));
    AW_TRY(pack(pass, setup));
    AW_TRY(aw_stream_synchronize(setup->stream));
    AW_TRY(capture(pass, setup->stream));
    pass->state = AW_PASS_SETTLED;
    return AW_OK;
}

typedef struct drafting {
    aw_pool *pool;
    aw_stream *stream;
} drafting;

/* A draft was laid out before it had plans, so it has no workspaces and no packed weights. */
static aw_status queue_drafted(void *context, const aw_task *task) {
    const drafting *on = context;
    aw_task raw = *task;
    raw.packed = NULL;
    raw.bytes = task->plan->choice.workspace;
    AW_TRY(aw_pool_alloc(on->pool, on->stream, raw.bytes, &raw.workspace));
    aw_status status = aw_task_queue(on->stream, &raw);
    aw_status freed = aw_pool_free(on->pool, on->stream, raw.workspace);
    return status == AW_OK ? freed : status;
}

aw_status aw_pass_launch(aw_pass *pass, const aw_setup *setup, aw_stream *stream) {
    if (pass->state == AW_PASS_SETTLED)
        return pass->graph ? aw_graph_launch(pass->graph, stream)
                           : aw_pass_walk(pass, aw_task_queue, stream);
    for (int i = 1; i < pass->schedule.net->count; i++) {
        AW_TRY(aw_layer_steps_plan(&pass->steps, &pass->schedule, setup, i));
        AW_TRY(aw_pass_walk_layer(pass, i, queue_drafted, &(drafting){pass->pool, stream}));
    }
    return AW_OK;
}

void aw_pass_free(aw_pass *pass) {
    aw_graph_destroy(pass->graph);
    drop_packed(pass);
    aw_layer_steps_free(&pass->steps);
    aw_pool_destroy(pass->pool);
    *pass = (aw_pass){0};
}

size_t aw_pass_bytes(const aw_pass *pass) {
    aw_pool_info pool = {sizeof pool};
    if (pass->pool)
        aw_pool_describe(pass->pool, &pool);
    return pass->packed_bytes + pool.mapped_bytes;
}
