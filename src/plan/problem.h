/* What plan/ knows of every operator and its problems. */
#ifndef AW_PLAN_PROBLEM_H
#define AW_PLAN_PROBLEM_H

#include "plan/program.h"

#include <anywave/line.h>

typedef struct aw_solver aw_solver;
struct aw_config;
struct aw_offers;

/* One output as the reference gives it, with what its accuracy bound depends on. */
typedef struct aw_expected {
    double value;
    double linear; /* before any activation */
    double spread; /* the root of the number of terms in the sum, times the rms of each factor */
    bool lacked_memory; /* so that the rest is unknown */
} aw_expected;

typedef struct aw_operator {
    const char *name;
    size_t problem_bytes;
    int operand_count;
    const char *const *operand_names;
    const aw_solver *const *solvers; /* ends with NULL */

    /* Fills `pass`, `operations` and `line`. */
    void (*describe)(const aw_problem *problem, aw_problem_info *info);

    /* Spells what the problem shares with the same layer at any other batch or image size, and
     * gives a measure of its size. */
    double (*layer)(const aw_problem *problem, char key[AW_LINE_TEXT]);

    /* The output at `index`, where each input is aw_random_operand(problem, seed, operand). */
    aw_expected (*reference)(const aw_problem *problem, uint64_t seed, const int64_t *index);

    /* Optional. The cost of one such output, where that is far above its share of `operations`. */
    double (*reference_operations)(const aw_problem *problem);

    /* An output may be off by epsilon * (|value| + 4 * max(spread, the rms of `linear`)). */
    double (*epsilon)(const aw_problem *problem);

    /* In place of `reference` and `epsilon`, where more than one operand may be written. */
    aw_expected (*reference_of)(const aw_problem *problem, uint64_t seed, int output,
                                const int64_t *index);
    double (*epsilon_of)(const aw_problem *problem, int output);

    /* Optional, for operators whose kernels depend on the size. Makes the same layer at the
     * index-th of a few sizes that between them call for every kind of kernel; AW_NOT_FOUND past
     * the last. */
    aw_status (*resized)(const aw_problem *problem, int index, aw_problem **resized);

    /* Optional. They are called in place of a solver's own two, and add the steps for whatever part
     * of a problem that solver knows nothing of. */
    aw_status (*offer)(const aw_solver *solver, const aw_problem *problem,
                       const aw_device_info *device, struct aw_offers *offers);
    aw_status (*build)(const aw_solver *solver, const aw_problem *problem,
                       const aw_device_info *device, const struct aw_config *config,
                       aw_program *program);
    const aw_kernel_spec *kernel; /* one that only those steps launch */
} aw_operator;

typedef struct aw_operand {
    bool read, written; /* neither, where the problem does not use it */
    bool weights;       /* what aw_packed_create takes */
    bool may_be_output; /* an input that may have exactly the output's address */
    bool positive;      /* an input whose values cannot be negative */
    bool summary;       /* an output that depends on all of another, and so has no reference */
    int32_t choices;    /* unless 0, an input of integers from 0 to below this */
    aw_tensor_desc tensor;
} aw_operand;

/* The first member of an operator's own struct. That struct is zeroed before it is filled and holds
 * no pointer to itself, so problems are copied, compared and hashed as bytes. */
struct aw_problem {
    const aw_operator *op;
    aw_operand operands[AW_MAX_OPERANDS];
};

/* Copies and checks a caller's tensor, as one that is read. Equal problems get equal bytes:
 * whatever does not affect an address becomes zero. */
aw_status aw_operand_read(aw_operand *operand, const aw_tensor_desc *given, const char *name);

typedef struct aw_placed_tensors {
    const aw_tensor_desc *present[AW_MAX_OPERANDS]; /* into `copies`, or NULL */
    aw_tensor_desc copies[AW_MAX_OPERANDS];
} aw_placed_tensors;

/* For the one-call helpers: a caller's tensors, with the alignments that their addresses have. */
aw_status aw_tensors_at(const aw_operator *op, const aw_tensor_desc *const *tensors,
                        const void *const *addresses, int32_t count, aw_placed_tensors *placed);

/* Refuses addresses that are missing, misaligned, or equal where they may not be. */
aw_status aw_problem_check_addresses(const aw_problem *problem, const aw_device_info *device,
                                     const void *const *addresses, bool with_weights);

aw_status aw_problem_check_alignment(const aw_problem *problem, const aw_device_info *device,
                                     int operand, const void *address);

/* The first operand that is written. Only it may be at an input's address. */
int aw_problem_output(const aw_problem *problem);

/* The operator's reference and epsilon for an operand that is written. */
aw_expected aw_problem_reference(const aw_problem *problem, uint64_t seed, int output,
                                 const int64_t *index);
double aw_problem_epsilon(const aw_problem *problem, int output);

/* Whether there is nothing to write. */
bool aw_problem_is_empty(const aw_problem *problem);

#endif
