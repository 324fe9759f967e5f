/* Blocks: pieces of tensors and of scratch memory, all with the same six dimensions. */
#ifndef AW_OPS_CONV_CPU_BLOCK_H
#define AW_OPS_CONV_CPU_BLOCK_H

#include "base/arithmetic.h"
#include "simd/simd.h"

/* In a filter, the samples are its input channels and the three of space are its taps. */
enum { AW_SAMPLE, AW_DEPTH, AW_HEIGHT, AW_WIDTH, AW_GROUP, AW_CHANNEL, AW_DIMS };
enum { AW_SPACE = AW_DEPTH, AW_FILTER_INPUT = AW_SAMPLE };
enum { AW_LINE_FLOATS = AW_LINE_BYTES / sizeof(float) };

typedef struct aw_dims {
    int64_t at[AW_DIMS];
} aw_dims;

typedef struct aw_region {
    aw_dims begin, count;
} aw_region;

typedef struct aw_block {
    char *data;
    aw_dtype dtype;
    aw_dims count, stride; /* strides in bytes */
} aw_block;

static inline int64_t aw_dims_space(const aw_dims *dims) {
    return dims->at[AW_DEPTH] * dims->at[AW_HEIGHT] * dims->at[AW_WIDTH];
}

/* Of a filter, these are the terms of one sum. */
static inline int64_t aw_dims_pixels(const aw_dims *dims) {
    return dims->at[AW_SAMPLE] * aw_dims_space(dims);
}

static inline int64_t aw_dims_volume(const aw_dims *dims) {
    return aw_dims_pixels(dims) * dims->at[AW_GROUP] * dims->at[AW_CHANNEL];
}

/* How many times the pixels of `part` go into those of `all`. */
static inline double aw_dims_ratio(const aw_dims *all, const aw_dims *part) {
    return (double)aw_dims_pixels(all) / (double)aw_dims_pixels(part);
}

static inline aw_dims aw_dims_with(aw_dims dims, int dim, int64_t value) {
    dims.at[dim] = value;
    return dims;
}

static inline int64_t aw_dims_dot(const aw_dims *index, const aw_dims *stride) {
    int64_t sum = 0;
    for (int dim = 0; dim < AW_DIMS; dim++)
        sum += index->at[dim] * stride->at[dim];
    return sum;
}

/* Moves to the next index, the last dimension fastest; false once past the end. */
static inline bool aw_dims_next(aw_dims *index, const aw_dims *count) {
    for (int dim = AW_DIMS - 1; dim >= 0; dim--) {
        if (++index->at[dim] < count->at[dim])
            return true;
        index->at[dim] = 0;
    }
    return false;
}

/* Keeps `count` indices of one dimension, from `begin` and `step` apart. */
static inline void aw_block_narrow(aw_block *block, int dim, int64_t begin, int64_t count,
                                   int64_t step) {
    block->data += begin * block->stride.at[dim];
    block->count.at[dim] = count;
    block->stride.at[dim] *= count > 1 ? step : 1;
}

static inline aw_block aw_block_slice(aw_block block, int dim, int64_t begin, int64_t count) {
    aw_block_narrow(&block, dim, begin, count, 1);
    return block;
}

static inline aw_block aw_block_part(aw_block block, const aw_region *region) {
    block.data += aw_dims_dot(&region->begin, &block.stride);
    block.count = region->count;
    return block;
}

/* These fill as much as `to` counts. */
void aw_block_copy(const aw_simd *simd, const aw_block *to, const aw_block *from);
void aw_block_clear(const aw_block *to);

/* Fills as much as `from` counts, and the rest of `to` with zeros. */
void aw_block_copy_padded(const aw_simd *simd, const aw_block *to, const aw_block *from);

/* Lists the pixels of a box, as offsets under two sets of strides; gives their number. */
int64_t aw_list_pixels(aw_offsets *list, const aw_dims *count, const aw_dims *first,
                       const aw_dims *second);

/* The same for the channels of two blocks. */
static inline int64_t aw_list_channels(aw_offsets *list, const aw_block *first,
                                       const aw_block *second) {
    for (int64_t i = 0; i < first->count.at[AW_CHANNEL]; i++)
        list[i] = (aw_offsets){i * first->stride.at[AW_CHANNEL], i * second->stride.at[AW_CHANNEL]};
    return first->count.at[AW_CHANNEL];
}

/* A space cut into pieces of one size, but for the last along each dimension. */
typedef struct aw_tiling {
    aw_dims size, piece;
} aw_tiling;

static inline int64_t aw_tiling_along(const aw_tiling *tiling, int dim) {
    int64_t size = tiling->size.at[dim], piece = tiling->piece.at[dim];
    return size == piece ? 1 : aw_ceil_div(size, piece);
}

int64_t aw_tiling_count(const aw_tiling *tiling);
int64_t aw_tiling_boxes(const aw_tiling *tiling); /* the pieces of its samples and space */
int64_t aw_tiling_index(const aw_tiling *tiling, const aw_dims *begin);
aw_region aw_tiling_region(const aw_tiling *tiling, int64_t index);

/* The size of equal pieces, each a multiple of `unit` and about `most` at most. */
int64_t aw_even_piece(int64_t size, int64_t most, int64_t unit);

/* How a block lies in scratch memory: which dimension the lanes of a vector run along. */
typedef enum aw_order {
    AW_BY_CHANNEL,        /* [pixel][group][channel] */
    AW_BY_GROUP,          /* [pixel][channel][group] */
    AW_BY_PIXEL,          /* [group][channel][pixel] */
    AW_FILTER_BY_CHANNEL, /* [group][tap][input][channel] */
    AW_FILTER_BY_GROUP,   /* [channel][tap][input][group] */
    AW_FILTER_BY_INPUT,   /* [group][channel][tap][input] */
} aw_order;

int aw_order_lanes(aw_order order);

/* Enough for a block of these counts, or of any smaller ones. A multiple of AW_LINE_BYTES. */
int64_t aw_block_bytes(aw_dtype dtype, const aw_dims *count, aw_order order);

/* Lays a block out at `*memory`, and moves that past it. */
aw_block aw_block_take(char **memory, aw_dtype dtype, const aw_dims *count, aw_order order);

/* The same, for a block that is read in whole vectors. What those reach beyond the elements is
 * zeroed, because stale bytes may be subnormal numbers, which are slow to multiply. */
aw_block aw_block_take_clean(char **memory, aw_dtype dtype, const aw_dims *count, aw_order order);

static inline int64_t aw_offsets_bytes(int64_t count) {
    return aw_round_up(count * (int64_t)sizeof(aw_offsets), AW_LINE_BYTES);
}

static inline aw_offsets *aw_offsets_take(char **memory, int64_t count) {
    aw_offsets *list = (aw_offsets *)*memory;
    *memory += aw_offsets_bytes(count);
    return list;
}

static inline void aw_offsets_exchange(aw_offsets *list, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        list[i] = (aw_offsets){list[i].second, list[i].first};
}

#endif
