#include "ops/conv/cpu/block.h"

#include <string.h>

void aw_block_copy(const aw_simd *simd, const aw_block *to, const aw_block *from) {
    aw_extent extents[AW_DIMS];
    for (int dim = 0; dim < AW_DIMS; dim++)
        extents[dim] = (aw_extent){to->count.at[dim], to->stride.at[dim], from->stride.at[dim]};
    aw_simd_copy(simd, to->data, to->dtype, from->data, from->dtype, extents);
}

void aw_block_clear(const aw_block *to) {
    aw_extent extents[AW_DIMS];
    for (int dim = 0; dim < AW_DIMS; dim++)
        extents[dim] = (aw_extent){to->count.at[dim], to->stride.at[dim], 0};
    aw_simd_clear(to->data, to->dtype, extents);
}

void aw_block_copy_padded(const aw_simd *simd, const aw_block *to, const aw_block *from) {
    aw_block rest = *to;
    for (int dim = 0; dim < AW_DIMS; dim++) {
        int64_t given = from->count.at[dim];
        if (given == rest.count.at[dim])
            continue;
        aw_block padding = aw_block_slice(rest, dim, given, rest.count.at[dim] - given);
        aw_block_clear(&padding);
        rest.count.at[dim] = given;
    }
    aw_block_copy(simd, &rest, from);
}

int64_t aw_list_pixels(aw_offsets *list, const aw_dims *count, const aw_dims *first,
                       const aw_dims *second) {
    const aw_dims rows = {{count->at[AW_SAMPLE], count->at[AW_DEPTH], count->at[AW_HEIGHT]}};
    const aw_offsets step = {first->at[AW_WIDTH], second->at[AW_WIDTH]};
    int64_t listed = 0, width = count->at[AW_WIDTH];
    aw_dims row = {0};
    do {
        aw_offsets at = {aw_dims_dot(&row, first), aw_dims_dot(&row, second)};
        for (int64_t i = 0; i < width; i++, at.first += step.first, at.second += step.second)
            list[listed++] = at;
    } while (aw_dims_next(&row, &rows));
    return listed;
}

int64_t aw_tiling_count(const aw_tiling *tiling) {
    int64_t count = 1;
    for (int dim = 0; dim < AW_DIMS; dim++)
        count *= aw_tiling_along(tiling, dim);
    return count;
}

int64_t aw_tiling_boxes(const aw_tiling *tiling) {
    int64_t count = 1;
    for (int dim = AW_SAMPLE; dim <= AW_WIDTH; dim++)
        count *= aw_tiling_along(tiling, dim);
    return count;
}

int64_t aw_tiling_index(const aw_tiling *tiling, const aw_dims *begin) {
    int64_t index = 0;
    for (int dim = 0; dim < AW_DIMS; dim++)
        index = index * aw_tiling_along(tiling, dim) + begin->at[dim] / tiling->piece.at[dim];
    return index;
}

aw_region aw_tiling_region(const aw_tiling *tiling, int64_t index) {
    aw_region region = {.count = tiling->size};
    for (int dim = AW_DIMS - 1; dim >= 0; dim--) {
        int64_t size = tiling->size.at[dim], piece = tiling->piece.at[dim];
        if (piece >= size)
            continue;
        int64_t pieces = aw_tiling_along(tiling, dim);
        region.begin.at[dim] = index % pieces * piece;
        region.count.at[dim] = aw_min(piece, size - region.begin.at[dim]);
        index /= pieces;
    }
    return region;
}

int64_t aw_even_piece(int64_t size, int64_t most, int64_t unit) {
    if (most >= size)
        return aw_max(size, 1);
    int64_t pieces = aw_ceil_div(size, aw_max(most, 1));
    return aw_min(aw_round_up(aw_ceil_div(size, pieces), unit), size);
}

/* The first `joined` dimensions form one run of adjacent elements. */
static const struct {
    int inner_first[AW_DIMS];
    int joined;
} orders[] = {
    [AW_BY_CHANNEL] = {{AW_CHANNEL, AW_GROUP, AW_WIDTH, AW_HEIGHT, AW_DEPTH, AW_SAMPLE}, 2},
    [AW_BY_GROUP] = {{AW_GROUP, AW_CHANNEL, AW_WIDTH, AW_HEIGHT, AW_DEPTH, AW_SAMPLE}, 1},
    [AW_BY_PIXEL] = {{AW_WIDTH, AW_HEIGHT, AW_DEPTH, AW_SAMPLE, AW_CHANNEL, AW_GROUP}, 4},
    [AW_FILTER_BY_CHANNEL] = {{AW_CHANNEL, AW_SAMPLE, AW_WIDTH, AW_HEIGHT, AW_DEPTH, AW_GROUP}, 1},
    [AW_FILTER_BY_GROUP] = {{AW_GROUP, AW_SAMPLE, AW_WIDTH, AW_HEIGHT, AW_DEPTH, AW_CHANNEL}, 1},
    [AW_FILTER_BY_INPUT] = {{AW_SAMPLE, AW_WIDTH, AW_HEIGHT, AW_DEPTH, AW_CHANNEL, AW_GROUP}, 1},
};

int aw_order_lanes(aw_order order) {
    return orders[order].inner_first[0];
}

typedef struct runs {
    int64_t count, bytes, pitch;
} runs;

/* Runs of half a cache line or more start on one. A pitch of many lines is made odd, so that a
 * column of the block does not crowd into a few sets of the cache; filters are read whole. */
static runs runs_of(aw_dtype dtype, const aw_dims *count, aw_order order) {
    runs all = {1, (int64_t)aw_dtype_size(dtype)};
    for (int i = 0; i < AW_DIMS; i++)
        *(i < orders[order].joined ? &all.bytes : &all.count) *=
            count->at[orders[order].inner_first[i]];
    all.pitch = all.bytes <= AW_LINE_BYTES / 2 ? all.bytes : aw_round_up(all.bytes, AW_LINE_BYTES);
    if (all.pitch % (4 * AW_LINE_BYTES) == 0 && order < AW_FILTER_BY_CHANNEL)
        all.pitch += AW_LINE_BYTES;
    return all;
}

static int64_t bytes_of(runs all) {
    return aw_round_up(all.count * all.pitch, AW_LINE_BYTES) + AW_LINE_BYTES;
}

int64_t aw_block_bytes(aw_dtype dtype, const aw_dims *count, aw_order order) {
    return bytes_of(runs_of(dtype, count, order));
}

aw_block aw_block_take(char **memory, aw_dtype dtype, const aw_dims *count, aw_order order) {
    runs all = runs_of(dtype, count, order);
    aw_block block = {.data = *memory, .dtype = dtype, .count = *count};
    int64_t stride = (int64_t)aw_dtype_size(dtype);
    for (int i = 0; i < AW_DIMS; i++) {
        int dim = orders[order].inner_first[i];
        block.stride.at[dim] = stride;
        stride = i + 1 == orders[order].joined ? all.pitch : stride * count->at[dim];
    }
    *memory += bytes_of(all);
    return block;
}

aw_block aw_block_take_clean(char **memory, aw_dtype dtype, const aw_dims *count, aw_order order) {
    runs all = runs_of(dtype, count, order);
    char *last_line = *memory + all.bytes / AW_LINE_BYTES * AW_LINE_BYTES;
    if (all.pitch > all.bytes && all.bytes % AW_LINE_BYTES)
        for (int64_t i = 0; i < all.count; i++)
            memset(last_line + i * all.pitch, 0, AW_LINE_BYTES);
    memset(*memory + all.count * all.pitch, 0, AW_LINE_BYTES);
    return aw_block_take(memory, dtype, count, order);
}
