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
        AW_TRY(aw_layer_steps_plan(&pass->steps, &pass->schedule, setup));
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
    return aw_pool_trim(pass->pool, 0);
}

static aw_status pack(aw_pass *pass, const aw_weights *weights, const aw_setup *setup) {
    for (int i = 1; i < pass->schedule.net->count && !is_limited(setup); i++) {
        const aw_shared_plan *shared = pass->steps.of[i].plan;
        if (!shared || !shared->choice.packed)
            continue;
        AW_TRY(aw_packed_create(shared->plan, setup->stream, weights->weight[i], &pass->packed[i]));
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

/* Keeps the pool. */
static void forget_size(aw_pass *pass, const aw_setup *setup) {
    aw_graph_destroy(pass->graph);
    for (int i = 0; i < AW_MOST_LAYERS; i++)
        aw_packed_destroy(pass->packed[i]);
    aw_layer_steps_free(&pass->steps);
    if (pass->memory)
        aw_pool_free(pass->pool, setup->stream, pass->memory);
    *pass = (aw_pass){.pool = pass->pool};
}

aw_status aw_pass_build(aw_pass *pass, const aw_network *net, const aw_weights *weights,
                        const aw_setup *setup, const int64_t *size, size_t other_bytes) {
    forget_size(pass, setup);
    aw_schedule_begin(&pass->schedule, net, setup->options.dtype, setup->options.circular[0], size);
    AW_TRY(plan(pass, setup, (int64_t)(other_bytes + weights->bytes)));
    AW_TRY(allocate(pass, setup));
    AW_TRY(pack(pass, weights, setup));
    AW_TRY(aw_stream_synchronize(setup->stream)); /* it will run on other streams */
    pass->weights = weights;
    aw_status status = capture(pass, setup->stream);
    pass->weights = status == AW_OK ? weights : NULL;
    return status;
}

void aw_pass_free(aw_pass *pass, const aw_setup *setup) {
    forget_size(pass, setup);
    aw_pool_destroy(pass->pool);
    pass->pool = NULL;
}

size_t aw_pass_bytes(const aw_pass *pass) {
    aw_pool_info pool = {sizeof pool};
    if (pass->pool)
        aw_pool_describe(pass->pool, &pool);
    return pass->packed_bytes + pool.mapped_bytes;
}
