/* NVIDIA's instructions, a thin wrapper for each. base.cuh describes the unprefixed ones. */
#ifndef AW_TILE_PTX_CUH
#define AW_TILE_PTX_CUH

#define DEVICE __device__ __forceinline__
#define KERNEL(threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks)

#define arguments_at(args) (&(args))
#define in_device_memory(address) (address)

DEVICE char *shared_memory(void) {
    extern __shared__ __align__(128) char dynamic_shared[];
    return dynamic_shared;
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
    __syncwarp();
}

DEVICE u32 shuffle(u32 word, int lane) {
    return __shfl_sync(~0U, word, lane);
}

DEVICE u32 multiply_high(u32 a, u32 b) {
    return __umulhi(a, b);
}

DEVICE u64 multiply_high64(u64 a, u64 b) {
    return __umul64hi(a, b);
}

#if __CUDA_ARCH__ >= 750
/* To a relative error of 2^-11. */
DEVICE float fast_tanh(float x) {
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
}
#endif

DEVICE float fast_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE float fast_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE float f16_to_float(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

#if __CUDA_ARCH__ >= 800
DEVICE u32 pack_f16(float low, float high) {
    u32 pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

DEVICE u32 pack_bf16(float low, float high) {
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}
#else
DEVICE u32 pack_f16(float low, float high) {
    u16 half[2];
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half[0]) : "f"(low));
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half[1]) : "f"(high));
    return half[0] | (u32)half[1] << 16;
}

#include "tile/bf16.cuh"
#endif

DEVICE void wait_for_previous_kernel(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

DEVICE void let_next_kernel_start(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

DEVICE u32 ptx_shared_address(const void *pointer) {
    return (u32)__cvta_generic_to_shared(pointer);
}

/* sum + the dot product of four signed bytes. */
DEVICE i32 ptx_dp4a(u32 a, u32 b, i32 sum) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

/* From sm_80. Each copies `bytes`, which is its size or 0, and fills the rest with zeros. The ca
 * forms go through L1. */
#define PTX_CP_ASYNC(cache, size)                                                                  \
    asm volatile("{ .reg .pred skip; setp.eq.u32 skip, %2, 0;"                                     \
                 " cp.async." cache ".shared.global.L2::128B [%0], [%1], " size ", skip; }"        \
                 :                                                                                 \
                 : "r"(ptx_shared_address(to)), "l"(from), "r"(bytes)                              \
                 : "memory")

DEVICE void ptx_cp_async_cg(void *to, const void *from, u32 bytes) {
    PTX_CP_ASYNC("cg", "16");
}

DEVICE void ptx_cp_async_ca(void *to, const void *from, u32 bytes) {
    PTX_CP_ASYNC("ca", "16");
}

DEVICE void ptx_cp_async_ca_8(void *to, const void *from, u32 bytes) {
    PTX_CP_ASYNC("ca", "8");
}

DEVICE void ptx_cp_async_ca_4(void *to, const void *from, u32 bytes) {
    PTX_CP_ASYNC("ca", "4");
}

DEVICE void ptx_cp_async_commit(void) {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/* A macro, because the count is part of the instruction. */
#define ptx_cp_async_wait(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

/* From sm_75. Four 8x8 matrices of 16-bit elements; lane l names row l % 8 of matrix l / 8. */
DEVICE void ptx_ldmatrix_x4(u32 word[4], const void *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
                 : "r"(ptx_shared_address(row))
                 : "memory");
}

DEVICE void ptx_ldmatrix_x4_trans(u32 word[4], const void *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
                 : "r"(ptx_shared_address(row))
                 : "memory");
}

/* From sm_75. Every mma adds a x b to d. */
DEVICE void ptx_mma_m16n8k8_f16(float d[4], const u32 a[2], u32 b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(b));
}

DEVICE void ptx_mma_m8n8k16_s8(i32 d[2], u32 a, u32 b) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(d[0]), "+r"(d[1])
        : "r"(a), "r"(b));
}

/* From sm_80. */
#define PTX_MMA(form, sum_constraint)                                                              \
    asm("mma.sync.aligned." form                                                                   \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                         \
        : sum_constraint(d[0]), sum_constraint(d[1]), sum_constraint(d[2]), sum_constraint(d[3])   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

DEVICE void ptx_mma_m16n8k16_f16(float d[4], const u32 a[4], const u32 b[2]) {
    PTX_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
}

DEVICE void ptx_mma_m16n8k16_bf16(float d[4], const u32 a[4], const u32 b[2]) {
    PTX_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
}

DEVICE void ptx_mma_m16n8k8_tf32(float d[4], const u32 a[4], const u32 b[2]) {
    PTX_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
}

DEVICE void ptx_mma_m16n8k32_s8(i32 d[4], const u32 a[4], const u32 b[2]) {
    PTX_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
}

/* The bits of a float, rounded to the nearest TF32. Hopper has one instruction for ties to even. */
DEVICE u32 ptx_cvt_tf32(u32 bits) {
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#else
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#endif
    return bits;
}

#endif
