/* Picks wgmma's first operand out of shared memory an element at a time, into registers. That takes
 * twice as long as wgmma needs to read 16-bit elements itself, and no longer for TF32. In return
 * the elements may lie anywhere, so channels-first rows need neither a copy nor turning, at any
 * stride.
 */
#ifndef AW_OPS_CONV_HOPPER_PICK_CUH
#define AW_OPS_CONV_HOPPER_PICK_CUH

#include "ops/conv/hopper/pipeline.cuh"

#define WORD_ELEMENTS (4 / ELEMENT_BYTES)
#define PRODUCT_DEPTH (8 * WORD_ELEMENTS)

/* The shared address of an offset, for a lane to hold. The compiler would otherwise add its parts
 * up again for each load. */
DEVICE u32 held_address(int offset) {
    u32 address = ptx_shared_address(shared_memory()) + offset;
    pin_word(&address);
    return address;
}

/* A lane's share of one product, in the order of wgmma_from_registers. */
typedef struct picked {
    u32 values[4][WORD_ELEMENTS];
} picked;

/* Element e of word i lies at rows[i % 2][e] + depths[i / 2][e]. */
DEVICE picked pick(const u32 rows[2][2], const u32 depths[2][2]) {
    picked own;
    UNROLL for (int i = 0; i < 4; i++) {
        UNROLL for (int e = 0; e < WORD_ELEMENTS; e++) {
            own.values[i][e] = load_element(rows[i % 2][e] + depths[i / 2][e]);
        }
    }
    return own;
}

/* No product in flight may still read `words`. With `reversed`, each word's elements were picked
 * in the other order. */
DEVICE void pack_picked(u32 words[4], const picked *own, bool reversed) {
    UNROLL for (int i = 0; i < 4; i++) {
#if ELEMENT == F32
        words[i] = own->values[i][0] & ~0x1fffU; /* as wgmma would; after a cvt, ptxas serialises */
#else
        words[i] = join_halves(own->values[i][0], own->values[i][1], reversed);
#endif
        pin_word(&words[i]);
    }
}

#endif
