/* Brings boxes from tensors into shared memory, whichever way the tensors are laid out. */
#ifndef AW_OPS_CONV_GROUPED_CELLS_BOX_CUH
#define AW_OPS_CONV_GROUPED_CELLS_BOX_CUH

#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/grouped/cells/cells_args.h"
#include "tile/copy.cuh"
#include "tile/divide.cuh"
#include "tile/masked.cuh"
#include "tile/reread.cuh"

#define NOWHERE (1 << 30)

/* A tensor, and the first channel of its box. */
typedef struct source {
    const void *base;
    i64 column_stride, channel_stride;
    int columns, channels, first_channel;
} source;

DEVICE aw_box_row row_of(int table, int row) {
    chunk entry = ((const chunk *)(shared_memory() + table))[row];
    aw_box_row result = {(i64)((u64)entry.word[1] << 32 | entry.word[0]), (int)entry.word[2], 0};
    return result;
}

/* One thread's place in every row of a box. */
typedef struct item {
    char *shared;
    int column, channel;
    i64 offset;
} item;

DEVICE item item_at(const aw_box *box, const source *tensor, bool runs_are_channels, int line,
                    int run, int bytes) {
    item it;
    it.shared = shared_memory() + box->start + line * box->line_pitch + run * bytes;
    it.column = runs_are_channels ? line : run;
    it.channel = tensor->first_channel + (runs_are_channels ? run : line);
    it.offset = it.column * tensor->column_stride + it.channel * tensor->channel_stride;
    return it;
}

DEVICE bool exists(const source *tensor, int column, int channel) {
    return ((u32)column < (u32)tensor->columns) & (channel < tensor->channels);
}

/* In the functions below, `vector` is the box's, as a constant. */

DEVICE void copy_rows(const aw_box *box, const source *from, item it, int vector, int first_row) {
#pragma unroll 2
    for (int row = first_row; row < box->rows; row += box->row_step) {
        aw_box_row at = row_of(box->table, row);
        copy_bytes(it.shared + row * box->row_pitch,
                   (const element *)from->base + it.offset + at.offset, vector * ELEMENT_BYTES,
                   exists(from, at.x + it.column, it.channel));
    }
}

/* Two bytes are too few for an asynchronous copy, so several rows wait in registers. */
DEVICE void copy_rows_of_halves(const aw_box *box, const source *from, item it, int first_row) {
    ROLLED for (int first = first_row; first < box->rows; first += 8 * box->row_step) {
        u32 held[8];
        UNROLL for (int i = 0; i < 8; i++) {
            aw_box_row at = row_of(box->table, MIN(first + i * box->row_step, box->rows - 1));
            held[i] = load_half_if((const element *)from->base + it.offset + at.offset,
                                   exists(from, at.x + it.column, it.channel));
        }
        UNROLL for (int i = 0; i < 8; i++) {
            int row = first + i * box->row_step;
            if (row < box->rows)
                *(u16 *)(it.shared + row * box->row_pitch) = (u16)held[i];
        }
    }
}

DEVICE void load_turned(const aw_box *box, const source *from, item it, int vector, int row,
                        u32 held[CHUNK_ELEMENTS][2]) {
    aw_box_row at = row_of(box->table, MIN(row, box->rows - 1));
    const char *next = (const char *)((const element *)from->base + it.offset + at.offset);
    i64 stride = (BANDED ? from->column_stride : from->channel_stride) * ELEMENT_BYTES;
    it.channel = rework(it.channel);
    int column = row < box->rows ? at.x + it.column : NOWHERE, bytes = vector * ELEMENT_BYTES;
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++, next += stride) {
        bool valid =
            BANDED ? exists(from, column + i, it.channel) : exists(from, column, it.channel + i);
        if (bytes == 2)
            held[i][0] = load_half_if(next, valid);
        else
            load_words_if(held[i], bytes / 4, next, valid);
    }
}

/* Place `line` of each of the vectors. */
DEVICE chunk turned_chunk(const u32 held[CHUNK_ELEMENTS][2], int line) {
    chunk turned;
    UNROLL for (int i = 0; i < 4; i++) {
#if ELEMENT_BYTES == 2
        turned.word[i] = pick_halves(held[2 * i][line / 2], held[2 * i + 1][line / 2], line % 2);
#else
        turned.word[i] = held[i][line];
#endif
    }
    return turned;
}

DEVICE void turn_rows(const aw_box *box, const source *from, item it, int vector, int first_row) {
    int batch = vector * ELEMENT_BYTES == 8 ? 1 : 2; /* rows in flight: 16 registers */
    ROLLED for (int first = first_row; first < box->rows; first += batch * box->row_step) {
        u32 held[2][CHUNK_ELEMENTS][2];
        UNROLL for (int i = 0; i < 2; i++) {
            if (i < batch)
                load_turned(box, from, it, vector, first + i * box->row_step, held[i]);
        }
        UNROLL for (int i = 0; i < 2; i++) {
            int row = first + i * box->row_step;
            UNROLL for (int line = 0; line < 8 / ELEMENT_BYTES; line++) {
                if (i < batch && line < vector && row < box->rows)
                    *(chunk *)(it.shared + row * box->row_pitch + line * box->line_pitch) =
                        turned_chunk(held[i], line);
            }
        }
    }
}

DEVICE void stage_item(const aw_box *box, const source *from, u32 index, int first_row) {
    int along = take_digit(&index, box->width) * box->vector, bytes = box->vector * ELEMENT_BYTES;
    int line = box->turned ? along : index, run = box->turned ? index * CHUNK_ELEMENTS : along;
    item it = item_at(box, from, !BANDED, line, run, ELEMENT_BYTES);
    if (box->turned && bytes == 8)
        turn_rows(box, from, it, 8 / ELEMENT_BYTES, first_row);
    else if (box->turned && bytes == 4)
        turn_rows(box, from, it, 4 / ELEMENT_BYTES, first_row);
    else if (ELEMENT_BYTES == 2 && box->turned)
        turn_rows(box, from, it, 1, first_row);
    else if (bytes == 16)
        copy_rows(box, from, it, 16 / ELEMENT_BYTES, first_row);
    else if (bytes == 8)
        copy_rows(box, from, it, 8 / ELEMENT_BYTES, first_row);
    else if (bytes == 4 || ELEMENT_BYTES == 4)
        copy_rows(box, from, it, 4 / ELEMENT_BYTES, first_row);
    else
        copy_rows_of_halves(box, from, it, first_row);
}

/* Starts to fill a box, with zeros outside the tensor. finish_staging() waits for it. */
DEVICE void stage_box(const aw_box *box, const source *from) {
    u32 first_row = rework(thread_id());
    int first = take_digit(&first_row, box->abreast);
    ROLLED for (int i = first; i < box->items && first_row < box->row_step;
                i += box->abreast.value) {
        stage_item(reread(box), from, i, first_row);
    }
}

DEVICE void finish_staging(void) {
    copies_commit();
    copies_wait(0);
    barrier();
}

#endif
