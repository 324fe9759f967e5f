/* Stores a tile of gather.cu. Where the epilogue is no more than a bias and a ReLU, sums are
 * rounded at once, which halves their way through shared memory. */
#ifndef AW_OPS_CONV_HOPPER_STORE_CUH
#define AW_OPS_CONV_HOPPER_STORE_CUH

#include "ops/conv/hopper/finish.cuh"
#include "ops/conv/hopper/park.cuh"
#include "ops/conv/hopper/round.cuh"

#if ELEMENT_BYTES == 2

/* Each of these stores the first `count` columns of a piece. `output` is at its first column. */
DEVICE void store_channel_chunks(char *buffer, result *output, i64 located,
                                 const u32 words[ROUNDED_WORDS], int count) {
    int column = lane_id() % 8 * 8;
    i64 pixels[4];
    UNROLL for (int i = 0; i < 4; i++) {
        pixels[i] = offset_of_pixel(located, 4 * i + lane_id() / 8);
    }
    gather_rows(buffer, words);
    UNROLL for (int i = 0; i < 4; i++) {
        chunk run = gathered_run(buffer, i);
        if (pixels[i] >= 0 && column < count)
            *(chunk *)(output + pixels[i] + column) = run;
    }
}

/* The same where a pixel's channels are no whole chunks. A store covers a long run of them, in
 * pairs where `vector` is 2. */
DEVICE void store_channels(const aw_gather_args *args, char *buffer, result *output, i64 located,
                           const u32 words[ROUNDED_WORDS], int count) {
    int lane = lane_id(), pairs = args->vector == 2 ? count : 0, singles = count - pairs;
    gather_rows(buffer, words);
    _Pragma("unroll 4") for (int row = 0; row < 16; row++, buffer += BUFFER_PITCH) {
        i64 pixel = offset_of_pixel(located, row);
        if (pixel >= 0 && 2 * lane < pairs)
            ((u32 *)(output + pixel))[lane] = ((const u32 *)buffer)[lane];
        UNROLL for (int c = lane; c < lane + ROUNDED_COLUMNS; c += AW_WAVE_SIZE) {
            if (pixel >= 0 && c < singles)
                output[pixel + c] = ((const result *)buffer)[c];
        }
    }
}

/* Channels first, so that one store covers a long run of pixels. A lane takes `vector` pixels from
 * `near` on; or one there, and another 32 further at `far`. */
DEVICE void store_pixels(const aw_gather_args *args, const tile *t, result *output, i64 near,
                         i64 far, const u32 words[ROUNDED_WORDS], int count) {
    int lane = lane_id(), wave = t->wave % 4;
    char *buffer = wave_buffer(args, t) - wave * AW_STORE_BUFFER_BYTES;
    i64 stride = args->epilogue.output_strides.channel;
    gather_columns(buffer, wave, words);
    if (args->vector == 8) {
        UNROLL for (int i = 0; i < ROUNDED_COLUMNS; i += 16) {
            int c = i + 4 * wave + lane / 8;
            chunk run = ((const chunk *)(buffer + c * BUFFER_PITCH))[lane % 8];
            if (near >= 0 && c < count)
                *(chunk *)(output + near + c * stride) = run;
        }
        return;
    }
    const char *own = buffer + wave * BUFFER_PITCH + lane * args->vector * ELEMENT_BYTES;
    output += wave * stride;
    if (args->vector == 2) {
        UNROLL for (int c = 0; c < ROUNDED_COLUMNS; c += 4, output += 4 * stride) {
            u32 pair = *(const u32 *)(own + c * BUFFER_PITCH);
            if (near >= 0 && c + wave < count)
                *(u32 *)(output + near) = pair;
        }
        return;
    }
    _Pragma("unroll 4") for (int c = 0; c < ROUNDED_COLUMNS; c += 4, output += 4 * stride) {
        const result *row = (const result *)(own + c * BUFFER_PITCH);
        result first = row[0], second = row[AW_WAVE_SIZE];
        if (near >= 0 && c + wave < count)
            output[near] = first;
        if (far >= 0 && c + wave < count)
            output[far] = second;
    }
}

/* Straight from the registers, a word at a time where `vector` is 2. */
DEVICE void store_elements(const aw_gather_args *args, result *output, i64 located,
                           const u32 words[ROUNDED_WORDS], int count) {
    int own = lane_id() % 4 * 2;
    i64 first = column_offset(args, own), second = column_offset(args, own + 1) - first;
    i64 step = column_offset(args, 8);
    UNROLL for (int half = 0; half < 2; half++) {
        i64 pixel = offset_of_pixel(located, half * 8 + lane_id() / 4);
        int left = pixel < 0 ? 0 : count - own, singles = args->vector == 2 ? 0 : left;
        result *to = output + pixel + first;
        UNROLL for (int c = 0; c < MIN(ROUNDED_COLUMNS, COLUMNS); c += 8, to += step) {
            u32 word = words[c / 4 + half];
            if (c < left - singles)
                *(u32 *)to = word;
            if (c < singles)
                to[0] = (result)word;
            if (c + 1 < singles)
                to[second] = (result)(word >> 16);
        }
    }
}

DEVICE void store_rounded(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                          int columns) {
    bool pixels = args->store == AW_STORE_PIXELS;
    int pixel = pixels ? lane_id() * args->vector % AW_BLOCK_ROWS : own_pixel(t);
    i64 located[BLOCKS]; /* all at once, so that their latencies overlap */
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        located[block] = locate_pixel(args, t, own_block(t, block), pixel);
    }
    ROLLED for (int block = 0; block < BLOCKS; block++) {
        i64 near = located[0], far = -1;
        UNROLL for (int i = 1; i < BLOCKS; i++) {
            located[i - 1] = located[i];
        }
        if (pixels && args->vector == 1)
            far = locate_pixel(args, t, own_block(t, block), pixel + AW_WAVE_SIZE);
        ROLLED for (int first = 0; first < columns; first += 64) {
            result *output = (result *)args->epilogue.output +
                             (first >> args->cell_shift) * args->epilogue.output_strides.channel;
            u32 words[ROUNDED_WORDS];
            round_piece(words, sums, block, first, 64);
            if (!TURNS && args->store == AW_STORE_CHANNEL_CHUNKS)
                store_channel_chunks(wave_buffer(args, t), output, near, words, columns - first);
            else if (STAGING == AW_STAGE_CHANNEL_BOXES && args->store == AW_STORE_CHANNELS)
                store_channels(args, wave_buffer(args, t), output, near, words,
                               MIN(columns - first, 64));
            else if (pixels)
                store_pixels(args, t, output, near, far, words, columns - first);
            else
                store_elements(args, output, near, words, columns - first);
        }
    }
    if (pixels)
        warpgroup_barrier(); /* the buffers go back to their waves */
    wave_barrier();
}

#endif

/* Straight from the registers. Four lanes' pairs of columns fill a sector, and so do eight lanes'
 * pixels. `in_pairs` is a constant. */
DEVICE void store_floats(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                         int columns, float *output, bool in_pairs) {
    int own = lane_id() % 4 * 2;
    i64 first = own, second = 1, step = 8; /* as in a split's sums */
    if (ELEMENT == F32) {
        first = column_offset(args, own);
        second = column_offset(args, own + 1) - first;
        step = column_offset(args, 8);
    }
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        i64 located = locate_pixel(args, t, own_block(t, block), own_pixel(t));
        UNROLL for (int half = 0; half < 2; half++) {
            i64 pixel = offset_of_pixel(located, half * 8 + lane_id() / 4);
            int left = pixel < 0 ? 0 : columns - own;
            float *to = output + pixel + first;
            sum_pair *pairs = (sum_pair *)to; /* or the compiler would lose the alignment */
            UNROLL for (int c = 0; c < COLUMNS; c += 8, to += step, pairs += step >> 1) {
                const float *pair = &sums[block][c / 2 + 2 * half];
                if (in_pairs && c < left)
                    *pairs = {pair[0], pair[1]};
                if (!in_pairs && c < left)
                    to[0] = pair[0];
                if (!in_pairs && c + 1 < left)
                    to[second] = pair[1];
            }
        }
    }
}

DEVICE void store_tile(const aw_gather_args *args, const tile *t, float sums[BLOCKS][SUMS],
                       parking *parked) {
    int columns = MIN(COLUMNS, args->out_channels - t->column);
    if (args->store >= AW_FINISH_CHUNKS) {
        finish_pieces(args, t, sums, columns);
        return;
    }
    if (args->epilogue.activation == RELU) {
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            activate(sums[block], SUMS, RELU, 0);
        }
    }
    float *floats = args->partials ? args->partials + t->split * args->partials_pitch
                                   : (float *)args->epilogue.output;
#if ELEMENT_BYTES == 2
    if (AW_SPLITS(STAGING) && args->store == AW_STORE_FLOATS)
        store_floats(args, t, sums, columns, floats, true);
    else if (!args->memory.parked.stages)
        store_rounded(args, t, sums, columns);
    else if (TURNS)
        park_and_send_tile(args, t, sums, parked);
    else
        park_tile(args, t, sums, uniform(panels_of(args, t)), parked);
#else
    if (args->vector == 2)
        store_floats(args, t, sums, columns, floats, true);
    else
        store_floats(args, t, sums, columns, floats, false);
#endif
}

#endif
