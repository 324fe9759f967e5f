/* The host's side of rows.cuh: a problem cut into blocks, and how long those take. */
#ifndef AW_OPS_CONV_GROUPED_ROWS_LAYOUT_H
#define AW_OPS_CONV_GROUPED_ROWS_LAYOUT_H

#include "ops/conv/grouped/rows/rows_args.h"
#include "ops/conv/grouped/slide.h"

/* A compiled kernel, for each 16-bit type. */
typedef struct aw_rows_kernel {
    bool mixing;  /* groups within a unit of channels; or else depthwise */
    bool weights; /* the weight gradient */
    int side;
} aw_rows_kernel;

typedef struct aw_rows_layout {
    const aw_slide *slide;
    const aw_rows_kernel *kernel;
    aw_rows_args args; /* but for args.slide */
    int64_t blocks, splits;
} aw_rows_layout;

/* As many as help, or as fit: every card from sm_80 has room for four. */
int64_t aw_rows_stages(const aw_rows_kernel *kernel, const aw_device_info *device);
int64_t aw_rows_shared_bytes(const aw_rows_kernel *kernel, const aw_device_info *device);

/* False where the rows do not make that many bands, or the launch would pass a limit. */
bool aw_rows_lay_out(const aw_slide *slide, const aw_rows_kernel *kernel, int64_t bands,
                     aw_rows_layout *layout);

double aw_rows_microseconds(const aw_rows_layout *layout, const aw_device_info *device);

#endif
