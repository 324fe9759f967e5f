/* Loop nests over two strided arrays, put in the order that suits memory. */
#ifndef AW_SIMD_NEST_H
#define AW_SIMD_NEST_H

#include "simd/simd.h"

typedef struct aw_nest {
    int depth;
    aw_extent loop[AW_MAX_EXTENTS]; /* innermost first */
} aw_nest;

/* Reads forwards, in the order of the addresses written, with as few loops as possible. Reversing a
 * loop moves its start, which is added to `shift`: first for `to`, second for `from`. */
aw_nest aw_nest_of(const aw_extent extents[AW_MAX_EXTENTS], aw_offsets *shift);

/* Removes a loop. Past the last, it gives one that runs once. */
aw_extent aw_nest_take(aw_nest *nest, int at);

#endif
