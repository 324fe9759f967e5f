/* AMD's builtins, a thin wrapper for each. base.cuh describes the unprefixed ones. */
#ifndef AW_TILE_AMDGCN_CUH
#define AW_TILE_AMDGCN_CUH

#define DEVICE static inline __attribute__((device, always_inline))

/* `blocks` is not passed on: register files differ too much between AMD's targets for one bound. */
#define KERNEL(threads, blocks)                                                                    \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, threads))) void

/* Read by name, all of a large argument is loaded on entry, and overflows the scalar registers. */
#define arguments_at(args) ((const __typeof__(args) *)AMDGCN_ARGUMENT_ADDRESS(args))
#ifndef AMDGCN_ARGUMENT_ADDRESS
#define AMDGCN_ARGUMENT_ADDRESS(args) __builtin_amdgcn_kernarg_segment_ptr()
#endif

/* The vendors' compilers declare the C library's functions; a bare clang does not. */
#ifndef __HIPCC_RTC__
#define fmaf __builtin_fmaf
#define fmaxf __builtin_fmaxf
#define sqrt __builtin_sqrt
#define sqrtf __builtin_sqrtf
#endif

#define AMDGCN_VECTOR(type, count) type __attribute__((ext_vector_type(count)))
typedef AMDGCN_VECTOR(_Float16, 2) f16x2;
typedef AMDGCN_VECTOR(_Float16, 4) f16x4;
typedef AMDGCN_VECTOR(_Float16, 8) f16x8;
typedef AMDGCN_VECTOR(_Float16, 16) f16x16;
typedef AMDGCN_VECTOR(__bf16, 8) bf16x8;
typedef AMDGCN_VECTOR(short, 4) i16x4;
typedef AMDGCN_VECTOR(short, 8) i16x8;
typedef AMDGCN_VECTOR(short, 16) i16x16;
typedef AMDGCN_VECTOR(float, 4) f32x4;
typedef AMDGCN_VECTOR(float, 8) f32x8;

DEVICE char *shared_memory(void) {
    extern __attribute__((shared, aligned(128))) char dynamic_shared[];
    return dynamic_shared;
}

/* A load that might be from LDS counts as one, so that each wait for LDS would wait for it too. */
DEVICE const void *in_device_memory(const void *address) {
    return (const void *)(const __attribute__((address_space(1))) void *)(u64)address;
}

DEVICE int thread_id(void) {
    return (int)__builtin_amdgcn_workitem_id_x();
}

DEVICE u32 block_x(void) {
    return __builtin_amdgcn_workgroup_id_x();
}

DEVICE u32 block_y(void) {
    return __builtin_amdgcn_workgroup_id_y();
}

DEVICE u32 block_z(void) {
    return __builtin_amdgcn_workgroup_id_z();
}

DEVICE void barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

DEVICE void wave_barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

DEVICE u32 shuffle(u32 word, int lane) {
    return (u32)__builtin_amdgcn_ds_bpermute(lane * 4, (int)word);
}

DEVICE u32 multiply_high(u32 a, u32 b) {
    return (u32)((u64)a * b >> 32);
}

DEVICE u64 multiply_high64(u64 a, u64 b) {
    return (u64)((unsigned __int128)a * b >> 64);
}

DEVICE float fast_exp2(float x) {
    return __builtin_amdgcn_exp2f(x);
}

DEVICE float fast_reciprocal(float x) {
    return __builtin_amdgcn_rcpf(x);
}

DEVICE float f16_to_float(u16 bits) {
    return (float)__builtin_bit_cast(_Float16, bits);
}

DEVICE u32 pack_f16(float low, float high) {
    f16x2 pair = {(_Float16)low, (_Float16)high};
    return __builtin_bit_cast(u32, pair);
}

#include "tile/bf16.cuh"

DEVICE void wait_for_previous_kernel(void) {}

DEVICE void let_next_kernel_start(void) {}

/* Adds a x b to d, moving each between an array and the vector that the builtin takes. */
#define AMDGCN_MATRIX(builtin, operand_vector, sum_vector, ...)                                    \
    operand_vector left, right;                                                                    \
    sum_vector total;                                                                              \
    __builtin_memcpy(&left, a, sizeof left);                                                       \
    __builtin_memcpy(&right, b, sizeof right);                                                     \
    UNROLL for (u32 i = 0; i < sizeof total / sizeof *d; i++) total[i] = d[i];                     \
    total = __builtin_amdgcn_##builtin(left, right, total, ##__VA_ARGS__);                         \
    UNROLL for (u32 i = 0; i < sizeof total / sizeof *d; i++) d[i] = total[i]

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
DEVICE void amdgcn_mfma_16x16x4_f32(float d[4], const u32 a[1], const u32 b[1]) {
    AMDGCN_MATRIX(mfma_f32_16x16x4f32, float, f32x4, 0, 0, 0);
}

DEVICE void amdgcn_mfma_16x16x16_f16(float d[4], const u32 a[2], const u32 b[2]) {
    AMDGCN_MATRIX(mfma_f32_16x16x16f16, f16x4, f32x4, 0, 0, 0);
}

DEVICE void amdgcn_mfma_16x16x16_bf16(float d[4], const u32 a[2], const u32 b[2]) {
    AMDGCN_MATRIX(mfma_f32_16x16x16bf16_1k, i16x4, f32x4, 0, 0, 0);
}
#endif

#ifdef __gfx950__
DEVICE void amdgcn_mfma_16x16x32_f16(float d[4], const u32 a[4], const u32 b[4]) {
    AMDGCN_MATRIX(mfma_f32_16x16x32_f16, f16x8, f32x4, 0, 0, 0);
}

DEVICE void amdgcn_mfma_16x16x32_bf16(float d[4], const u32 a[4], const u32 b[4]) {
    AMDGCN_MATRIX(mfma_f32_16x16x32_bf16, bf16x8, f32x4, 0, 0, 0);
}
#endif

#ifdef __GFX11__
DEVICE void amdgcn_wmma_gfx11_f16(float d[8], const u32 a[8], const u32 b[8]) {
    AMDGCN_MATRIX(wmma_f32_16x16x16_f16_w32, f16x16, f32x8);
}

DEVICE void amdgcn_wmma_gfx11_bf16(float d[8], const u32 a[8], const u32 b[8]) {
    AMDGCN_MATRIX(wmma_f32_16x16x16_bf16_w32, i16x16, f32x8);
}
#endif

#ifdef __GFX12__
DEVICE void amdgcn_wmma_gfx12_f16(float d[8], const u32 a[4], const u32 b[4]) {
    AMDGCN_MATRIX(wmma_f32_16x16x16_f16_w32_gfx12, f16x8, f32x8);
}

DEVICE void amdgcn_wmma_gfx12_bf16(float d[8], const u32 a[4], const u32 b[4]) {
    AMDGCN_MATRIX(wmma_f32_16x16x16_bf16_w32_gfx12, i16x8, f32x8);
}
#endif

/* sum + the dot product of two halves, or of four signed bytes. target.cuh says who has them. */
#if __has_builtin(__builtin_amdgcn_fdot2)
DEVICE float amdgcn_dot2_f16(u32 a, u32 b, float sum) {
    return __builtin_amdgcn_fdot2(__builtin_bit_cast(f16x2, a), __builtin_bit_cast(f16x2, b), sum,
                                  false);
}
#endif

#if defined(__GFX11__) || defined(__GFX12__)
DEVICE i32 amdgcn_dot4_i8(u32 a, u32 b, i32 sum) {
    return __builtin_amdgcn_sudot4(true, (int)a, true, (int)b, sum, false);
}
#elif __has_builtin(__builtin_amdgcn_sdot4)
DEVICE i32 amdgcn_dot4_i8(u32 a, u32 b, i32 sum) {
    return __builtin_amdgcn_sdot4((int)a, (int)b, sum, false);
}
#endif

#endif
