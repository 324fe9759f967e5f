/* What the memory-bound kernels share: nests of loops, and runs of elements in any type. */
#ifndef AW_OPS_COMMON_WALK_CUH
#define AW_OPS_COMMON_WALK_CUH

#include "ops/common/walk_args.h"
#include "tile/divide.cuh"
#include "tile/element.cuh"

DEVICE i64 block_index(void) {
    return (i64)block_y() * AW_GRID_WIDTH + block_x();
}

/* The offsets of the first `tensors` tensors, a constant, at one turn. Returns the count of one
 * loop at that turn. */
DEVICE i64 walk_to(const aw_walk *walk, u64 turn, int tensors, i64 *offsets, int loop) {
    u64 count = 0;
    UNROLL for (int t = 0; t < tensors; t++) {
        offsets[t] = 0;
    }
    ROLLED for (int i = 0; i < walk->inner_count; i++) {
        u64 digit = take_digit64(&turn, walk->inner[i].size);
        count = i == loop ? digit : count;
        UNROLL for (int t = 0; t < tensors; t++) {
            offsets[t] += (i64)digit * walk->inner[i].stride[t];
        }
    }
    UNROLL for (int t = 0; t < tensors; t++) {
        offsets[t] += (i64)turn * walk->outer_stride[t];
    }
    return (i64)(loop == walk->inner_count ? turn : count);
}

DEVICE float from_half(int dtype, u32 bits) {
    return dtype == F16 ? f16_to_float((u16)bits) : float_from_bits(bits << 16);
}

DEVICE u32 to_halves(int dtype, float low, float high) {
    return dtype == F16 ? pack_f16(low, high) : pack_bf16(low, high);
}

DEVICE float load_value(int dtype, const void *base, i64 at) {
    return dtype == F32 ? ((const float *)base)[at] : from_half(dtype, ((const u16 *)base)[at]);
}

/* A run is `width` elements, a constant: 1, or AW_RUN that are adjacent and aligned. */
DEVICE void load_run(float *values, int width, int dtype, const void *base, i64 at) {
    if (width == 1) {
        values[0] = load_value(dtype, base, at);
    } else if (dtype == F32) {
        const chunk *from = (const chunk *)((const float *)base + at);
        chunk low = from[0], high = from[1];
        UNROLL for (int i = 0; i < 4; i++) {
            values[i] = float_from_bits(low.word[i]);
            values[i + 4] = float_from_bits(high.word[i]);
        }
    } else {
        chunk pairs = *(const chunk *)((const u16 *)base + at);
        UNROLL for (int i = 0; i < 4; i++) {
            values[2 * i] = from_half(dtype, pairs.word[i]);
            values[2 * i + 1] = from_half(dtype, pairs.word[i] >> 16);
        }
    }
}

DEVICE void store_run(const float *values, int width, int dtype, void *base, i64 at) {
    chunk low, high;
    if (width == 1 && dtype == F32) {
        ((float *)base)[at] = values[0];
    } else if (width == 1) {
        ((u16 *)base)[at] = (u16)to_halves(dtype, values[0], 0);
    } else if (dtype == F32) {
        UNROLL for (int i = 0; i < 4; i++) {
            low.word[i] = float_bits(values[i]);
            high.word[i] = float_bits(values[i + 4]);
        }
        chunk *to = (chunk *)((float *)base + at);
        to[0] = low;
        to[1] = high;
    } else {
        UNROLL for (int i = 0; i < 4; i++) {
            low.word[i] = to_halves(dtype, values[2 * i], values[2 * i + 1]);
        }
        *(chunk *)((u16 *)base + at) = low;
    }
}

/* Runs the statement with `dtype` as the constant `type`. Loads that no branch parts are in flight
 * together. */
#define WITH_TYPE(dtype, type, ...)                                                                \
    do {                                                                                           \
        if ((dtype) == F32) {                                                                      \
            const int type = F32;                                                                  \
            __VA_ARGS__;                                                                           \
        } else if ((dtype) == F16) {                                                               \
            const int type = F16;                                                                  \
            __VA_ARGS__;                                                                           \
        } else {                                                                                   \
            const int type = BF16;                                                                 \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

/* `count` runs, a constant, at the offsets `at`. */
DEVICE void load_runs(float *values, int count, int width, int dtype, const void *base,
                      const i64 *at) {
    UNROLL for (int r = 0; r < count; r++) {
        load_run(values + r * width, width, dtype, base, at[r]);
    }
}

#endif
