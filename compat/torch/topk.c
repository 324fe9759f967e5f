/* aten::topk, along any axis. */
#include "kernels.h"
#include "queue.h"

#include <anywave/topk.h>

typedef struct topk_call {
    tensor x;
    int64_t k, axis;
    bool largest;
} topk_call;

static void release_call(topk_call *call) {
    tensor_release(&call->x);
}

/* The library selects along the last axis, and takes any strides. */
static aw_tensor_desc with_axis_last(aw_tensor_desc desc, int64_t axis) {
    int64_t size = desc.shape[axis], stride = desc.strides[axis];
    for (; axis + 1 < desc.rank; axis++) {
        desc.shape[axis] = desc.shape[axis + 1];
        desc.strides[axis] = desc.strides[axis + 1];
    }
    desc.shape[axis] = size;
    desc.strides[axis] = stride;
    return desc;
}

static const char *topk_plan(const void *planned_call, route *fresh) {
    const topk_call *call = planned_call;
    aw_tensor_desc x;
    const char *refusal = tensor_describe(&call->x, &call->x, &x);
    if (refusal)
        return refusal;
    int64_t axis = call->axis < 0 ? call->axis + x.rank : call->axis;
    if (axis < 0 || axis >= x.rank || call->k < 1 || call->k > x.shape[axis])
        return "k or the axis is out of range";

    pass *planned = &fresh->passes[0];
    aw_tensor_desc result = x;
    result.shape[axis] = call->k;
    planned->output = desc_dense(&result, AW_CHANNELS_FIRST);
    aw_tensor_desc values = with_axis_last(planned->output, axis), indices = values;
    indices.dtype = AW_I64;
    x = with_axis_last(x, axis);

    const aw_tensor_desc *tensors[AW_TOPK_OPERANDS] = {&x, &values, &indices};
    const aw_topk_desc topk = {sizeof topk, .smallest = !call->largest};
    aw_problem *problem = NULL;
    aw_status status = aw_topk_problem(&topk, tensors, AW_TOPK_OPERANDS, &problem);
    if (status == AW_OK)
        status = queue_plan(fresh, planned, call->x.place, problem, false);
    return status == AW_OK ? NULL : aw_last_error();
}

static const char *run_selection(const topk_call *call, const route *chosen, tensor *values,
                                 tensor *indices) {
    const pass *planned = &chosen->passes[0];
    if (!tensor_new(call->x.place, call->x.dtype, &planned->output, values) ||
        !tensor_new(call->x.place, TORCH_I64, &planned->output, indices))
        return NO_MEMORY;
    SCOPED(queue_close) queue opened = {0};
    const char *failure = queue_open(&opened, chosen, call->x.place);
    const void *operands[AW_TOPK_OPERANDS] = {call->x.data, values->data, indices->data};
    return failure ? failure : queue_run(&opened, planned, operands, AW_TOPK_OPERANDS);
}

/* Leaves the results on the stack, or gives false. */
static bool handle(const topk_call *call, uint64_t *stack) {
    static const char NAME[] = "topk";
    key wanted;
    wanted.count = 0;
    key_add(&wanted, KEY_OF_TOPK);
    key_add(&wanted, call->x.place.type == TORCH_CPU ? queue_adopt_threads() : 0);
    key_add(&wanted, call->k);
    key_add(&wanted, call->axis);
    key_add(&wanted, call->largest);
    key_add_tensor(&wanted, &call->x);

    SCOPED(route_release) route *chosen = route_for(NAME, &wanted, topk_plan, call);
    SCOPED(tensor_release) tensor values = {0};
    SCOPED(tensor_release) tensor indices = {0};
    const char *failure =
        chosen && chosen->handled ? run_selection(call, chosen, &values, &indices) : NULL;
    if (!count_call(NAME, chosen, failure))
        return false;
    stack_give(&stack[0], &values.handle);
    stack_give(&stack[1], &indices.handle);
    return true;
}

/* self, k, dim, largest, sorted. Ours are always sorted, which the last of these allows. */
void topk_kernel(uint64_t *stack, uint64_t arguments, uint64_t results) {
    (void)arguments;
    SCOPED(release_call)
    topk_call call = {.k = (int64_t)stack[1], (int64_t)stack[2], stack_bool(stack[3])};
    tensor_take((torch_tensor *)stack[0], &call.x);
    if (routing && handle(&call, stack))
        return;
    torch_results best = torch.topk[call.x.place.type == TORCH_CPU ? TORCH_CPU : TORCH_GPU](
        call.x.handle, call.k, call.axis, call.largest, stack_bool(stack[4]));
    stack_give_results(stack, best, (int)results);
}
