/* What the tasks of every CPU solver are given: the problem, the kernels and the tensors. */
#ifndef AW_OPS_CONV_CPU_JOB_H
#define AW_OPS_CONV_CPU_JOB_H

#include "ops/conv/cpu/block.h"
#include "ops/conv/gather.h"

/* The first member of each solver's arguments. */
typedef struct aw_cpu_job {
    const aw_simd *simd;
    int64_t cache_room; /* the bytes that a task can keep in its core's own cache */
    bool intel;         /* for the cost model */
    aw_conv_pass pass;
    aw_conv_axis axis[3];
    aw_dtype work; /* of staged values and sums: f64 for f64 and int8, which it holds exactly */

    /* As the gather sees them. A weight gradient sees its forward pass, and writes the filter. A
     * bias gradient is a weight gradient whose filter is the bias and whose input is absent. */
    aw_block input, filter, output;
    aw_block bias, residual; /* shaped as the output; NULL data where absent */

    aw_activation activation;
    double alpha, beta, leaky_slope;
} aw_cpu_job;

/* Addresses are left NULL. */
aw_cpu_job aw_cpu_job_of(const aw_conv_spec *conv, const aw_device_info *device);

/* A step whose arguments begin with `job`, bound to all the tensors. */
aw_step aw_cpu_step(const aw_conv_spec *conv, const aw_cpu_job *job, size_t argument_bytes,
                    aw_task_fn task, int64_t tasks);

/* Adds a step like `step` whose tasks each pack `bytes` of weights, and binds `packed` in both. */
aw_status aw_cpu_add_packing(aw_program *program, aw_step *step, char *const *packed,
                             aw_task_fn task, int64_t tasks, int64_t bytes);

static inline int64_t aw_cpu_lanes(const aw_cpu_job *job) {
    return job->simd->vector_bytes / (int64_t)aw_dtype_size(job->work);
}

/* The columns of the fastest tile. */
static inline int64_t aw_cpu_panel(const aw_cpu_job *job) {
    return job->simd->tile_vectors * aw_cpu_lanes(job);
}

static inline aw_product_kind aw_cpu_plain_product(const aw_cpu_job *job) {
    return job->work == AW_F64 ? AW_PRODUCT_F64 : AW_PRODUCT_F32;
}

static inline bool aw_cpu_has_pairs(const aw_cpu_job *job) {
    return job->output.dtype == AW_BF16 && job->simd->multiply[AW_PRODUCT_PAIRS];
}

/* The channels that pairs take for `count` of them: an even number, or whole runs. */
static inline int64_t aw_cpu_paired(const aw_cpu_job *job, int64_t count) {
    bool runs = job->simd->pairs == AW_PAIRS_IN_RUNS && count > 2 * AW_PAIR_RUN;
    return aw_round_up(count, runs ? 2 * AW_PAIR_RUN : 2);
}

/* The multiply-adds of the direct method for one output, on average. */
static inline double aw_cpu_terms(const aw_cpu_job *job) {
    double terms = (double)aw_dims_pixels(&job->filter.count);
    for (int i = 0; i < 3 && job->pass == AW_CONV_GRAD_INPUT; i++)
        terms /= (double)job->axis[i].stride;
    return terms;
}

static inline bool aw_cpu_gathers(const aw_conv_spec *conv) {
    return conv->pass == AW_CONV_FORWARD || conv->pass == AW_CONV_GRAD_INPUT;
}

static inline bool aw_cpu_unpadded(const aw_cpu_job *job) {
    bool unpadded = true;
    for (int i = 0; i < 3; i++)
        unpadded &= job->pass == AW_CONV_GRAD_INPUT
                        ? job->axis[i].filter == 1
                        : !job->axis[i].pad_low && !job->axis[i].pad_high;
    return unpadded;
}

/* Whether the input is channels first. */
static inline bool aw_cpu_in_planes(const aw_cpu_job *job) {
    return aw_abs(job->input.stride.at[AW_WIDTH]) < aw_abs(job->input.stride.at[AW_CHANNEL]);
}

/* The most channels, over several groups, to give one task. Channels last, many make long reads.
 * Channels first, they only scatter what a transposition writes. */
static inline int64_t aw_cpu_grouped_channels(const aw_cpu_job *job) {
    return aw_cpu_in_planes(job) ? 64 : 384;
}

/* How to stage an input whose elements are read singly: as it comes, if it has too few channels to
 * be transposed well. */
aw_order aw_factor_order(const aw_cpu_job *job);

/* Whether f32 vectors along `lanes` can be loaded from the tensor itself, with zeros as padding. */
bool aw_cpu_vectors_in_place(const aw_cpu_job *job, const aw_block *tensor, int lanes);

/* The same, but for its type. */
bool aw_cpu_whole_vectors(const aw_cpu_job *job, const aw_block *tensor, int lanes);

/* What a region of the output takes from `count` input channels: all of space, and all the taps. */
aw_block aw_cpu_input_for(const aw_cpu_job *job, const aw_region *output, int64_t first,
                          int64_t count);
aw_region aw_cpu_filter_for(const aw_cpu_job *job, const aw_region *output, int64_t first,
                            int64_t count);

/* Refusals that several solvers share. */
aw_status aw_cpu_require_gather(const aw_conv_spec *conv);
aw_status aw_cpu_require_no_folding(const aw_conv_spec *conv);
aw_status aw_cpu_require_f32_sums(const aw_conv_spec *conv);
aw_status aw_cpu_require_small_groups(const aw_conv_spec *conv);

/* Workspaces are aligned to 16 bytes only, so solvers reserve a line more and start on one. */
static inline char *aw_line_start(char *memory) {
    return memory + (-(uintptr_t)memory & (AW_LINE_BYTES - 1));
}

#endif
