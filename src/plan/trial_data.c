#include "plan/trial_data.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "runtime/kernel.h"

#include <math.h>

enum {
    POISON = 0xff,
    GUARD_BYTES = 4096,
    THREADS = 256,
    MOST_WORKERS = 1 << 17,
    RESULT_BYTES = MOST_WORKERS * sizeof(aw_trial_tally),
    THREAD_ITEMS = 256, /* the least that is worth a GPU's thread, or a CPU's task */
    TASK_ITEMS = 1 << 15,
};

aw_random_data aw_random_operand(const aw_problem *problem, uint64_t seed, int operand) {
    static const aw_random_data formats[] = {
        [AW_F32] = {.unit = 0x1p-24, .digits = 24, .bytes = 4, .exponent_bits = 8},
        [AW_F16] = {.unit = 0x1p-11, .digits = 11, .bytes = 2, .exponent_bits = 5},
        [AW_BF16] = {.unit = 0x1p-8, .digits = 8, .bytes = 2, .exponent_bits = 8},
        [AW_F64] = {.unit = 0x1p-53, .digits = 53, .bytes = 8, .exponent_bits = 11},
        [AW_I8] = {.unit = 1, .digits = 7, .bytes = 1},
        [AW_I32] = {.unit = 1, .digits = 16, .bytes = 4},
        [AW_I64] = {.unit = 1, .digits = 16, .bytes = 8},
        [AW_U8] = {.unit = 1, .digits = 8, .bytes = 1, .choices = 256},
    };
    aw_random_data data = formats[problem->operands[operand].tensor.dtype];
    data.key = aw_scramble(aw_scramble(seed, 1), operand);
    data.positive = problem->operands[operand].positive;
    if (problem->operands[operand].choices)
        data.choices = problem->operands[operand].choices;
    return data;
}

double aw_random_rms(aw_random_data data) {
    return ldexp(data.unit, data.digits) / sqrt(3);
}

int64_t aw_index_offset(const aw_tensor_desc *tensor, const int64_t *index) {
    int64_t offset = 0;
    for (int i = 0; i < tensor->rank; i++)
        offset += index[i] * tensor->strides[i];
    return offset;
}

aw_kernel_spec aw_trial_kernel(void) {
    aw_kernel_spec kernel = {.file = "plan/trial.cu", .entry = "trial"};
    aw_kernel_define(&kernel, "THREADS", THREADS);
    return kernel;
}

aw_status aw_trial_probe_open(aw_trial_probe *probe, aw_device *device) {
    AW_TRY(aw_stream_create(device, &probe->stream));
    return aw_malloc(device, RESULT_BYTES, &probe->results);
}

void aw_trial_probe_close(aw_trial_probe *probe) {
    if (probe->stream)
        aw_free(probe->stream->device, probe->results);
    aw_stream_destroy(probe->stream);
}

static void run_task(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const aw_trial_args args = *(const aw_trial_args *)arguments; /* which no store can alias */
    int64_t share = aw_ceil_div(args.count, args.workers);
    aw_trial_work(&args, task, task * share, aw_min((task + 1) * share, args.count), 1);
}

/* Sets args->workers. */
static aw_status queue(const aw_trial_probe *probe, aw_trial_args *args) {
    aw_device *device = probe->stream->device;
    if (!args->count)
        return AW_OK;
    if (device->info.backend == AW_CPU) {
        args->workers = aw_min(aw_ceil_div(args->count, TASK_ITEMS), MOST_WORKERS);
        return aw_stream_run_tasks(probe->stream, run_task, args->workers, args, sizeof *args);
    }
    int64_t threads = aw_min(aw_ceil_div(args->count, THREAD_ITEMS), MOST_WORKERS);
    aw_launch_shape shape = {{(uint32_t)aw_ceil_div(threads, THREADS), 1, 1}, THREADS};
    args->workers = (int64_t)shape.grid[0] * THREADS;
    aw_kernel_spec kernel = aw_trial_kernel();
    void *function = NULL;
    AW_TRY(aw_kernel_load(device, &kernel, &function));
    return aw_stream_launch(probe->stream, function, &shape, args, sizeof *args);
}

/* A walk over every offset from `begin` to before `end`. */
static aw_trial_args walk_range(const aw_trial_buffer *buffer, int64_t begin, int64_t end) {
    return (aw_trial_args){.rank = 1,
                           .strides = {1},
                           .count = end - begin,
                           .data = buffer->data,
                           .origin = buffer->origin,
                           .first = begin};
}

/* Whether the elements cover their whole span. Inputs may cover parts of it twice. */
static bool is_gapless(const aw_tensor_desc *tensor) {
    for (int i = 0; i < tensor->rank; i++) {
        int64_t inner = 0;
        for (int j = 0; j < tensor->rank; j++)
            if (aw_abs(tensor->strides[j]) < aw_abs(tensor->strides[i]))
                inner += (tensor->shape[j] - 1) * aw_abs(tensor->strides[j]);
        if (tensor->shape[i] > 1 && aw_abs(tensor->strides[i]) > inner + 1)
            return !aw_tensor_elements(tensor);
    }
    return true;
}

static aw_trial_args walk_elements(const aw_trial_buffer *buffer) {
    const aw_tensor_desc *tensor = &buffer->tensor;
    int64_t begin = 0, end = 0;
    aw_tensor_span(tensor, &begin, &end);
    if (is_gapless(tensor))
        return walk_range(buffer, begin, end);
    aw_trial_args args = walk_range(buffer, 0, aw_tensor_elements(tensor));
    args.rank = tensor->rank;
    for (int i = 0; i < tensor->rank; i++) {
        args.shape[i] = tensor->shape[tensor->rank - 1 - i];
        args.strides[i] = tensor->strides[tensor->rank - 1 - i];
    }
    return args;
}

aw_status aw_trial_buffer_allocate(aw_trial_buffer *buffer, aw_device *device, bool tight) {
    int64_t begin = 0, end = 0, guard = tight ? 0 : GUARD_BYTES, size = buffer->data.bytes;
    aw_tensor_span(&buffer->tensor, &begin, &end);
    int64_t lead = aw_round_up(guard - begin * size, AW_VECTOR_BYTES) +
                   (int64_t)buffer->tensor.alignment % AW_VECTOR_BYTES;
    buffer->bytes = (size_t)aw_max(lead + end * size + guard, size);
    void *memory = NULL;
    aw_status status = aw_malloc(device, buffer->bytes, &memory);
    buffer->memory = memory;
    buffer->origin = memory ? buffer->memory + lead : NULL;
    return status;
}

aw_status aw_trial_poison(const aw_trial_probe *probe, const aw_trial_buffer *buffer) {
    return aw_fill(probe->stream, buffer->memory, POISON, buffer->bytes);
}

aw_status aw_trial_fill(const aw_trial_probe *probe, const aw_trial_buffer *buffer) {
    aw_trial_args args = walk_elements(buffer);
    args.job = AW_TRIAL_FILL;
    AW_TRY(aw_trial_poison(probe, buffer));
    return queue(probe, &args);
}

/* Adds to `total`. */
static aw_status tally_walk(const aw_trial_probe *probe, aw_trial_args args,
                            aw_trial_tally *total) {
    args.job = AW_TRIAL_TALLY;
    args.tallies = probe->results;
    AW_TRY(queue(probe, &args));
    size_t bytes = (size_t)args.workers * sizeof *args.tallies;
    aw_trial_tally *tallies = aw_host_new(bytes + 1);
    if (!tallies)
        return AW_OUT_OF_MEMORY;
    aw_status status = aw_copy(probe->stream, tallies, args.tallies, bytes);
    if (status == AW_OK)
        status = aw_stream_synchronize(probe->stream);
    for (int64_t i = 0; i < args.workers; i++) {
        total->digest += tallies[i].digest;
        total->changed += tallies[i].changed;
        total->not_finite += tallies[i].not_finite;
    }
    aw_host_free(tallies);
    return status;
}

aw_status aw_trial_tally_elements(const aw_trial_probe *probe, const aw_trial_buffer *buffer,
                                  aw_trial_tally *tally) {
    *tally = (aw_trial_tally){0};
    return tally_walk(probe, walk_elements(buffer), tally);
}

aw_status aw_trial_count_strays(const aw_trial_probe *probe, const aw_trial_buffer *buffer,
                                const aw_trial_tally *elements, int64_t *strays) {
    int64_t low = (buffer->memory - buffer->origin) / buffer->data.bytes, begin = 0, end = 0;
    int64_t high = low + (int64_t)buffer->bytes / buffer->data.bytes;
    aw_tensor_span(&buffer->tensor, &begin, &end);
    aw_trial_tally around = {0};
    if (is_gapless(&buffer->tensor)) {
        AW_TRY(tally_walk(probe, walk_range(buffer, low, begin), &around));
        AW_TRY(tally_walk(probe, walk_range(buffer, end, high), &around));
    } else {
        AW_TRY(tally_walk(probe, walk_range(buffer, low, high), &around));
        around.changed -= elements->changed;
    }
    *strays = (int64_t)around.changed;
    return AW_OK;
}

aw_status aw_trial_pick(const aw_trial_probe *probe, const aw_trial_buffer *buffer,
                        aw_trial_bits *picks, int64_t count) {
    for (int64_t done = 0, most = RESULT_BYTES / sizeof *picks; done < count; done += most) {
        aw_trial_args args = walk_range(buffer, 0, aw_min(most, count - done));
        args.job = AW_TRIAL_PICK;
        args.picks = probe->results;
        size_t bytes = (size_t)args.count * sizeof *picks;
        AW_TRY(aw_copy(probe->stream, args.picks, picks + done, bytes));
        AW_TRY(queue(probe, &args));
        AW_TRY(aw_copy(probe->stream, picks + done, args.picks, bytes));
    }
    return aw_stream_synchronize(probe->stream);
}
