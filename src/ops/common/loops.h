/* Nests of loops that step through several tensors together. */
#ifndef AW_OPS_COMMON_LOOPS_H
#define AW_OPS_COMMON_LOOPS_H

#include <anywave/core.h>

enum { AW_LOOP_TENSORS = 4, AW_MAX_LOOPS = AW_MAX_RANK };

typedef struct aw_loop {
    int64_t size;
    int64_t stride[AW_LOOP_TENSORS]; /* in elements */
} aw_loop;

typedef struct aw_loops {
    int count;
    aw_loop loop[AW_MAX_LOOPS]; /* innermost first */
} aw_loops;

/* Puts a loop in at a place, unless its size is 1. There must be room. */
void aw_loops_insert(aw_loops *loops, int at, aw_loop loop);

/* Removes a loop. Past the last there are loops of size 1. */
aw_loop aw_loops_take(aw_loops *loops, int at);

/* Sorts by one tensor's strides, and joins the neighbours that are one run in every tensor. */
void aw_loops_order(aw_loops *loops, int tensor);

/* The place of the first loop in which a tensor's elements are adjacent, or -1. */
int aw_loops_adjacent(const aw_loops *loops, int tensor);

int64_t aw_loops_volume(const aw_loops *loops);

/* The loop that takes `step` turns of another at a time. */
aw_loop aw_loop_in_steps(aw_loop loop, int64_t step);

/* Each tensor's offset at the nest's turn `index`. */
void aw_loops_offsets(const aw_loops *loops, int64_t index, int64_t offsets[AW_LOOP_TENSORS]);

/* Whether every turn leaves a tensor's address a multiple of 16 bytes. */
bool aw_loops_keep_aligned(const aw_loops *loops, int tensor, const aw_tensor_desc *desc);

#endif
