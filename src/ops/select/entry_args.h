/* The total order of selection, for the host and for kernels. entry.cuh and selector.h include it.
 *
 * An entry is a 32-bit key above a 32-bit index, and the lower entry is the better one. So entries
 * with different indices never tie, and a selection is the same in whatever order it meets them.
 */
#ifndef AW_OPS_SELECT_ENTRY_ARGS_H
#define AW_OPS_SELECT_ENTRY_ARGS_H

#ifndef AW_ENTRY_FUNCTION
#define AW_ENTRY_FUNCTION static inline
#endif

typedef unsigned long long aw_entry;

/* Worse than every entry. No element has its index, 2^32 - 1. */
#define AW_NO_ENTRY (~0ULL)

/* The key of an f32's bits. Keys rise with the value, or fall with it for the `largest`. NaNs have
 * one key, beyond that of +inf, and the two zeros have one. */
AW_ENTRY_FUNCTION unsigned aw_key_of(unsigned bits, int largest) {
    unsigned magnitude = bits & 0x7fffffffU;
    unsigned key = magnitude > 0x7f800000U ? 0xffc00000U
                   : bits >> 31            ? 0x80000000U - magnitude
                                           : 0x80000000U + magnitude;
    return largest ? 0U - key : key;
}

/* The bits that a key stands for. The key of AW_NO_ENTRY gives a NaN. */
AW_ENTRY_FUNCTION unsigned aw_key_bits(unsigned key, int largest) {
    key = largest ? 0U - key : key;
    return key >> 31 ? key - 0x80000000U : 0U - key;
}

AW_ENTRY_FUNCTION aw_entry aw_entry_of(unsigned key, unsigned index) {
    return (aw_entry)key << 32 | index;
}

AW_ENTRY_FUNCTION unsigned aw_entry_key(aw_entry entry) {
    return (unsigned)(entry >> 32);
}

AW_ENTRY_FUNCTION unsigned aw_entry_index(aw_entry entry) {
    return (unsigned)entry;
}

#endif
