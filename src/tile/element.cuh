/* The element type of a kernel, chosen by ELEMENT, an aw_dtype.
 *
 *     element       an input as it is stored; 16-bit floats are their bits
 *     accumulator   a sum: float, but double for f64 and i32 for int8
 *     result        an output as it is stored: an element, but i32 for int8
 */
#ifndef AW_TILE_ELEMENT_CUH
#define AW_TILE_ELEMENT_CUH

#include "tile/base.cuh"

#define F32 0
#define F16 1
#define BF16 2
#define F64 3
#define I8 4

#if ELEMENT == F32
#define ELEMENT_BYTES 4
typedef float element, accumulator, result;
#elif ELEMENT == F64
#define ELEMENT_BYTES 8
typedef double element, accumulator, result;
#elif ELEMENT == I8
#define ELEMENT_BYTES 1
typedef i8 element;
typedef i32 accumulator, result;
#else
#define ELEMENT_BYTES 2
typedef u16 element, result;
typedef float accumulator;
#endif

#define CHUNK_ELEMENTS (CHUNK_BYTES / ELEMENT_BYTES)
#define CHUNK_RESULTS (CHUNK_BYTES / (int)sizeof(result))
#define CHUNK_SUMS (CHUNK_BYTES / (int)sizeof(accumulator))

#if ELEMENT_BYTES == 2
DEVICE u32 pack_pair(float low, float high) {
    return ELEMENT == F16 ? pack_f16(low, high) : pack_bf16(low, high);
}

DEVICE float pair_low(u32 pair) {
    return ELEMENT == F16 ? f16_to_float((u16)pair) : float_from_bits(pair << 16);
}

DEVICE float pair_high(u32 pair) {
    return ELEMENT == F16 ? f16_to_float((u16)(pair >> 16)) : float_from_bits(pair & 0xffff0000);
}

DEVICE accumulator widen(result value) {
    return pair_low(value);
}

DEVICE result narrow(accumulator value) {
    return (result)pack_pair(value, 0);
}
#else
DEVICE accumulator widen(result value) {
    return value;
}

DEVICE result narrow(accumulator value) {
    return value;
}
#endif

/* A chunk seen as each type. Index it with constants only, or it leaves the registers. */
typedef union chunk_view {
    chunk whole;
    element elements[CHUNK_ELEMENTS];
    result results[CHUNK_RESULTS];
    accumulator sums[CHUNK_SUMS];
} chunk_view;

DEVICE void widen_chunk(chunk packed, accumulator values[CHUNK_RESULTS]) {
#if ELEMENT_BYTES == 2
    UNROLL for (int i = 0; i < 4; i++) {
        values[2 * i] = pair_low(packed.word[i]);
        values[2 * i + 1] = pair_high(packed.word[i]);
    }
#else
    chunk_view view = {packed};
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        values[i] = view.results[i];
    }
#endif
}

DEVICE chunk narrow_chunk(const accumulator values[CHUNK_RESULTS]) {
    chunk_view view;
#if ELEMENT_BYTES == 2
    UNROLL for (int i = 0; i < 4; i++) {
        view.whole.word[i] = pack_pair(values[2 * i], values[2 * i + 1]);
    }
#else
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        view.results[i] = values[i];
    }
#endif
    return view.whole;
}

#endif
