/* The matrix instructions, D += A x B, with the fragment layouts that the vendors give: NVIDIA in
 * the PTX manual, and AMD in its matrix instruction calculator. Nothing here comes from src/tile/.
 *
 * A layout says which cell of a matrix is element `e` of a lane's registers.
 */
#include "base/dtype.h"
#include "models/instructions.h"

enum { MOST_ROWS = 16, MOST_DEPTH = 32 };

typedef enum operand_type { F32, TF32, F16, BF16, S8 } operand_type;

/* For A and B, `outer` is the row or the column and `inner` is k. For D they are row and column. */
typedef struct cell {
    int outer, inner;
} cell;

typedef struct form form;
typedef cell layout(const form *f, int lane, int e);

struct form {
    int m, n, k;
    operand_type type;
    int lanes;
    int copies; /* how many lanes hold each cell of A and of B */
    layout *a, *b, *d;
};

typedef struct registers {
    void *d;
    const void *a, *b;
} registers;

#define INLINE static inline __attribute__((always_inline))

INLINE int per_register(const form *f) {
    return f->type == S8 ? 4 : f->type == F16 || f->type == BF16 ? 2 : 1;
}

/* mma.sync: four lanes make a group, which holds one row of each register's 8-row block. */
static cell mma_a(const form *f, int lane, int e) {
    int packed = per_register(f), r = e / packed;
    return (cell){lane / 4 + 8 * (r % 2), packed * (lane % 4 + 4 * (r / 2)) + e % packed};
}

static cell mma_b(const form *f, int lane, int e) {
    int packed = per_register(f);
    return (cell){lane / 4, packed * (lane % 4 + 4 * (e / packed)) + e % packed};
}

static cell mma_d(const form *f, int lane, int e) {
    (void)f;
    return (cell){lane / 4 + 8 * (e / 2), 2 * (lane % 4) + e % 2};
}

/* MFMA: each quarter of the wave holds a quarter of k, and four rows of D. */
static cell mfma_ab(const form *f, int lane, int e) {
    return (cell){lane % 16, f->k / 4 * (lane / 16) + e};
}

static cell mfma_d(const form *f, int lane, int e) {
    (void)f;
    return (cell){4 * (lane / 16) + e, lane % 16};
}

/* RDNA3: both halves of the wave hold all of A and B, and alternate rows of D. */
static cell gfx11_ab(const form *f, int lane, int e) {
    (void)f;
    return (cell){lane % 16, e};
}

static cell gfx11_d(const form *f, int lane, int e) {
    (void)f;
    return (cell){2 * e + lane / 16, lane % 16};
}

/* RDNA4: the halves of the wave take turns at k, in runs of four. */
static cell gfx12_ab(const form *f, int lane, int e) {
    (void)f;
    return (cell){lane % 16, 8 * (e / 4) + 4 * (lane / 16) + e % 4};
}

static cell gfx12_d(const form *f, int lane, int e) {
    (void)f;
    return (cell){8 * (lane / 16) + e, lane % 16};
}

INLINE float operand(operand_type type, const void *fragment, int e) {
    switch (type) {
    case F32:
        return ((const float *)fragment)[e];
    case TF32:
        return aw_float_from_bits(((const uint32_t *)fragment)[e] & ~0x1fffU);
    case F16:
        return aw_f16_to_float(((const uint16_t *)fragment)[e]);
    case BF16:
        return aw_bf16_to_float(((const uint16_t *)fragment)[e]);
    default:
        return ((const int8_t *)fragment)[e];
    }
}

/* Assembles A or B with k as the first index. */
INLINE void gather(const form *f, bool is_b, registers *const *wave, float matrix[][MOST_ROWS]) {
    int count = (is_b ? f->n : f->m) * f->k * f->copies / f->lanes;
    for (int lane = 0; lane < f->lanes; lane++)
#pragma GCC unroll 16
        for (int e = 0; e < count; e++) {
            cell at = is_b ? f->b(f, lane, e) : f->a(f, lane, e);
            float value = operand(f->type, is_b ? wave[lane]->b : wave[lane]->a, e);
            if (lane < f->lanes / f->copies)
                matrix[at.inner][at.outer] = value;
            else if (aw_float_bits(matrix[at.inner][at.outer]) != aw_float_bits(value))
                sim_fault("lane %d must repeat the operands of lane %d", lane, lane % 16);
        }
}

/* Products of bytes, and sums of 32 of them, are exact in a float. */
INLINE void multiply(const form *f, void *const *records) {
    registers *const *wave = (registers *const *)records;
    float a[MOST_DEPTH][MOST_ROWS], b[MOST_DEPTH][MOST_ROWS], product[MOST_ROWS][MOST_ROWS] = {0};
    if (sim_now.wave_size != f->lanes)
        sim_fault("a matrix instruction for %d lanes ran on %d", f->lanes, sim_now.wave_size);
    gather(f, false, wave, a);
    gather(f, true, wave, b);
    for (int k = 0; k < f->k; k++)
        for (int i = 0; i < f->m; i++)
            for (int j = 0; j < f->n; j++)
                product[i][j] += a[k][i] * b[k][j];
    for (int lane = 0; lane < f->lanes; lane++)
        for (int e = 0; e < f->m * f->n / f->lanes; e++) {
            cell at = f->d(f, lane, e);
            if (f->type == S8)
                ((int32_t *)wave[lane]->d)[e] += (int32_t)product[at.outer][at.inner];
            else
                ((float *)wave[lane]->d)[e] += product[at.outer][at.inner];
        }
}

#define INSTRUCTION(name, ...)                                                                     \
    static void combine_##name(const sim_wave_op *op, void *const *records) {                      \
        static const form f = {__VA_ARGS__};                                                       \
        (void)op;                                                                                  \
        multiply(&f, records);                                                                     \
    }                                                                                              \
    void sim_##name(void *d, const void *a, const void *b) {                                       \
        static const sim_wave_op op = {#name, combine_##name};                                     \
        sim_wave_execute(&op, &(registers){d, a, b});                                              \
    }

INSTRUCTION(mma_m16n8k8_f16, 16, 8, 8, F16, 32, 1, mma_a, mma_b, mma_d)
INSTRUCTION(mma_m16n8k16_f16, 16, 8, 16, F16, 32, 1, mma_a, mma_b, mma_d)
INSTRUCTION(mma_m16n8k16_bf16, 16, 8, 16, BF16, 32, 1, mma_a, mma_b, mma_d)
INSTRUCTION(mma_m16n8k8_tf32, 16, 8, 8, TF32, 32, 1, mma_a, mma_b, mma_d)
INSTRUCTION(mma_m8n8k16_s8, 8, 8, 16, S8, 32, 1, mma_a, mma_b, mma_d)
INSTRUCTION(mma_m16n8k32_s8, 16, 8, 32, S8, 32, 1, mma_a, mma_b, mma_d)
INSTRUCTION(mfma_16x16x4_f32, 16, 16, 4, F32, 64, 1, mfma_ab, mfma_ab, mfma_d)
INSTRUCTION(mfma_16x16x16_f16, 16, 16, 16, F16, 64, 1, mfma_ab, mfma_ab, mfma_d)
INSTRUCTION(mfma_16x16x16_bf16, 16, 16, 16, BF16, 64, 1, mfma_ab, mfma_ab, mfma_d)
INSTRUCTION(mfma_16x16x32_f16, 16, 16, 32, F16, 64, 1, mfma_ab, mfma_ab, mfma_d)
INSTRUCTION(mfma_16x16x32_bf16, 16, 16, 32, BF16, 64, 1, mfma_ab, mfma_ab, mfma_d)
INSTRUCTION(wmma_gfx11_f16, 16, 16, 16, F16, 32, 2, gfx11_ab, gfx11_ab, gfx11_d)
INSTRUCTION(wmma_gfx11_bf16, 16, 16, 16, BF16, 32, 2, gfx11_ab, gfx11_ab, gfx11_d)
INSTRUCTION(wmma_gfx12_f16, 16, 16, 16, F16, 32, 1, gfx12_ab, gfx12_ab, gfx12_d)
INSTRUCTION(wmma_gfx12_bf16, 16, 16, 16, BF16, 32, 1, gfx12_ab, gfx12_ab, gfx12_d)
