/* A plugin with one kernel, for GPUs and the CPU. It exports nothing: loading it is enough. */
#include "gate.h"

#include <anywave/kernel.h>

#include <math.h>

static const char source[] =
    "struct gate_arguments { float *out; const float *in; int count; float sharpness; };\n"
    "extern \"C\" __global__ void gate(gate_arguments a) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < a.count)\n"
    "        a.out[i] = a.in[i] / (1 + expf(-a.sharpness * a.in[i]));\n"
    "}\n";

static void gate_on_cpu(const void *arguments, const aw_cpu_block *block) {
    const gate_arguments *a = arguments;
    int first = (int)(block->index[0] * block->threads), end = first + (int)block->threads;
    for (int i = first; i < end && i < a->count; i++)
        a->out[i] = a->in[i] / (1 + expf(-a->sharpness * a->in[i]));
}

static const aw_kernel_desc kernels[] = {
    AW_KERNEL("example.gate", gate_arguments, .cpu = gate_on_cpu, .entry = "gate"),
};

AW_MODULE(gating, kernels, .source = source)
