/* A chunk of channels that is gathered one element at a time, from any strides. */
#ifndef AW_OPS_CONV_MATRIX_ELEMENTS_CUH
#define AW_OPS_CONV_MATRIX_ELEMENTS_CUH

#include "tile/element.cuh"

/* Not yet packed, since packing would wait for the loads. */
typedef struct loose_chunk {
    element elements[CHUNK_ELEMENTS];
} loose_chunk;

/* Elements from `count` on are zero, and are not read. */
DEVICE loose_chunk load_elements(const void *base, i64 offset, i64 stride, int count) {
    loose_chunk loose;
    const element *from = (const element *)in_device_memory(base) + offset;
    UNROLL for (int e = 0; e < CHUNK_ELEMENTS; e++, from += stride) {
        loose.elements[e] = e < count ? *from : 0;
    }
    return loose;
}

DEVICE chunk pack_elements(const loose_chunk *loose) {
    chunk_view view;
    UNROLL for (int e = 0; e < CHUNK_ELEMENTS; e++) {
        view.elements[e] = loose->elements[e];
    }
    return view.whole;
}

#endif
