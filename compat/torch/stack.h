/* A kernel's arguments and results, on the dispatcher's stack. */
#ifndef AW_TORCH_STACK_H
#define AW_TORCH_STACK_H

#include "abi.h"

/* A variable that is released however its block is left, PyTorch's exceptions included. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Cut off at a length that is wrong for every operator, so that PyTorch still refuses it. */
typedef struct int_list {
    size_t count;
    int64_t values[8];
} int_list;

static inline torch_ints ints_of(const int_list *list) {
    return (torch_ints){list->values, list->count};
}

static inline bool stack_bool(uint64_t slot) {
    return (uint8_t)slot;
}

/* These free what the slot holds, or hand it to the caller. */
void stack_take_list(uint64_t slot, int_list *list);
bool stack_take_optional(uint64_t slot, uint64_t *inner);

/* Moves a tensor to the stack and leaves NULL behind. A NULL one becomes Python's None. */
void stack_give(uint64_t *slot, torch_tensor **handle);

/* The same, for what one of PyTorch's own kernels returned. */
void stack_give_results(uint64_t *stack, torch_results results, int count);

#endif
