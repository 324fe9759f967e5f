/* Every convolution in PyTorch, transposed or not, comes down to these two operators. Autograd,
 * autocast and vmap have done their part by then. */
#include "conv_call.h"
#include "kernels.h"
#include "queue.h"

static void release_call(conv_call *call) {
    tensor_release(&call->x);
    tensor_release(&call->w);
    tensor_release(&call->bias);
    tensor_release(&call->dy);
}

/* stride, padding, dilation, transposed, output_padding, groups */
static void take_window(const uint64_t *slots, conv_call *call) {
    stack_take_list(slots[0], &call->stride);
    stack_take_list(slots[1], &call->padding);
    stack_take_list(slots[2], &call->dilation);
    call->transposed = stack_bool(slots[3]);
    stack_take_list(slots[4], &call->output_padding);
    call->groups = (int64_t)slots[5];
}

static conv_flags read_flags(const tensor *x) {
    const void *context = torch.context();
    bool single = x->dtype == TORCH_F32;
    if (x->place.type == TORCH_CPU)
        return (conv_flags){
            .mkldnn = torch.mkldnn_enabled(context),
            .prefer_bf16 = single && torch.precision(context, TORCH_BACKEND_MKLDNN,
                                                     TORCH_OP_CONV) == TORCH_PRECISION_BF16,
        };
    return (conv_flags){
        .benchmark = torch.cudnn_benchmark(context),
        .cudnn = torch.cudnn_enabled(context),
        .allow_tf32 = single && torch.precision(context, TORCH_BACKEND_CUDA, TORCH_OP_CONV) ==
                                    TORCH_PRECISION_TF32,
    };
}

static void make_key(const conv_call *call, key *made) {
    const conv_flags *flags = &call->flags;
    const bool *wanted = call->mask.wanted;
    const bool switches[] = {call->backward,    call->transposed,  wanted[0],    wanted[1],
                             wanted[2],         flags->benchmark,  flags->cudnn, flags->mkldnn,
                             flags->allow_tf32, flags->prefer_bf16};
    int64_t bits = 0;
    for (size_t i = 0; i < sizeof switches; i++)
        bits = 2 * bits + switches[i];
    made->count = 0;
    key_add(made, KEY_OF_CONV);
    key_add(made, bits);
    key_add(made, call->x.place.type == TORCH_CPU ? queue_adopt_threads() : 0);
    key_add(made, call->groups);
    key_add_tensor(made, &call->x);
    key_add_tensor(made, &call->w);
    key_add_tensor(made, call->backward ? &call->dy : &call->bias);
    key_add_list(made, &call->stride);
    key_add_list(made, &call->padding);
    key_add_list(made, &call->dilation);
    key_add_list(made, &call->output_padding);
}

/* What a call allocates. */
typedef struct holdings {
    queue queue;
    tensor staged[MOST_STAGED], results[MOST_PASSES];
} holdings;

static void release_holdings(holdings *held) {
    for (int i = 0; i < MOST_STAGED; i++)
        tensor_release(&held->staged[i]);
    for (int i = 0; i < MOST_PASSES; i++)
        tensor_release(&held->results[i]);
    queue_close(&held->queue);
}

static bool stage(const tensor *input, const aw_tensor_desc *form, tensor *copy,
                  const void **address) {
    if (form->rank && (!tensor_new(input->place, input->dtype, form, copy) ||
                       torch.copy(copy->handle, input->handle, false)))
        return false;
    *address = form->rank ? copy->data : input->data;
    return true;
}

static const char *run_passes(const conv_call *call, const route *chosen, holdings *held) {
    static const aw_conv_operand GRADIENTS[] = {
        [INPUT_PASS] = AW_CONV_X, [WEIGHT_PASS] = AW_CONV_W, [BIAS_PASS] = AW_CONV_BIAS};
    const void *x = NULL, *dy = NULL;
    if (!stage(&call->x, &chosen->staged[STAGED_X], &held->staged[STAGED_X], &x) ||
        !stage(&call->dy, &chosen->staged[STAGED_DY], &held->staged[STAGED_DY], &dy))
        return NO_MEMORY;
    const char *failure = queue_open(&held->queue, chosen, call->x.place);
    for (int i = 0; i < MOST_PASSES && !failure; i++) {
        const pass *planned = &chosen->passes[i];
        if (!planned->plan)
            continue;
        if (!tensor_new(call->x.place, call->x.dtype, &planned->output, &held->results[i]))
            return NO_MEMORY;
        const void *operands[AW_CONV_OPERANDS] = {x, call->w.data, dy, call->bias.data};
        operands[call->backward ? GRADIENTS[i] : AW_CONV_Y] = held->results[i].data;
        failure = queue_run(&held->queue, planned, operands, AW_CONV_OPERANDS);
    }
    return failure;
}

/* Leaves the results on the stack, or gives false. */
static bool handle(const char *name, const conv_call *call, uint64_t *stack, int results) {
    key wanted;
    make_key(call, &wanted);
    SCOPED(route_release) route *chosen = route_for(name, &wanted, conv_plan, call);
    SCOPED(release_holdings) holdings held = {0};
    const char *failure = chosen && chosen->handled ? run_passes(call, chosen, &held) : NULL;
    if (!count_call(name, chosen, failure))
        return false;
    for (int i = 0; i < results; i++)
        stack_give(&stack[i], &held.results[i].handle);
    return true;
}

/* input, weight, bias, the window, benchmark, deterministic, cudnn_enabled, allow_tf32 */
void convolution_kernel(uint64_t *stack, uint64_t arguments, uint64_t results) {
    (void)arguments;
    SCOPED(release_call) conv_call call = {.mask.wanted[FORWARD_PASS] = true};
    uint64_t bias = 0;
    tensor_take((torch_tensor *)stack[0], &call.x);
    tensor_take((torch_tensor *)stack[1], &call.w);
    if (stack_take_optional(stack[2], &bias))
        tensor_take((torch_tensor *)bias, &call.bias);
    take_window(stack + 3, &call);
    bool benchmark = stack_bool(stack[9]), deterministic = stack_bool(stack[10]);
    bool cudnn = stack_bool(stack[11]), allow_tf32 = stack_bool(stack[12]);

    if (routing) {
        call.flags = read_flags(&call.x);
        call.flags.allow_tf32 &= allow_tf32; /* a traced model carries a flag of its own */
        if (handle("convolution", &call, stack, (int)results))
            return;
    }
    const torch_optional_tensor optional = optional_bias(&call);
    torch_results y = torch.convolution(
        call.x.handle, call.w.handle, &optional, ints_of(&call.stride), ints_of(&call.padding),
        ints_of(&call.dilation), call.transposed, ints_of(&call.output_padding), call.groups,
        benchmark, deterministic, cudnn, allow_tf32);
    stack_give_results(stack, y, (int)results);
}

/* grad_output, input, weight, bias_sizes, the window, output_mask */
void convolution_backward_kernel(uint64_t *stack, uint64_t arguments, uint64_t results) {
    (void)arguments;
    SCOPED(release_call) conv_call call = {.backward = true};
    int_list bias_sizes = {0}, mask = {0};
    uint64_t sizes = 0;
    tensor_take((torch_tensor *)stack[0], &call.dy);
    tensor_take((torch_tensor *)stack[1], &call.x);
    tensor_take((torch_tensor *)stack[2], &call.w);
    bool has_sizes = stack_take_optional(stack[3], &sizes);
    if (has_sizes)
        stack_take_list(sizes, &bias_sizes);
    take_window(stack + 4, &call);
    stack_take_list(stack[10], &mask);
    for (int i = 0; i < MOST_PASSES; i++)
        call.mask.wanted[i] = stack_bool((uint64_t)mask.values[i]);

    if (routing) {
        call.flags = read_flags(&call.x);
        if (handle("convolution_backward", &call, stack, (int)results))
            return;
    }
    bool on_gpu = call.dy.place.type == TORCH_GPU || call.x.place.type == TORCH_GPU ||
                  call.w.place.type == TORCH_GPU;
    torch_results gradients = torch.convolution_backward[on_gpu ? TORCH_GPU : TORCH_CPU](
        call.dy.handle, call.x.handle, call.w.handle,
        (torch_optional_ints){ints_of(&bias_sizes), has_sizes}, ints_of(&call.stride),
        ints_of(&call.padding), ints_of(&call.dilation), call.transposed,
        ints_of(&call.output_padding), call.groups, call.mask);
    stack_give_results(stack, gradients, (int)results);
}
