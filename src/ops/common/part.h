/* A part: another operator's problem, solved inside a solver's program, perhaps many times over. */
#ifndef AW_OPS_COMMON_PART_H
#define AW_OPS_COMMON_PART_H

#include "plan/solver.h"

/* A solver refuses to repeat a part more often than this, for each time takes steps of its own. */
enum { AW_MOST_REPEATS = 1 << 14 };

typedef struct aw_part {
    aw_program program;
    double microseconds;
} aw_part;

/* Takes the cost model's choice, and destroys the problem. Free `program` even on failure. */
aw_status aw_part_solve(aw_part *part, aw_problem *problem, const aw_device_info *device);

int64_t aw_part_scratch_bytes(const aw_part *part);

/* Adds the part's steps, with its operands at the given places. Its weights are read raw. */
aw_status aw_part_add(aw_program *program, const aw_part *part, const aw_place *operands,
                      aw_place scratch);

/* The same with a place of its own for packed weights. In AW_SLOT_PACKED, they can be packed ahead.
 */
aw_status aw_part_add_packed(aw_program *program, const aw_part *part, const aw_place *operands,
                             aw_place workspace, aw_place packed);

/* The matrix in the last two axes of a tensor, aligned as it is anywhere along the others. */
aw_tensor_desc aw_matrix_within(const aw_tensor_desc *tensor);

/* Element `offset` of a tensor whose element 0 is at `origin`. */
static inline aw_place aw_place_at(aw_place origin, aw_dtype dtype, int64_t offset) {
    return (aw_place){origin.slot, origin.offset + offset * (int64_t)aw_dtype_size(dtype)};
}

#endif
