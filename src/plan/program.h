/* A program: the steps that solve a problem, with holes where the addresses will go.
 *
 * It is plain data, made without a device. A solver adds steps; the plan loads their kernels, and
 * at each run copies a step's arguments, fills the holes and queues it.
 */
#ifndef AW_PLAN_PROGRAM_H
#define AW_PLAN_PROGRAM_H

#include "runtime/source.h"
#include "runtime/stream.h"

enum { AW_MAX_OPERANDS = 12, AW_MAX_BINDINGS = 12 };

/* The buffers of a run. Operand i is AW_SLOT_OPERAND + i. */
enum {
    AW_SLOT_NONE, /* binds NULL */
    AW_SLOT_WORKSPACE,
    AW_SLOT_PACKED,
    AW_SLOT_OPERAND,
    AW_SLOTS = AW_SLOT_OPERAND + AW_MAX_OPERANDS
};

/* An address that is not known yet. */
typedef struct aw_place {
    int64_t slot;
    int64_t offset; /* bytes */
} aw_place;

typedef struct aw_binding {
    size_t field; /* offset in the arguments */
    aw_place place;
    aw_tensor_map_desc map; /* with a rank, the field is a tensor map instead of a pointer */
} aw_binding;

typedef aw_status (*aw_kernel_visitor)(void *context, const aw_kernel_spec *kernel);

/* The small kernels that take a step's place, or join it, at other sizes of the same layer. They
 * are compiled together with it. */
typedef struct aw_step_variants {
    aw_status (*visit)(aw_dtype dtype, aw_kernel_visitor visitor, void *context);
    aw_dtype dtype;
} aw_step_variants;

typedef struct aw_step {
    aw_kernel_spec kernel; /* on a GPU */
    aw_launch_shape shape;
    aw_step_variants variants; /* optional */
    aw_task_fn task;           /* on the CPU */
    int64_t tasks;
    aw_call_fn call; /* into a vendor's library */
    /* Optional. Opens that library when the plan is made, and may change the step's arguments. */
    aw_status (*prepare)(aw_device *device, void *arguments);

    /* The step reads only the weights and writes only AW_SLOT_PACKED, so it can be done once ahead.
     * The other steps of such a program must not read the weights. Done ahead, it never starts
     * early. */
    bool packs;

    const void *arguments;
    size_t argument_bytes; /* at most AW_ARGUMENT_BYTES */
    int binding_count;
    aw_binding bindings[AW_MAX_BINDINGS];
    void *function; /* the loaded kernel; the plan's business */
} aw_step;

typedef struct aw_program {
    int step_count;
    aw_step *steps;
    size_t workspace_bytes, packed_bytes;
} aw_program;

/* `field` points into step->arguments, at a pointer or at a tensor map. */
void aw_step_bind(aw_step *step, const void *field, aw_place place);
void aw_step_bind_map(aw_step *step, const void *field, aw_place place,
                      const aw_tensor_map_desc *map);

/* Copies the step and its arguments. */
aw_status aw_program_add(aw_program *program, const aw_step *step);

/* Set bytes aside, 16-aligned at least, and undefined at the start of each run. */
aw_place aw_program_workspace(aw_program *program, int64_t bytes);
aw_place aw_program_packed(aw_program *program, int64_t bytes);

void aw_program_free(aw_program *program);

aw_status aw_program_load(aw_program *program, aw_device *device);

typedef enum aw_steps { AW_ALL_STEPS, AW_PACKING_STEPS, AW_OTHER_STEPS } aw_steps;

aw_status aw_program_run(const aw_program *program, aw_steps which, aw_stream *stream,
                         const void *const slots[AW_SLOTS]);

#endif
