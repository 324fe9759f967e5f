/* The wave-wide instructions. They are built once, with the simulator, and kernels call them. */
#ifndef SIM_INSTRUCTIONS_H
#define SIM_INSTRUCTIONS_H

#include "engine/engine.h"

#ifdef __cplusplus
extern "C" {
#endif

/* lanes.c */
void sim_wave_barrier(void);
unsigned sim_shuffle(unsigned word, int lane);
void sim_ldmatrix_x4(unsigned word[4], const void *row, bool transposed);

/* async_copy.c: `bytes` are read, and zeros make up `size`. */
void sim_cp_async(void *to, const void *from, unsigned size, unsigned bytes);
void sim_cp_async_commit(void);
void sim_cp_async_wait(int pending);

/* matrix.c: each adds a x b to d, and takes this lane's registers. */
typedef void sim_matrix_instruction(void *d, const void *a, const void *b);

sim_matrix_instruction sim_mma_m16n8k8_f16, sim_mma_m16n8k16_f16, sim_mma_m16n8k16_bf16,
    sim_mma_m16n8k8_tf32, sim_mma_m8n8k16_s8, sim_mma_m16n8k32_s8;
sim_matrix_instruction sim_mfma_16x16x4_f32, sim_mfma_16x16x16_f16, sim_mfma_16x16x16_bf16,
    sim_mfma_16x16x32_f16, sim_mfma_16x16x32_bf16;
sim_matrix_instruction sim_wmma_gfx11_f16, sim_wmma_gfx11_bf16, sim_wmma_gfx12_f16,
    sim_wmma_gfx12_bf16;

#ifdef __cplusplus
}
#endif

#endif
