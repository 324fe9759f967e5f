/* Attention over wide heads on Hopper, with a running softmax.
 *
 * The sums of 64 queries by 512 columns fill the registers of two warpgroups, so these share the
 * queries. For each tile of keys, each scores half of the keys; they agree on the largest scores,
 * put their weights side by side in shared memory, and each weighs half of v's columns. One more
 * wave streams k and v through a ring.
 */
#define WGMMA_COLUMNS 256
#define WGMMA_A_TRANSPOSED 0
#define WGMMA_B_TRANSPOSED 1

#include "ops/attention/hopper_args.h"
#include "ops/conv/hopper/pipeline.cuh"
#include "tile/divide.cuh"

#define CONSUMING_WAVES 8
#define SUMS (WGMMA_COLUMNS / 2)
#define OWN_KEYS (AW_WIDE_KEYS / 2)
#define SCORES (OWN_KEYS / 2)
#define ROW_BYTES (AW_WIDE_PANEL * ELEMENT_BYTES)
#define QUERY_PANEL_BYTES (AW_WIDE_QUERIES * ROW_BYTES)
#define PRODUCT_BYTES 32 /* the depth of one wgmma */
#define MINUS_INFINITY float_from_bits(0xff800000)

/* A thread's value i belongs to this one of its two rows, and to this column. */
#define ROW_OF(i) ((i) / 2 % 2)
#define COLUMN_OF(i) ((i) / 4 * 8 + lane_id() % 4 * 2 + (i) % 2)

typedef aw_wide_attention_args arguments;

typedef struct place {
    int query, inner_head, outer_head;
} place;

DEVICE void fetch_stage(const aw_ring_args *ring, cursor at, const aw_tensor_map *map, place block,
                        int row, int panel) {
    u32 full = open_stage(ring, at, ring->stage_bytes);
    if (lane_id() == 0)
        load_box_5d(stage_address(ring, at), map, full, 0, row, panel, block.inner_head,
                    block.outer_head, false);
}

DEVICE void fetch(const arguments *args, place block) {
    cursor at = cursor_at(0);
    fetch_stage(&args->queries, at, &args->q_map, block, block.query, 0);
    ROLLED for (int key = 0; key < args->keys; key += AW_WIDE_KEYS) {
        ROLLED for (int panel = 0; panel < args->panels; panel++) {
            fetch_stage(&args->stages, at, &args->k_map, block, key, panel);
            advance(&args->stages, &at);
        }
        ROLLED for (int row = 0; row < AW_WIDE_KEYS; row += AW_WIDE_VALUE_KEYS) {
            fetch_stage(&args->stages, at, &args->v_map, block, key + row, 0);
            advance(&args->stages, &at);
        }
    }
}

/* A warpgroup's place in the ring, and the stage that its products in flight still read. */
typedef struct reader {
    int half;
    cursor at;
    u32 in_use;
} reader;

DEVICE u32 begin_stage(const arguments *args, const reader *own) {
    wait_until_full(&args->stages, own->at);
    wgmma_begin();
    return stage_address(&args->stages, own->at) + own->half * args->stages.stage_bytes / 2;
}

DEVICE void end_stage(const arguments *args, reader *own) {
    wgmma_commit();
    wgmma_wait(1);
    release(own->in_use);
    own->in_use = empty_barrier(&args->stages, own->at);
    advance(&args->stages, &own->at);
}

DEVICE void finish_products(reader *own) {
    wgmma_wait(0);
    release(own->in_use);
    own->in_use = 0;
}

DEVICE void score(const arguments *args, reader *own, float scores[SCORES]) {
    u32 queries = ptx_shared_address(shared_memory()) + args->queries.offset;
    int left = args->panels;
    pin_values(scores, SCORES);
    ROLLED do {
        u32 keys = begin_stage(args, own);
        UNROLL for (int depth = 0; depth < ROW_BYTES; depth += PRODUCT_BYTES) {
            wgmma_64(scores, descriptor_at(args->plain_form, queries, depth),
                     descriptor_at(args->plain_form, keys, depth));
        }
        end_stage(args, own);
        queries += QUERY_PANEL_BYTES;
    }
    while (--left)
        ;
    finish_products(own);
    pin_values(scores, SCORES);
}

DEVICE void weigh(const arguments *args, reader *own, float sums[SUMS]) {
    u32 weights = ptx_shared_address(shared_memory()) + args->weights_offset;
    pin_sums(sums);
    ROLLED for (int key = 0; key < AW_WIDE_KEYS; key += AW_WIDE_VALUE_KEYS) {
        u32 values = begin_stage(args, own);
        u32 from = weights + key / OWN_KEYS * QUERY_PANEL_BYTES + key % OWN_KEYS * ELEMENT_BYTES;
        wgmma(sums, descriptor_at(args->plain_form, from, 0),
              descriptor_at(args->value_form, values, 0));
        end_stage(args, own);
    }
    finish_products(own);
    pin_sums(sums);
}

DEVICE int own_row(int which) {
    return wave_id() % 4 * 16 + lane_id() / 4 + 8 * which;
}

DEVICE float combine(float a, float b, bool adds) {
    return adds ? a + b : MAX(a, b);
}

/* The sum or the largest, a constant choice, of a value for each of the thread's rows, over the
 * eight threads that share the row. A barrier must come between two calls. */
DEVICE void across_row(const arguments *args, int half, float values[2], bool adds) {
    float *exchange = (float *)(shared_memory() + args->exchange_offset);
    UNROLL for (int r = 0; r < 2; r++) {
        values[r] = combine(values[r], shuffle_float(values[r], lane_id() ^ 1), adds);
        values[r] = combine(values[r], shuffle_float(values[r], lane_id() ^ 2), adds);
        if (lane_id() % 4 == 0)
            exchange[2 * own_row(r) + half] = values[r];
    }
    consumers_barrier();
    UNROLL for (int r = 0; r < 2; r++) {
        values[r] = combine(exchange[2 * own_row(r)], exchange[2 * own_row(r) + 1], adds);
    }
}

/* For each of a thread's rows: the largest score so far, and its share of the weights, relative to
 * that. */
typedef struct tally {
    float largest[2], weights[2];
} tally;

DEVICE void store_weights(const arguments *args, int half, const float weights[SCORES]) {
    int row = wave_id() % 4 * 16 + lane_id() % 16;
    char *line =
        shared_memory() + args->weights_offset + half * QUERY_PANEL_BYTES + row * ROW_BYTES;
    UNROLL for (int first = 0; first < SCORES; first += 8) {
        u32 words[4];
        UNROLL for (int i = 0; i < 4; i++) {
            words[i] = pack_pair(weights[first + 2 * i], weights[first + 2 * i + 1]);
        }
        store_matrices(line + ((first / 4 + lane_id() / 16) ^ row % 8) * CHUNK_BYTES, words);
    }
    fence_for_async_units();
}

/* Turns the scores of the warpgroup's first `keys` keys into weights, and fades the earlier sums.
 */
DEVICE void soften(const arguments *args, int half, int keys, const float scores[SCORES],
                   tally *own, float sums[SUMS]) {
    float values[SCORES], largest[2] = {own->largest[0], own->largest[1]}, fade[2];
    UNROLL for (int i = 0; i < SCORES; i++) {
        values[i] = COLUMN_OF(i) < keys ? scores[i] : MINUS_INFINITY;
        largest[ROW_OF(i)] = MAX(values[i], largest[ROW_OF(i)]);
    }
    across_row(args, half, largest, false);
    UNROLL for (int r = 0; r < 2; r++) {
        fade[r] = fast_exp2((own->largest[r] - largest[r]) * args->rate);
        own->largest[r] = largest[r];
        own->weights[r] *= fade[r];
    }
    UNROLL for (int i = 0; i < SCORES; i++) {
        values[i] = fast_exp2((values[i] - largest[ROW_OF(i)]) * args->rate);
        own->weights[ROW_OF(i)] += values[i];
    }
    store_weights(args, half, values);
    UNROLL for (int i = 0; i < SUMS; i++) {
        sums[i] *= fade[ROW_OF(i)];
    }
    consumers_barrier();
}

DEVICE void store(const arguments *args, place block, int half, const float sums[SUMS],
                  const float weights[2]) {
    UNROLL for (int r = 0; r < 2; r++) {
        int query = block.query + own_row(r);
        int columns = query < args->query_count ? args->value_width - half * WGMMA_COLUMNS : 0;
        element *row = (element *)args->y + query * args->y_strides[0] +
                       block.inner_head * args->y_strides[1] +
                       block.outer_head * args->y_strides[2] + half * WGMMA_COLUMNS;
        float factor = fast_reciprocal(weights[r]);
        UNROLL for (int i = 2 * r; i < SUMS; i += 4) {
            u32 pair = pack_pair(sums[i] * factor, sums[i + 1] * factor);
            if (COLUMN_OF(i) < columns)
                *(u32 *)(row + COLUMN_OF(i)) = pair;
        }
    }
}

DEVICE void attend(const arguments *args, place block, int half) {
    reader own = {half, cursor_at(0)};
    tally rows = {{MINUS_INFINITY, MINUS_INFINITY}};
    float sums[SUMS] = {};
    int keys = args->keys;
    wait_until_full(&args->queries, own.at);
    ROLLED do {
        float scores[SCORES] = {};
        score(args, &own, scores);
        soften(args, half, keys - half * OWN_KEYS, scores, &rows, sums);
        weigh(args, &own, sums);
    }
    while ((keys -= AW_WIDE_KEYS) > 0)
        ;
    across_row(args, half, rows.weights, true);
    store(args, block, half, sums, rows.weights);
}

KERNEL(AW_WIDE_THREADS, 1) hopper_attention(const IN_PLACE aw_wide_attention_args args) {
    int wave = uniform(wave_id());
    u32 number = block_x();
    place block;
    block.query = (int)take_digit(&number, args.query_tiles) * AW_WIDE_QUERIES;
    block.inner_head = (int)take_digit(&number, args.inner_heads);
    block.outer_head = (int)number;
    ring_init(&args.queries, wave, 1, 1);
    ring_init(&args.stages, wave, 1, CONSUMING_WAVES);
    fence_mbarrier_inits();
    barrier();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (wave >= CONSUMING_WAVES) {
        give_up_registers(40);
        if (wave == CONSUMING_WAVES)
            fetch(&args, block);
    } else {
        take_registers(232);
        attend(&args, block, wave / 4);
    }
}
