/* Finishes a box of fp32 sums in shared memory, and writes it to the output. */
#ifndef AW_OPS_CONV_GROUPED_CELLS_BOX_WRITE_CUH
#define AW_OPS_CONV_GROUPED_CELLS_BOX_WRITE_CUH

#include "ops/conv/grouped/cells/cells.cuh"

/* These two move the first `bytes` of a chunk, which is a constant. */
DEVICE chunk read_bytes(const void *from, int bytes) {
    chunk part = zero_chunk();
    if (bytes == 16)
        return *(const chunk *)from;
    u64 bits = bytes == 8   ? *(const u64 *)from
               : bytes == 4 ? *(const u32 *)from
                            : *(const u16 *)from;
    part.word[0] = (u32)bits;
    part.word[1] = (u32)(bits >> 32);
    return part;
}

DEVICE void write_bytes_if(void *to, chunk part, int bytes, bool valid) {
    if (bytes > 2)
        store_words_if(to, part.word, bytes / 4, valid);
    else if (valid)
        *(u16 *)to = (u16)part.word[0];
}

DEVICE void add_vector(float sums[CHUNK_RESULTS], float factor, const result *from, int vector) {
    chunk_view addends = {read_bytes(from, vector * ELEMENT_BYTES)};
    add_stored_run(sums, CHUNK_RESULTS, factor, addends.results, true);
}

DEVICE void read_sums(const char *from, int vector, float sums[CHUNK_RESULTS]) {
    chunk fours[2] = {read_bytes(from, MIN(vector, 4) * sizeof(float)), zero_chunk()};
    if (vector == 8)
        fours[1] = *(const chunk *)(from + CHUNK_BYTES);
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        sums[i] = float_from_bits(fours[i / 4].word[i % 4]);
    }
}

/* Both of these work on whole chunks. The compiler drops the places past `vector`. */
DEVICE void write_plain_rows(const aw_box *box, const source *to, item it, int vector,
                             int first_row) {
    result *output = (result *)to->base + it.offset;
    ROLLED for (int first = first_row; first < box->rows; first += 2 * box->row_step) {
        UNROLL for (int i = 0; i < 2; i++) {
            int row = first + i * box->row_step, held_row = MIN(row, box->rows - 1);
            float sums[CHUNK_RESULTS];
            read_sums(it.shared + held_row * box->row_pitch, vector, sums);
            aw_box_row at = row_of(box->table, held_row);
            bool valid = (row < box->rows) & ((u32)(at.x + it.column) < (u32)to->columns);
            write_bytes_if(output + at.offset, narrow_chunk(sums), vector * ELEMENT_BYTES, valid);
        }
    }
}

DEVICE void write_rows(const aw_cells_args *args, const source *to, item it, int vector,
                       int first_row) {
    const aw_box *box = &args->output;
    const aw_epilogue_args *epilogue = &args->slide.epilogue;
    const aw_strides *strides = &epilogue->residual_strides;
    if (epilogue->plain) {
        write_plain_rows(box, to, it, vector, first_row);
        return;
    }
    float bias[CHUNK_RESULTS] = {0};
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        if (i < vector)
            bias[i] = epilogue_bias(epilogue, it.channel + (box->runs_are_channels ? i : 0));
    }
    ROLLED for (int row = first_row; row < box->rows; row += box->row_step) {
        float sums[CHUNK_RESULTS];
        read_sums(it.shared + row * box->row_pitch, vector, sums);
        aw_box_row at = row_of(box->table, row);
        if ((u32)(at.x + it.column) >= (u32)to->columns)
            continue;
        result *output = (result *)to->base + it.offset + at.offset;
        UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
            sums[i] = epilogue->alpha.single * sums[i] + bias[i];
        }
        if (epilogue->residual) {
            i64 offset = row_of(args->residual_table, row).offset + it.column * strides->space[2] +
                         it.channel * strides->channel;
            add_vector(sums, 1, (const result *)epilogue->residual + offset, vector);
        }
        if (epilogue->beta.single != 0)
            add_vector(sums, epilogue->beta.single, output, vector);
        activate(sums, CHUNK_RESULTS, epilogue->activation, epilogue->leaky_slope.single);
        write_bytes_if(output, narrow_chunk(sums), vector * ELEMENT_BYTES, true);
    }
}

DEVICE void write_box(const aw_cells_args *args, int first_channel) {
    source output = output_of(args, first_channel), *to = &output;
    const aw_box *box = &args->output;
    u32 first_row = rework(thread_id());
    int first = take_digit(&first_row, box->abreast);
    ROLLED for (int i = first; i < box->items && first_row < box->row_step;
                i += box->abreast.value) {
        u32 line = i;
        int run = take_digit(&line, box->width) * box->vector;
        item it = item_at(box, to, box->runs_are_channels, line, run, sizeof(float));
        if (it.channel >= to->channels)
            continue;
        if (box->vector == CHUNK_RESULTS)
            write_rows(reread(args), to, it, CHUNK_RESULTS, first_row);
        else if (box->vector == 1)
            write_rows(reread(args), to, it, 1, first_row);
        else if (box->vector == 2 || CHUNK_RESULTS == 4)
            write_rows(reread(args), to, it, 2, first_row);
        else
            write_rows(reread(args), to, it, 4, first_row);
    }
}

#endif
