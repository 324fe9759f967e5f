/* Accesses to device memory that happen only where `valid` is not 0. Other loads give zero.
 *
 * They mean no more than their plain C. But from that, NVRTC moves each address's whole arithmetic
 * under its condition, where neighbouring accesses cannot share it: 12 instructions for a load
 * instead of 4. `count` is a constant: 1 or 2 words, or 4 in a store, aligned as a whole.
 */
#ifndef AW_TILE_MASKED_CUH
#define AW_TILE_MASKED_CUH

#include "tile/element.cuh"

#if defined(__CUDA_ARCH__) && !defined(MASKED_IN_PLAIN_C)
/* Other blocks will want the neighbouring channels, and memory is faster in longer bursts. */
#if __CUDA_ARCH__ >= 800
#define PTX_NEARBY ".L2::256B"
#else
#define PTX_NEARBY ""
#endif

#define PTX_IF(valid, instruction)                                                                 \
    "{ .reg .pred p; setp.ne.b32 p, " valid ", 0; @p " instruction "; }"

DEVICE u32 load_half_if(const void *from, u32 valid) {
    u32 bits = 0;
    asm volatile(PTX_IF("%2", "ld.global.u16 %0, [%1]") : "+r"(bits) : "l"(from), "r"(valid));
    return bits;
}

DEVICE void load_words_if(u32 *words, int count, const void *from, u32 valid) {
    words[0] = words[count - 1] = 0;
    if (count == 1)
        asm volatile(PTX_IF("%2", "ld.global" PTX_NEARBY ".b32 %0, [%1]")
                     : "+r"(words[0])
                     : "l"(from), "r"(valid));
    else
        asm volatile(PTX_IF("%3", "ld.global" PTX_NEARBY ".v2.b32 {%0, %1}, [%2]")
                     : "+r"(words[0]), "+r"(words[1])
                     : "l"(from), "r"(valid));
}

DEVICE void store_words_if(void *to, const u32 *words, int count, u32 valid) {
    if (count == 1)
        asm volatile(PTX_IF("%1", "st.global.b32 [%0], %2") : : "l"(to), "r"(valid), "r"(words[0]));
    else if (count == 2)
        asm volatile(PTX_IF("%1", "st.global.v2.b32 [%0], {%2, %3}")
                     :
                     : "l"(to), "r"(valid), "r"(words[0]), "r"(words[1]));
    else
        asm volatile(PTX_IF("%1", "st.global.v4.b32 [%0], {%2, %3, %4, %5}")
                     :
                     : "l"(to), "r"(valid), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                       "r"(words[3]));
}

/* Into the L2 cache. */
DEVICE void prefetch_if(const void *from, u32 valid) {
    asm volatile(PTX_IF("%1", "prefetch.global.L2 [%0]") : : "l"(from), "r"(valid));
}

/* The low halves of two loaded words, or the high ones, as one word. */
DEVICE u32 pick_halves(u32 first, u32 second, bool high) {
    return __byte_perm(first, second, high ? 0x7632 : 0x5410);
}
#else
DEVICE u32 load_half_if(const void *from, u32 valid) {
    return valid ? *(const u16 *)from : 0;
}

DEVICE void load_words_if(u32 *words, int count, const void *from, u32 valid) {
    u64 both = !valid ? 0 : count == 1 ? *(const u32 *)from : *(const u64 *)from;
    words[count - 1] = (u32)(both >> 32);
    words[0] = (u32)both;
}

DEVICE void store_words_if(void *to, const u32 *words, int count, u32 valid) {
    if (!valid)
        return;
    if (count == 1) {
        *(u32 *)to = words[0];
    } else if (count == 2) {
        *(u64 *)to = (u64)words[1] << 32 | words[0];
    } else {
        chunk whole = {{words[0], words[1], words[2], words[3]}};
        *(chunk *)to = whole;
    }
}

DEVICE void prefetch_if(const void *, u32) {}

DEVICE u32 pick_halves(u32 first, u32 second, bool high) {
    return high ? first >> 16 | (second & 0xffff0000) : (first & 0xffff) | second << 16;
}
#endif

/* The bits of an element of two or four bytes. */
DEVICE u32 load_element_if(const element *from, u32 valid) {
    u32 bits;
    if (ELEMENT_BYTES == 2)
        return load_half_if(from, valid);
    load_words_if(&bits, 1, from, valid);
    return bits;
}

#endif
