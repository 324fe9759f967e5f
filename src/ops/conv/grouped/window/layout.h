/* The host's side of window.cuh: a problem cut into patches and blocks. */
#ifndef AW_OPS_CONV_GROUPED_WINDOW_LAYOUT_H
#define AW_OPS_CONV_GROUPED_WINDOW_LAYOUT_H

#include "ops/conv/grouped/slide.h"
#include "ops/conv/grouped/window/window_args.h"

/* How a window meets the filter. Each has a file for each kernel. */
typedef enum aw_window_product {
    AW_WINDOW_FMA,  /* depthwise, by fused multiply-adds */
    AW_WINDOW_MIX,  /* groups within a unit of channels, as block-diagonal matrices */
    AW_WINDOW_BAND, /* depthwise, with rows of the filter as banded matrices */
} aw_window_product;

typedef enum aw_window_job {
    AW_WINDOW_WHOLE,   /* slides a filter that fits the window */
    AW_WINDOW_PIECES,  /* slides a larger one */
    AW_WINDOW_WEIGHTS, /* the weight gradient, for any size */
} aw_window_job;

/* A compiled kernel, for each type. window.cuh explains the sizes. */
typedef struct aw_window {
    aw_window_product product;
    aw_window_job job;
    int height, width, down, up, words, columns;
    int resident; /* blocks that fit the registers of a processor */
} aw_window;

typedef struct aw_window_choice {
    const aw_window *window;
    int teams, bands, foresight;
} aw_window_choice;

typedef struct aw_window_layout {
    const aw_slide *slide;
    const aw_window *window;
    aw_window_args args; /* but for args.slide */
    int64_t blocks;      /* in one split */
    int64_t splits, shared_bytes;
} aw_window_layout;

/* A thread's channels. */
static inline int64_t aw_window_lanes(const aw_window *window, aw_dtype dtype) {
    return (int64_t)window->words * 4 / (int64_t)aw_dtype_size(dtype);
}

/* The outputs in one of an axis's interleaved runs, with the early start that `up` may need. */
int64_t aw_window_run(const aw_slide_axis *axis);

/* False where the launch would pass a limit of the device. */
bool aw_window_lay_out(const aw_slide *slide, const aw_device_info *device, aw_window_choice choice,
                       aw_window_layout *layout);

double aw_window_microseconds(const aw_window_layout *layout, const aw_device_info *device);

#endif
