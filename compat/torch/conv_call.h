/* A call of aten::_convolution or aten::convolution_backward. */
#ifndef AW_TORCH_CONV_CALL_H
#define AW_TORCH_CONV_CALL_H

#include "route.h"

#include <anywave/conv.h>

/* A route's passes, in the order of PyTorch's results, and its staged inputs. */
enum { FORWARD_PASS = 0, INPUT_PASS = 0, WEIGHT_PASS = 1, BIAS_PASS = 2 };
enum { STAGED_X, STAGED_DY };

/* PyTorch's global flags, as far as they bear on the call. */
typedef struct conv_flags {
    bool benchmark, cudnn, mkldnn;
    bool allow_tf32;  /* on a GPU */
    bool prefer_bf16; /* for float32 on the CPU */
} conv_flags;

typedef struct conv_call {
    bool backward;
    tensor x, w;
    tensor bias; /* forward */
    tensor dy;   /* backward */
    torch_mask mask;
    int_list stride, padding, dilation, output_padding;
    bool transposed;
    int64_t groups;
    conv_flags flags;
} conv_call;

static inline torch_optional_tensor optional_bias(const conv_call *call) {
    const torch_tensor *bias = call->bias.handle;
    return (torch_optional_tensor){bias ? bias->impl : NULL, bias != NULL};
}

/* The route_planner of both operators. */
const char *conv_plan(const void *planned_call, route *fresh);

#endif
