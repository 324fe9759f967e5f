/* Winograd's transforms of a box's tiles and of a filter's pieces, over height and width. */
#ifndef AW_OPS_CONV_CPU_TRANSFORM_H
#define AW_OPS_CONV_CPU_TRANSFORM_H

#include "ops/conv/cpu/tiles.h"

/* Transforms the inputs of every tile and piece. `memory` is for a window, unless `in_place`. */
void aw_tiles_spread(const aw_cpu_job *job, const aw_tiles *tiles, const aw_block *input,
                     bool in_place, const aw_block *spread, char *memory);

/* Between the phase's outputs, which are f32 with adjacent channels, and their transformed tiles.
 */
void aw_tiles_evaluate(const aw_simd *simd, const aw_tiles *tiles, const aw_block *outputs,
                       const aw_block *values);
void aw_tiles_collect(const aw_simd *simd, const aw_tiles *tiles, const aw_block *values,
                      const aw_block *outputs, bool accumulate);

/* Of a filter with the phase's taps, those of one piece. */
aw_block aw_tiles_piece(const aw_tiles *tiles, aw_block filter, const aw_dims *piece);

/* Between a piece, with `bytes` of adjacent f32 for each tap, and the same for each point. */
void aw_piece_evaluate(const aw_simd *simd, const aw_tiles *tiles, const aw_block *piece,
                       char *values, int64_t point_stride, int64_t bytes);
void aw_piece_collect(const aw_simd *simd, const aw_tiles *tiles, const char *values,
                      int64_t point_stride, const aw_block *piece, int64_t bytes);

/* Counts `times` transforms of `channels` channels, with so many values along height and width. */
void aw_count_transform(aw_effort *effort, double times, const aw_tiles *tiles, int rows,
                        int columns, int64_t channels);

/* Counts `times` calls of aw_tiles_spread. */
void aw_count_spread(aw_effort *effort, double times, const aw_phase_kind *kind, int64_t channels,
                     bool in_place);

#endif
