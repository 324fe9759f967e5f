/* The main loop of every matrix kernel, on every instruction family.
 *
 * The kernel's file defines a `loader`, which brings the operands in one step at a time:
 *
 *     seek(loader, step)            the next step is this one
 *     begin_step(loader, live)      moves on to it; a step that is not live must read nothing
 *     fetch(loader, stage, part)    starts one of FETCH_PARTS parts of its loads
 *     deliver(loader, stage)        stores what fetch left in registers
 *
 * It also defines ASYNC, where deliver has nothing to do.
 */
#ifndef AW_OPS_CONV_MATRIX_LOOP_CUH
#define AW_OPS_CONV_MATRIX_LOOP_CUH

#include "ops/conv/matrix/block.cuh"
#include "tile/copy.cuh"

#define SLICES (DEPTH / MMA_DEPTH)

/* A thread's registers, where copies are asynchronous: what it may have, and what the loop needs
 * with two slices of fragments. TF32 that is gathered from a transposed tile needs one more. */
#define REGISTER_BUDGET (65536 / (THREADS * BLOCKS))
#define SLICE_REGISTERS ((WAVE_ROWS + WAVE_COLUMNS) / 4)
#define LOOK_AHEAD_REGISTERS                                                                       \
    (WAVE_ROWS * WAVE_COLUMNS / 32 + (TF32 && A_TRANSPOSED ? 3 : 2) * SLICE_REGISTERS + 64)

/* Matrix units would idle through the barrier and the first loads after it, so their fragments are
 * loaded a slice ahead. */
#define LOOK_AHEAD (ASYNC && HAS_MATRIX_UNIT && LOOK_AHEAD_REGISTERS <= REGISTER_BUDGET)

/* A slice of FMAs is long enough by itself, and unrolling them spills. Only the weight gradient's
 * transposed tiles, which need no swizzle, leave room for it. */
#define UNROLL_SLICES                                                                              \
    (HAS_MATRIX_UNIT || (ASYNC && B_TRANSPOSED && WAVE_ROWS * WAVE_COLUMNS <= 64 * 32))

/* Asynchronous copies are spread between the products; loads into registers start at once. */
#define FETCH_PARTS (ASYNC && UNROLL_SLICES ? SLICES - LOOK_AHEAD : 1)

typedef struct loader loader;
DEVICE void seek(loader *from, position step);
DEVICE void begin_step(loader *from, bool live);
DEVICE void fetch(loader *from, int stage, int part);
DEVICE void deliver(loader *from, int stage);

/* Whether item `i` of `count` belongs to a part. */
DEVICE bool in_part(int i, int count, int part) {
    return i * FETCH_PARTS / count == part;
}

typedef struct fragments {
    a_fragment a[FRAGMENTS_DOWN];
    b_fragment b[FRAGMENTS_ACROSS];
} fragments;

DEVICE void load_slice(fragments *to, int stage, int slice) {
    UNROLL for (int i = 0; i < FRAGMENTS_DOWN; i++) {
        to->a[i] = load_a(a_tile(stage), i * MMA_SIDE, slice * MMA_DEPTH);
    }
    UNROLL for (int j = 0; j < FRAGMENTS_ACROSS; j++) {
        to->b[j] = load_b(b_tile(stage), j * MMA_SIDE, slice * MMA_DEPTH);
    }
}

DEVICE void multiply_slice(wave_sums *sums, const fragments *slice) {
    UNROLL for (int j = 0; j < FRAGMENTS_ACROSS; j++) {
        UNROLL for (int i = 0; i < FRAGMENTS_DOWN; i++) {
            multiply(&sums->fragment[i][j], &slice->a[i], &slice->b[j]);
        }
    }
}

/* Waits for the next stage to be full, and frees the one that was read. */
DEVICE void turn_stages(loader *from, int *reading, int *filling) {
    deliver(from, *filling);
    copies_commit();
    copies_wait(STAGES - 2);
    barrier();
    *filling = *reading;
    *reading = *reading == (STAGES - 1) * STAGE_BYTES ? 0 : *reading + STAGE_BYTES;
}

DEVICE void fill_stages(loader *from, int steps) {
    ROLLED for (int stage = 0; stage < STAGES - 1; stage++) {
        if (stage < steps) {
            begin_step(from, true);
            UNROLL for (int part = 0; part < FETCH_PARTS; part++) {
                fetch(from, stage * STAGE_BYTES, part);
            }
            deliver(from, stage * STAGE_BYTES);
        }
        copies_commit();
    }
    copies_wait(STAGES - 2);
    barrier();
}

/* Adds `steps` steps of the product to the sums. The stages are free before and after. */
DEVICE void multiply_steps(wave_sums *sums, loader *from, position first, int steps) {
    seek(from, first);
    fill_stages(from, steps);
    int reading = 0, filling = (STAGES - 1) * STAGE_BYTES;
    fragments slices[2];
    if (LOOK_AHEAD)
        load_slice(&slices[0], reading, 0);
    ROLLED for (int left = steps; left > 0; left--) {
        begin_step(from, left >= STAGES);
#if UNROLL_SLICES
        UNROLL for (int slice = 0; slice < SLICES; slice++) {
            int ahead = (slice + LOOK_AHEAD) % SLICES;
            if (ahead < slice)
                turn_stages(from, &reading, &filling);
            load_slice(&slices[ahead % 2], reading, ahead);
            if (slice < FETCH_PARTS)
                fetch(from, filling, slice);
            multiply_slice(sums, &slices[slice % 2]);
        }
#else
        fetch(from, filling, 0);
        ROLLED for (int slice = 0; slice < SLICES; slice++) {
            load_slice(slices, reading, slice);
            multiply_slice(sums, slices);
        }
#endif
        if (!LOOK_AHEAD)
            turn_stages(from, &reading, &filling);
    }
    copies_wait(0);
    barrier();
}

/* The same for a range of steps. With LONG_SUMS it may be of any length: it is cut into chains,
 * each of which is summed from zero. */
DEVICE void multiply_range(wave_sums *sums, loader *from, step_range range) {
#if LONG_SUMS
    const int chain_steps = AW_LONGEST_CHAIN / DEPTH;
    ROLLED for (position first = range.first; first < range.end; first += chain_steps) {
        wave_sums chain = {};
        multiply_steps(&chain, from, first, (int)MIN(range.end - first, chain_steps));
        UNROLL for (int f = 0; f < FRAGMENTS_DOWN * FRAGMENTS_ACROSS; f++) {
            int i = f / FRAGMENTS_ACROSS, j = f % FRAGMENTS_ACROSS;
            UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
                sums->fragment[i][j].elements[e] += chain.fragment[i][j].elements[e];
            }
        }
    }
#else
    multiply_steps(sums, from, range.first, (int)(range.end - range.first));
#endif
}

#endif
