/* A trial's random data: what it is, and its buffers on a device. */
#ifndef AW_PLAN_TRIAL_DATA_H
#define AW_PLAN_TRIAL_DATA_H

#include "plan/problem.h"
#include "plan/trial_args.h"

/* Floating-point values are uniform between -1 and 1, and use every bit of their type. */
aw_random_data aw_random_operand(const aw_problem *problem, uint64_t seed, int operand);
double aw_random_rms(aw_random_data data);

int64_t aw_index_offset(const aw_tensor_desc *tensor, const int64_t *index);

/* The one GPU kernel that trials launch. */
aw_kernel_spec aw_trial_kernel(void);

/* A tensor between two guards. Whatever is not an element holds the poison: a NaN, or -1. */
typedef struct aw_trial_buffer {
    aw_tensor_desc tensor;
    aw_random_data data;
    char *memory, *origin; /* the allocation, and element 0 */
    size_t bytes;
} aw_trial_buffer;

/* A stream, and the device memory through which results come back from it. */
typedef struct aw_trial_probe {
    aw_stream *stream;
    void *results;
} aw_trial_probe;

aw_status aw_trial_probe_open(aw_trial_probe *probe, aw_device *device);
void aw_trial_probe_close(aw_trial_probe *probe);

/* Allocates for the buffer's tensor. Where that declares under 16 bytes of alignment, it gets no
 * more. A tight buffer has no guards. */
aw_status aw_trial_buffer_allocate(aw_trial_buffer *buffer, aw_device *device, bool tight);

aw_status aw_trial_poison(const aw_trial_probe *probe, const aw_trial_buffer *buffer);

/* Poisons the buffer, and then gives the elements their values. */
aw_status aw_trial_fill(const aw_trial_probe *probe, const aw_trial_buffer *buffer);

/* These wait for the stream. */
aw_status aw_trial_tally_elements(const aw_trial_probe *probe, const aw_trial_buffer *buffer,
                                  aw_trial_tally *tally);

/* Counts changes in the guards and the gaps, given the elements' tally. */
aw_status aw_trial_count_strays(const aw_trial_probe *probe, const aw_trial_buffer *buffer,
                                const aw_trial_tally *elements, int64_t *strays);

/* Replaces each offset by the bits of the element there. */
aw_status aw_trial_pick(const aw_trial_probe *probe, const aw_trial_buffer *buffer,
                        aw_trial_bits *picks, int64_t count);

#endif
