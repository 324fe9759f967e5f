/* How hopper_planar's configurations cut up the filter and the pixels. */
#ifndef AW_OPS_CONV_HOPPER_PLANAR_DIVISION_H
#define AW_OPS_CONV_HOPPER_PLANAR_DIVISION_H

#include "ops/conv/hopper/planar/planar_args.h"
#include "ops/conv/problem.h"
#include "plan/solver.h"

/* The parameters. The first three are compiled in. */
enum { COLUMNS, WARPGROUPS, BLOCKS, FILTER_ROWS, SPLITS };

typedef struct aw_planar_division {
    int64_t channels, channel_blocks, row_blocks, column_tiles;
    int64_t blocks; /* for each split */
    int64_t width, height, strips, tiles, steps;
    int64_t dy_boxes, box_width, box_rows, skipped, stage_bytes;
} aw_planar_division;

/* Refuses tensors that bulk copies cannot read along their pixels. */
aw_status aw_planar_reads(const aw_conv_spec *conv);

/* Chooses the tile with the least waste. False where none fits. */
bool aw_planar_divide(const aw_conv_spec *conv, const int32_t *value, const aw_device_info *device,
                      aw_planar_division *cut);

/* All but the maps and the partial sums. */
aw_planar_args aw_planar_arguments(const aw_conv_spec *conv, const int32_t *value,
                                   const aw_planar_division *cut, const aw_device_info *device);

void aw_planar_bind_operands(aw_step *step, aw_planar_args *args, const aw_conv_spec *conv,
                             const int32_t *value, const aw_planar_division *cut);

#endif
