/* pack_bf16 for targets with no instruction for it: to nearest, ties to even. */
#ifndef AW_TILE_BF16_CUH
#define AW_TILE_BF16_CUH

DEVICE u32 round_to_bf16(float value) {
    union {
        float value;
        u32 bits;
    } word = {value};
    return value != value ? 0x7fff : (word.bits + 0x7fff + (word.bits >> 16 & 1)) >> 16;
}

DEVICE u32 pack_bf16(float low, float high) {
    return round_to_bf16(low) | round_to_bf16(high) << 16;
}

#endif
