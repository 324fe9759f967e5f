/* Entries in kernels. entry_args.h defines their order. */
#ifndef AW_OPS_SELECT_ENTRY_CUH
#define AW_OPS_SELECT_ENTRY_CUH

#include "tile/vote.cuh"

#define AW_ENTRY_FUNCTION DEVICE
#include "ops/select/entry_args.h"

DEVICE aw_entry make_entry(float value, u32 index, bool largest) {
    return aw_entry_of(aw_key_of(float_bits(value), largest), index);
}

/* NaN for AW_NO_ENTRY, so that `!(value > entry_value(bound, false))` lets everything pass. */
DEVICE float entry_value(aw_entry entry, bool largest) {
    return float_from_bits(aw_key_bits(aw_entry_key(entry), largest));
}

DEVICE void order_pair(aw_entry *better, aw_entry *worse) {
    aw_entry a = *better, b = *worse;
    *better = MIN(a, b);
    *worse = MAX(a, b);
}

#endif
