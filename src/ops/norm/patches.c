#include "ops/norm/patches.h"

#include "base/arithmetic.h"

enum { X, Y };
enum { LONGEST_ROW = 2048, MOST_PARTS = 256, FEWEST_PATCHES = 4 };

void aw_moments_merge(aw_moments *total, aw_moments part) {
    if (part.count == 0)
        return;
    double share = part.count / (total->count + part.count), distance = part.mean - total->mean;
    total->mean += distance * share;
    total->squares += part.squares + distance * distance * total->count * share;
    total->count += part.count;
}

void aw_moments_store(float *to, aw_moments given) {
    to[0] = (float)given.count;
    to[1] = (float)given.mean;
    to[2] = (float)(given.squares / given.count);
}

static int64_t slabs_of(const aw_patches *all) {
    return aw_ceil_div(all->shape.channels.size, all->slab);
}

static int64_t patches_in(const aw_patches *all) {
    return aw_ceil_div(all->line.size, all->patch_positions) *
           aw_loops_volume(&all->shape.positions);
}

aw_patches aw_patches_of(aw_norm_shape shape, aw_dtype dtype) {
    aw_patches all = {shape, dtype};
    const aw_loop *channels = &shape.channels;
    all.line = aw_loops_take(&all.shape.positions, 0);
    all.channel_columns =
        all.line.size == 1 ||
        (channels->size > 1 && aw_abs(channels->stride[X]) < aw_abs(all.line.stride[X]));
    all.slab = aw_min(channels->size, all.channel_columns ? AW_WIDEST_SLAB : 8);
    all.patch_positions = aw_min(all.channel_columns ? LONGEST_ROW / 8 : LONGEST_ROW,
                                 AW_NORM_PATCH_ELEMENTS / all.slab);
    all.parts = aw_min(aw_ceil_div(patches_in(&all), FEWEST_PATCHES), MOST_PARTS);
    return all;
}

int64_t aw_patches_tasks(const aw_patches *all) {
    return all->shape.samples.size * slabs_of(all) * all->parts;
}

aw_share aw_share_of(const aw_patches *all, int64_t task) {
    int64_t slabs = slabs_of(all), channel = task % slabs * all->slab;
    int64_t part = task / slabs % all->parts, patches = patches_in(all);
    return (aw_share){task / slabs / all->parts,
                      part,
                      channel,
                      aw_min(all->slab, all->shape.channels.size - channel),
                      part * patches / all->parts,
                      (part + 1) * patches / all->parts};
}

aw_strided aw_share_patch(const aw_patches *all, const aw_share *mine, int64_t patch, int t,
                          char *base) {
    int64_t along = aw_ceil_div(all->line.size, all->patch_positions), offsets[AW_LOOP_TENSORS];
    int64_t first = patch % along * all->patch_positions;
    int64_t positions = aw_min(all->patch_positions, all->line.size - first);
    int64_t channel_stride = all->shape.channels.stride[t], position_stride = all->line.stride[t];
    aw_loops_offsets(&all->shape.positions, patch / along, offsets);
    int64_t offset = offsets[t] + mine->sample * all->shape.samples.stride[t] +
                     mine->channel * channel_stride + first * position_stride;
    if (all->channel_columns)
        return (aw_strided){base,           all->dtype,      offset,        positions,
                            mine->channels, position_stride, channel_stride};
    return (aw_strided){base,      all->dtype,     offset,         mine->channels,
                        positions, channel_stride, position_stride};
}

void aw_patches_measure(const aw_simd *simd, const aw_patches *all, int64_t task, char *x,
                        float *moments, float *scratch) {
    aw_share mine = aw_share_of(all, task);
    aw_moments totals[AW_WIDEST_SLAB] = {0};
    for (int64_t patch = mine.first_patch; patch < mine.end_patch; patch++) {
        float mean[AW_WIDEST_SLAB], squares[AW_WIDEST_SLAB];
        aw_strided from = aw_share_patch(all, &mine, patch, X, x);
        double positions = (double)(all->channel_columns ? from.rows : from.columns);
        simd->rows->moments(aw_strided_read(simd, &from, scratch), all->channel_columns, mean,
                            squares);
        for (int64_t c = 0; c < mine.channels; c++)
            aw_moments_merge(&totals[c], (aw_moments){positions, mean[c], squares[c]});
    }
    int64_t row = mine.part * all->shape.samples.size + mine.sample;
    for (int64_t c = 0; c < mine.channels; c++)
        aw_moments_store(moments + 3 * (row * all->shape.channels.size + mine.channel + c),
                         totals[c]);
}

void aw_patches_apply(const aw_simd *simd, const aw_patches *all, int64_t task, aw_rows_norm norm,
                      char *x, char *y, float *scratch) {
    aw_share mine = aw_share_of(all, task);
    int64_t plane = all->shape.samples.size * all->shape.channels.size;
    norm.channel_columns = all->channel_columns;
    norm.mean += mine.sample * all->shape.channels.size + mine.channel;
    norm.scale = norm.mean + plane;
    norm.shift = norm.scale + plane;
    for (int64_t patch = mine.first_patch; patch < mine.end_patch; patch++) {
        aw_strided from = aw_share_patch(all, &mine, patch, X, x),
                   to = aw_share_patch(all, &mine, patch, Y, y);
        aw_rows staged = aw_strided_stage(&to, scratch);
        simd->rows->normalize(&norm, staged, aw_strided_read(simd, &from, scratch));
        aw_strided_write(simd, &to, staged);
    }
}
