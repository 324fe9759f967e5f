/* Brings fused.cu its operands through STAGES stages of shared memory, in the order that it uses
 * them: for each tile of KEYS keys, steps along the width of q and k, and then steps down v. */
#ifndef AW_OPS_ATTENTION_FEED_CUH
#define AW_OPS_ATTENTION_FEED_CUH

#include "ops/attention/fused_args.h"
#include "tile/copy.cuh"
#include "tile/matrix.cuh"

enum { Q, K, V, Y }; /* as aw_attention_operand */

#define THREADS (AW_FUSED_WAVES * AW_WAVE_SIZE)
#define QUERIES AW_FUSED_QUERIES
#define DEPTH AW_FUSED_DEPTH
#define VALUE_KEYS AW_FUSED_VALUE_KEYS(COLUMNS)
#define STAGE_BYTES AW_FUSED_STAGE_BYTES(KEYS, COLUMNS)
#define COPIES(lines, length) ((lines) * (length) / CHUNK_ELEMENTS / THREADS)
#define MOST_COPIES MAX(COPIES(QUERIES + KEYS, DEPTH), COPIES(VALUE_KEYS, COLUMNS))

/* A stage is named by its offset in bytes. `origin` is a wave's first row or column. */
DEVICE shared_tile tile_at(int offset, int length, bool transposed, int origin) {
    shared_tile tile = {shared_memory() + offset, length * ELEMENT_BYTES, transposed, true, origin};
    return tile;
}

DEVICE shared_tile q_tile(int stage, int origin) {
    return tile_at(stage, DEPTH, false, origin);
}

DEVICE shared_tile k_tile(int stage, int origin) {
    return tile_at(stage + QUERIES * DEPTH * ELEMENT_BYTES, DEPTH, false, origin);
}

DEVICE shared_tile v_tile(int stage, int origin) {
    return tile_at(stage, COLUMNS, true, origin);
}

typedef struct feed {
    const aw_fused_args *args;
    const element *origin[3]; /* of the block's q, k and v */
    int queries, columns;     /* that exist from there on */
    int key, step;            /* of the next fetch */
    int reading, filling;
    chunk held[MOST_COPIES];
} feed;

DEVICE int score_steps(const aw_fused_args *args) {
    return CEIL_DIV(args->width, DEPTH);
}

/* The part of a tensor from (row, column) that fills a tile, with zeros past (rows, columns). */
typedef struct window {
    int tensor, row, column, rows, columns;
} window;

/* Starts the copies of `lines` lines, a constant, or with `finish` completes them. */
DEVICE void copy_window(const feed *from, window part, shared_tile tile, int lines, chunk *held,
                        bool finish) {
    const int length = tile.pitch / ELEMENT_BYTES, chunks = length / CHUNK_ELEMENTS;
    int line = (u32)thread_id() / chunks, at = (u32)thread_id() % chunks * CHUNK_ELEMENTS;
    i64 stride = from->args->row_stride[part.tensor];
    const element *source =
        from->origin[part.tensor] + (part.row + line) * stride + part.column + at;
    UNROLL for (int i = 0; i < COPIES(lines, length); i++) {
        int down = i * (THREADS / chunks);
        bool exists = part.row + line + down < part.rows && part.column + at < part.columns;
        char *to = tile_address_down(tile, line, down, at);
        if (finish)
            copy_finish(to, held[i]);
        else if (part.tensor == Q) /* which every tile of keys reads again */
            held[i] = copy_start_cached(to, source + down * stride, exists);
        else
            held[i] = copy_start(to, source + down * stride, exists);
    }
}

DEVICE void copy_step(feed *from, bool finish) {
    const aw_fused_args *args = from->args;
    int value_step = from->step - score_steps(args);
    if (from->key >= args->keys)
        return;
    if (value_step < 0) {
        window q = {Q, 0, from->step * DEPTH, from->queries, args->width};
        window k = {K, from->key, from->step * DEPTH, args->keys, args->width};
        copy_window(from, q, q_tile(from->filling, 0), QUERIES, from->held, finish);
        copy_window(from, k, k_tile(from->filling, 0), KEYS, from->held + COPIES(QUERIES, DEPTH),
                    finish);
    } else {
        window v = {V, from->key + value_step * VALUE_KEYS, 0, args->keys, from->columns};
        copy_window(from, v, v_tile(from->filling, 0), VALUE_KEYS, from->held, finish);
    }
}

DEVICE int next_stage(int stage) {
    return stage == (STAGES - 1) * STAGE_BYTES ? 0 : stage + STAGE_BYTES;
}

DEVICE void finish_fetch(feed *from) {
    copy_step(from, true);
    copies_commit();
    from->filling = next_stage(from->filling);
    if (++from->step == score_steps(from->args) + KEYS / VALUE_KEYS) {
        from->step = 0;
        from->key += KEYS;
    }
}

DEVICE void fill_stages(feed *from) {
    ROLLED for (int stage = 0; stage < STAGES - 1; stage++) {
        copy_step(from, false);
        finish_fetch(from);
    }
}

/* Waits for the next step's operands, starts a later step's, and gives the stage to read. */
DEVICE int begin_step(feed *from) {
    copies_wait(STAGES - 2);
    barrier();
    copy_step(from, false);
    return from->reading;
}

DEVICE void end_step(feed *from) {
    finish_fetch(from);
    from->reading = next_stage(from->reading);
}

#endif
