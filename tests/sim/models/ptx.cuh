/* Takes the place of tile/ptx.cuh, whose assembly the host cannot build. */
#ifndef AW_TILE_PTX_CUH
#define AW_TILE_PTX_CUH

#define DEVICE static inline
#define KERNEL(threads, blocks) extern "C" void __launch_bounds__(threads, blocks)
#define arguments_at(args) (&(args))
#define in_device_memory(address) (address)

#define SIM_FROM_SM(first)                                                                         \
    (__CUDA_ARCH__ >= 10 * (first) ? (void)0 : sim_fault("%s needs sm_%d", __func__, first))

DEVICE char *shared_memory(void) {
    return (char *)sim_dynamic_shared;
}

DEVICE int thread_id(void) {
    return (int)threadIdx.x;
}

DEVICE u32 block_x(void) {
    return blockIdx.x;
}

DEVICE u32 block_y(void) {
    return blockIdx.y;
}

DEVICE u32 block_z(void) {
    return blockIdx.z;
}

DEVICE void barrier(void) {
    __syncthreads();
}

DEVICE void wave_barrier(void) {
    sim_wave_barrier();
}

DEVICE u32 shuffle(u32 word, int lane) {
    return sim_shuffle(word, lane);
}

DEVICE u32 multiply_high(u32 a, u32 b) {
    return (u32)((u64)a * b >> 32);
}

DEVICE u64 multiply_high64(u64 a, u64 b) {
    return (u64)((unsigned __int128)a * b >> 64);
}

DEVICE float fast_tanh(float x) {
    return tanhf(x);
}

DEVICE float fast_exp2(float x) {
    return sim::flush_subnormal(exp2f(x));
}

DEVICE float fast_reciprocal(float x) {
    return sim::flush_subnormal(1 / sim::flush_subnormal(x));
}

DEVICE float f16_to_float(u16 bits) {
    return sim::unpack<_Float16>(bits, 0);
}

DEVICE u32 pack_f16(float low, float high) {
    return __builtin_bit_cast(u16, (_Float16)low) | (u32) __builtin_bit_cast(u16, (_Float16)high)
                                                        << 16;
}

#if __CUDA_ARCH__ >= 800
DEVICE u32 sim_round_to_bf16(float value) {
    u32 bits = __builtin_bit_cast(u32, value), kept = bits >> 16, lost = bits & 0xffff;
    return value != value ? 0x7fff : kept + (lost > 0x8000 || (lost == 0x8000 && kept % 2));
}

DEVICE u32 pack_bf16(float low, float high) {
    return sim_round_to_bf16(low) | sim_round_to_bf16(high) << 16;
}
#else
#include "tile/bf16.cuh"
#endif

/* Kernels never overlap here. */
DEVICE void wait_for_previous_kernel(void) {}

DEVICE void let_next_kernel_start(void) {}

DEVICE u32 ptx_shared_address(const void *pointer) {
    return sim_shared_address(pointer);
}

DEVICE i32 ptx_dp4a(u32 a, u32 b, i32 sum) {
    return sim::dot4(a, b, sum);
}

DEVICE u32 ptx_cvt_tf32(u32 bits) {
    SIM_FROM_SM(80);
    return (bits & 0x7f800000) == 0x7f800000 ? bits : (bits + 0x1000) & ~0x1fffU;
}

/* A wrapper whose instruction is modelled in instructions.h. */
#define SIM_PTX(first, name, parameters, call)                                                     \
    DEVICE void ptx_##name parameters {                                                            \
        SIM_FROM_SM(first);                                                                        \
        call;                                                                                      \
    }

#define SIM_COPY (void *to, const void *from, u32 bytes)
#define SIM_LOAD (u32 word[4], const void *row)
#define SIM_MMA(sum) (sum d[4], const u32 a[4], const u32 b[2])

/* clang-format off */
SIM_PTX(80, cp_async_cg, SIM_COPY, sim_cp_async(to, from, 16, bytes))
SIM_PTX(80, cp_async_ca, SIM_COPY, sim_cp_async(to, from, 16, bytes))
SIM_PTX(80, cp_async_ca_8, SIM_COPY, sim_cp_async(to, from, 8, bytes))
SIM_PTX(80, cp_async_ca_4, SIM_COPY, sim_cp_async(to, from, 4, bytes))
SIM_PTX(80, cp_async_commit, (void), sim_cp_async_commit())
SIM_PTX(80, cp_async_wait, (int pending), sim_cp_async_wait(pending))
SIM_PTX(75, ldmatrix_x4, SIM_LOAD, sim_ldmatrix_x4(word, row, false))
SIM_PTX(75, ldmatrix_x4_trans, SIM_LOAD, sim_ldmatrix_x4(word, row, true))
SIM_PTX(75, mma_m16n8k8_f16, (float d[4], const u32 a[2], u32 b), sim_mma_m16n8k8_f16(d, a, &b))
SIM_PTX(75, mma_m8n8k16_s8, (i32 d[2], u32 a, u32 b), sim_mma_m8n8k16_s8(d, &a, &b))
SIM_PTX(80, mma_m16n8k16_f16, SIM_MMA(float), sim_mma_m16n8k16_f16(d, a, b))
SIM_PTX(80, mma_m16n8k16_bf16, SIM_MMA(float), sim_mma_m16n8k16_bf16(d, a, b))
SIM_PTX(80, mma_m16n8k8_tf32, SIM_MMA(float), sim_mma_m16n8k8_tf32(d, a, b))
SIM_PTX(80, mma_m16n8k32_s8, SIM_MMA(i32), sim_mma_m16n8k32_s8(d, a, b))
/* clang-format on */

#endif
