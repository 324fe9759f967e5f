/* What the operators other than convolution share. A problem is a pass, a descriptor and some
 * tensors, and one table of the descriptor's fields serves to check it, spell it and parse it. */
#ifndef AW_OPS_COMMON_SPEC_H
#define AW_OPS_COMMON_SPEC_H

#include "base/tensor.h"
#include "plan/solver.h"

#include <anywave/activate.h>
#include <anywave/attention.h>
#include <anywave/batch_norm.h>
#include <anywave/elementwise.h>
#include <anywave/kmeans.h>
#include <anywave/matmul.h>
#include <anywave/norm.h>
#include <anywave/pooling.h>
#include <anywave/topk.h>

typedef union aw_op_desc {
    size_t size;
    aw_elementwise_desc elementwise;
    aw_group_norm_desc norm;
    aw_matmul_desc matmul;
    aw_softmax_desc softmax;
    aw_attention_desc attention;
    aw_topk_desc topk;
    aw_knn_desc knn;
    aw_kmeans_desc kmeans;
    aw_activate_desc activate;
    aw_pooling_desc pooling;
    aw_batch_norm_desc batch_norm;
} aw_op_desc;

typedef struct aw_spec {
    aw_problem base;
    int64_t pass;
    aw_op_desc desc; /* with defaults filled in, and `scaled` always set */
} aw_spec;

typedef enum aw_field_kind {
    AW_FIELD_REAL,   /* a finite double */
    AW_FIELD_COUNT,  /* an int64_t that is not negative */
    AW_FIELD_SWITCH, /* a bool */
    AW_FIELD_NAMED,  /* an enum */
} aw_field_kind;

typedef struct aw_field {
    const char *name; /* in the descriptor, and as a flag */
    size_t offset;
    aw_field_kind kind;
    double usual;             /* what a line means by leaving it out */
    const char *const *names; /* of an enum's values; ends with NULL */
} aw_field;

#define AW_FIELD(desc, member, ...)                                                                \
    { #member, offsetof(desc, member), __VA_ARGS__ }

double aw_field_value(const aw_field *field, const aw_op_desc *desc);
void aw_field_set(const aw_field *field, aw_op_desc *desc, double value);

typedef struct aw_op {
    aw_operator base;
    size_t desc_bytes;
    const aw_field *fields;    /* ends with a NULL name */
    const char *const *passes; /* ends with NULL */

    /* Given the fields, and each tensor that is present as one that is read: fills in the defaults,
     * checks the whole, and marks the output. */
    aw_status (*check)(aw_spec *spec);
    double (*operations)(const aw_spec *spec);

    /* Optional. Sets a new problem of another operator that is the same thing, or leaves NULL. */
    aw_status (*lower)(const aw_spec *spec, aw_problem **problem);
} aw_op;

/* The members of aw_operator that are the same for every aw_op. */
#define AW_OP_BASE                                                                                 \
    .problem_bytes = sizeof(aw_spec), .describe = aw_spec_describe, .layer = aw_spec_layer

void aw_spec_describe(const aw_problem *problem, aw_problem_info *info);
double aw_spec_layer(const aw_problem *problem, char key[AW_LINE_TEXT]);

/* The `passes` of an operator that has only one. */
extern const char *const aw_forward_only[];

static inline const aw_spec *aw_spec_of(const aw_problem *problem) {
    return (const aw_spec *)problem;
}

static inline const aw_tensor_desc *aw_spec_tensor(const aw_spec *spec, int operand) {
    return &spec->base.operands[operand].tensor;
}

static inline bool aw_spec_has(const aw_spec *spec, int operand) {
    return spec->base.operands[operand].read || spec->base.operands[operand].written;
}

/* An operand's element 0, or AW_SLOT_NONE where it is absent. */
static inline aw_place aw_spec_place(const aw_spec *spec, int operand) {
    return (aw_place){aw_spec_has(spec, operand) ? AW_SLOT_OPERAND + operand : AW_SLOT_NONE};
}

/* The bodies of each operator's two public functions. */
aw_status aw_op_problem(const aw_op *op, int pass, const void *desc,
                        const aw_tensor_desc *const *tensors, int32_t tensor_count,
                        aw_problem **problem);
aw_status aw_op_call(const aw_op *op, aw_stream *stream, int pass, const void *desc,
                     const aw_tensor_desc *const *tensors, const void *const *operands,
                     int32_t operand_count);

#endif
