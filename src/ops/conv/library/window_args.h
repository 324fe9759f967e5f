/* The arguments of window.cu, whose kernels move between tensors and dense matrices. */
#ifndef AW_OPS_CONV_LIBRARY_WINDOW_ARGS_H
#define AW_OPS_CONV_LIBRARY_WINDOW_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "tile/divide_args.h"

#define AW_WINDOW_THREADS 256

/* Tap t of position p is at start + p * step + t * tap_step. */
typedef struct aw_window_axis {
    aw_divisor64 positions, taps;
    long long start, step, tap_step;
    long long size, pad_mode; /* what lies outside the size is padding */
} aw_window_axis;

/* A tensor seen as one matrix for each group. A row is an outer index and a position; its columns
 * run over taps and then over channels, which are padded with zeros to whole chunks. */
typedef struct aw_window {
    aw_window_axis axis[3];
    long long outers, channels;
    long long group_outers, group_channels; /* how far each group moves those two indices */
} aw_window;

/* Some rows of those matrices. A thread moves one chunk of them. */
typedef struct aw_window_rows {
    aw_window window;
    long long first, chunks;
    aw_divisor64 rows, row_chunks, tap_chunks;
    int rows_first; /* neighbouring threads take neighbouring rows, where channels lie apart */
} aw_window_rows;

typedef struct aw_unfold_args {
    aw_window_rows part;
    const void *tensor;
    void *matrices;
    aw_strides strides;
    int chunked; /* the tensor's channels are whole aligned chunks */
} aw_unfold_args;

typedef struct aw_finish_args {
    aw_window_rows part; /* with one tap */
    const void *sums;    /* NULL for zeros */
    aw_epilogue_args epilogue;
    int chunked;
} aw_finish_args;

#endif
