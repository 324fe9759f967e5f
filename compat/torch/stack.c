#include "stack.h"

void stack_take_list(uint64_t slot, int_list *list) {
    const size_t room = sizeof list->values / sizeof *list->values;
    list->count = 0;
    torch.list_size((void *)slot, &list->count);
    if (list->count > room)
        list->count = room;
    for (size_t i = 0; i < list->count; i++)
        torch.list_item((void *)slot, i, (uint64_t *)&list->values[i]);
    torch.list_delete((void *)slot);
}

bool stack_take_optional(uint64_t slot, uint64_t *inner) {
    if (!slot)
        return false;
    *inner = *(uint64_t *)slot;
    torch.operator_delete((void *)slot);
    return true;
}

void stack_give(uint64_t *slot, torch_tensor **handle) {
    if (!*handle)
        torch.undefined(handle);
    *slot = (uint64_t)*handle;
    *handle = NULL;
}

void stack_give_results(uint64_t *stack, torch_results results, int count) {
    for (int i = 0; i < count; i++) {
        torch_tensor *handle = NULL;
        torch.undefined(&handle); /* which holds no reference that would need dropping */
        handle->impl = results.impl[count - 1 - i];
        stack[i] = (uint64_t)handle;
    }
}
