#include "ops/common/loops.h"

#include "base/arithmetic.h"
#include "base/tensor.h"

void aw_loops_insert(aw_loops *loops, int at, aw_loop loop) {
    if (loop.size == 1)
        return;
    for (int i = loops->count++; i > at; i--)
        loops->loop[i] = loops->loop[i - 1];
    loops->loop[at] = loop;
}

aw_loop aw_loops_take(aw_loops *loops, int at) {
    if (at >= loops->count)
        return (aw_loop){1};
    aw_loop taken = loops->loop[at];
    for (loops->count--; at < loops->count; at++)
        loops->loop[at] = loops->loop[at + 1];
    return taken;
}

static bool continues(const aw_loop *inner, const aw_loop *outer) {
    bool same = true;
    for (int t = 0; t < AW_LOOP_TENSORS; t++)
        same = same && outer->stride[t] == inner->size * inner->stride[t];
    return same;
}

void aw_loops_order(aw_loops *loops, int tensor) {
    aw_loops sorted = {0};
    for (const aw_loop *loop = loops->loop; loop < loops->loop + loops->count; loop++) {
        int at = sorted.count;
        while (at && aw_abs(sorted.loop[at - 1].stride[tensor]) > aw_abs(loop->stride[tensor]))
            at--;
        aw_loops_insert(&sorted, at, *loop);
    }
    for (int i = sorted.count - 1; i > 0; i--)
        if (continues(&sorted.loop[i - 1], &sorted.loop[i]))
            sorted.loop[i - 1].size *= aw_loops_take(&sorted, i).size;
    *loops = sorted;
}

int aw_loops_adjacent(const aw_loops *loops, int tensor) {
    for (int i = 0; i < loops->count; i++)
        if (loops->loop[i].stride[tensor] == 1)
            return i;
    return -1;
}

int64_t aw_loops_volume(const aw_loops *loops) {
    int64_t volume = 1;
    for (int i = 0; i < loops->count; i++)
        volume *= loops->loop[i].size;
    return volume;
}

aw_loop aw_loop_in_steps(aw_loop loop, int64_t step) {
    loop.size = aw_ceil_div(loop.size, step);
    for (int t = 0; t < AW_LOOP_TENSORS; t++)
        loop.stride[t] *= step;
    return loop;
}

void aw_loops_offsets(const aw_loops *loops, int64_t index, int64_t offsets[AW_LOOP_TENSORS]) {
    for (int t = 0; t < AW_LOOP_TENSORS; t++)
        offsets[t] = 0;
    for (const aw_loop *loop = loops->loop; loop < loops->loop + loops->count; loop++) {
        for (int t = 0; t < AW_LOOP_TENSORS; t++)
            offsets[t] += index % loop->size * loop->stride[t];
        index /= loop->size;
    }
}

bool aw_loops_keep_aligned(const aw_loops *loops, int tensor, const aw_tensor_desc *desc) {
    int64_t steps = 0;
    for (int i = 0; i < loops->count; i++)
        steps |= loops->loop[i].stride[tensor];
    return desc->alignment >= AW_VECTOR_BYTES &&
           steps % (int64_t)(AW_VECTOR_BYTES / aw_dtype_size(desc->dtype)) == 0;
}
