/* GROUP adjacent elements, or their indices, in one aligned access or two. */
#ifndef AW_OPS_POOLING_GROUP_CUH
#define AW_OPS_POOLING_GROUP_CUH

#include "ops/pooling/seat.cuh"

typedef struct alignas(MIN(GROUP *ELEMENT_BYTES, CHUNK_BYTES)) group {
    element at[GROUP];
} group;

typedef struct alignas(GROUP) byte_group {
    u8 at[GROUP];
} byte_group;

typedef struct alignas(MIN(GROUP * 4, CHUNK_BYTES)) word_group {
    i32 at[GROUP];
} word_group;

DEVICE group load_group(const void *base, offset at) {
    return *(const group *)((const element *)base + at);
}

DEVICE void store_group(void *base, offset at, const float values[GROUP]) {
    group all;
    UNROLL for (int i = 0; i < GROUP; i++) {
        all.at[i] = narrow(values[i]);
    }
    *(group *)((element *)base + at) = all;
}

DEVICE word_group load_places(const aw_pooling_args *args, offset at) {
    if (args->shape.index_bytes == 4)
        return *(const word_group *)((const i32 *)args->indices + at);
    byte_group bytes = *(const byte_group *)((const u8 *)args->indices + at);
    word_group words;
    UNROLL for (int i = 0; i < GROUP; i++) {
        words.at[i] = bytes.at[i];
    }
    return words;
}

DEVICE void store_places(const aw_pooling_args *args, offset at, const word_group *words) {
    byte_group bytes;
    UNROLL for (int i = 0; i < GROUP; i++) {
        bytes.at[i] = (u8)words->at[i];
    }
    if (args->shape.index_bytes == 4)
        *(word_group *)((i32 *)args->indices + at) = *words;
    else if (args->shape.index_bytes)
        *(byte_group *)((u8 *)args->indices + at) = bytes;
}

#endif
