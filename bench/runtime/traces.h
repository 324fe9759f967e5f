/* Sequences of allocations, for any allocator. */
#ifndef BENCH_TRACES_H
#define BENCH_TRACES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct allocator {
    void *(*allocate)(size_t bytes);
    void (*free)(void *memory);
} allocator;

/* One decode by Stable Diffusion's AutoencoderKL in 16 bits, of an image `side` pixels square. Each
 * convolution takes a workspace as large as its weights. When `fused`, a norm includes its SiLU, a
 * convolution adds the residual, and attention keeps no scores; otherwise each has an output. */
void trace_vae_decode(const allocator *from, size_t side, bool fused);

/* Asks for 1, 2 ... `steps` MiB. When `overlapping`, each is freed only once the next is there. */
void trace_growth(const allocator *from, size_t steps, bool overlapping);

#endif
