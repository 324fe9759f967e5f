/* AMD's builtins and attributes. tile/amdgcn.cuh itself follows, and is built as it stands. */
#ifndef SIM_AMDGCN_CUH
#define SIM_AMDGCN_CUH

#define amdgpu_flat_work_group_size(least, most) SIM_LAUNCH_BOUND(most)
#define always_inline unused /* it only makes the build slow */

#define AMDGCN_ARGUMENT_ADDRESS(args) &args
#define __builtin_amdgcn_workitem_id_x() threadIdx.x
#define __builtin_amdgcn_workgroup_id_x() blockIdx.x
#define __builtin_amdgcn_workgroup_id_y() blockIdx.y
#define __builtin_amdgcn_workgroup_id_z() blockIdx.z
#define __builtin_amdgcn_fence(...)
#define __builtin_amdgcn_s_barrier __syncthreads
#define __builtin_amdgcn_wave_barrier sim_wave_barrier
#define __builtin_amdgcn_ds_bpermute(byte, word) sim_shuffle(word, (byte) / 4)
#define __builtin_amdgcn_exp2f(x) sim::flush_subnormal(exp2f(x))
#define __builtin_amdgcn_rcpf(x) sim::flush_subnormal(1 / sim::flush_subnormal(x))

/* The operands' size ties a builtin to its vector types. The modifiers of MFMA are not modelled. */
#define SIM_MATRIX(builtin, instruction, operand_bytes)                                            \
    template <class Operand, class Sum>                                                            \
    Sum __builtin_amdgcn_##builtin(Operand a, Operand b, Sum d, int cbsz = 0, int abid = 0,        \
                                   int blgp = 0) {                                                 \
        static_assert(sizeof a == (operand_bytes));                                                \
        if (cbsz || abid || blgp)                                                                  \
            sim_fault("MFMA's modifiers are not modelled");                                        \
        sim_##instruction(&d, &a, &b);                                                             \
        return d;                                                                                  \
    }

SIM_MATRIX(mfma_f32_16x16x4f32, mfma_16x16x4_f32, 4)
SIM_MATRIX(mfma_f32_16x16x16f16, mfma_16x16x16_f16, 8)
SIM_MATRIX(mfma_f32_16x16x16bf16_1k, mfma_16x16x16_bf16, 8)
SIM_MATRIX(mfma_f32_16x16x32_f16, mfma_16x16x32_f16, 16)
SIM_MATRIX(mfma_f32_16x16x32_bf16, mfma_16x16x32_bf16, 16)
SIM_MATRIX(wmma_f32_16x16x16_f16_w32, wmma_gfx11_f16, 32)
SIM_MATRIX(wmma_f32_16x16x16_bf16_w32, wmma_gfx11_bf16, 32)
SIM_MATRIX(wmma_f32_16x16x16_f16_w32_gfx12, wmma_gfx12_f16, 16)
SIM_MATRIX(wmma_f32_16x16x16_bf16_w32_gfx12, wmma_gfx12_bf16, 16)

template <class Pair> float __builtin_amdgcn_fdot2(Pair a, Pair b, float sum, bool clamp) {
    if (clamp)
        sim_fault("clamping is not modelled");
    return (float)a[0] * (float)b[0] + (float)a[1] * (float)b[1] + sum;
}

inline int __builtin_amdgcn_sudot4(bool a_signed, int a, bool b_signed, int b, int sum,
                                   bool clamp) {
    if (!a_signed || !b_signed || clamp)
        sim_fault("only signed bytes without clamping are modelled");
    return sim::dot4(a, b, sum);
}

#define __builtin_amdgcn_sdot4(a, b, ...) __builtin_amdgcn_sudot4(true, a, true, b, __VA_ARGS__)

/* Of the simulated targets, only gfx1010 lacks the dot products. */
#undef __has_builtin
#define __has_builtin(name) SIM_HAS##name
#ifndef __gfx1010__
#define SIM_HAS__builtin_amdgcn_fdot2 1
#define SIM_HAS__builtin_amdgcn_sdot4 1
#endif

#endif
