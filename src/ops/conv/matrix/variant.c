#include "ops/conv/matrix/variant.h"

#include "base/tensor.h"
#include "ops/conv/gpu/epilogue.h"

typedef struct tile_table {
    const aw_tile *tiles;
    int count;
} tile_table;

#define TABLE(tiles) ((tile_table){tiles, AW_COUNT(tiles)})

/* For matrix units fed by asynchronous copies. */
static const aw_tile pipelined_tiles[] = {
    {256, 128, 64, 64, 128, 3, 1},      {128, 160, 64, 80, 128, 3, 2},
    {128, 128, 64, 64, 128, 3, 2},      {128, 96, 64, 48, 128, 3, 2},
    {256, 64, 64, 64, 64, 4, 2},        {128, 64, 32, 64, 128, 3, 3},
    {64, 64, 32, 32, 128, 3, 4},        {256, 32, 64, 32, 64, 3, 3},
    {128, 16, 32, 16, 128, 2, 4, true},
};

/* For copies through registers, in 64 KiB. */
static const aw_tile staged_tiles[] = {
    {128, 128, 64, 32, 64, 2, 1},
    {128, 64, 32, 32, 64, 2, 2},
    {64, 64, 32, 32, 64, 2, 2},
    {128, 16, 32, 16, 64, 2, 2},
};

/* For FMA fed by asynchronous copies. */
static const aw_tile fma_tiles[] = {
    {128, 128, 64, 64, 128, 3, 2}, {256, 64, 64, 64, 64, 3, 2}, {128, 64, 64, 32, 64, 3, 3},
    {64, 64, 32, 32, 64, 3, 4},    {128, 16, 32, 16, 64, 3, 4},
};

static const aw_tile f64_tiles[] = {
    {64, 64, 32, 32, 64, 2, 2},
};

static tile_table chunk_tiles(const aw_device_info *device, const aw_variant *variant) {
    aw_family family = variant->unit.family;
    if (variant->dtype == AW_F64)
        return TABLE(f64_tiles);
    if (!aw_has_async_copy(device) || variant->dtype == AW_I8)
        return TABLE(staged_tiles);
    return family == AW_FAMILY_MMA ? TABLE(pipelined_tiles) : TABLE(fma_tiles);
}

static bool power_of_two(int n) {
    return !(n & (n - 1));
}

/* The combinations that tools/check-targets finds to spill. */
static bool needs_too_many_registers(const aw_variant *variant) {
    const aw_tile *tile = &variant->tile;
    if (variant->wgrad && variant->unit.tf32 && tile->rows > 128 && tile->blocks > 2)
        return true;
    return tile->wave_rows * tile->wave_columns > 64 * 64 && tile->depth_bytes < 128;
}

static void add_if_it_fits(aw_variants *variants, const aw_device_info *device,
                           const aw_variant *variant) {
    /* A transposed tile's lines run along the columns, and are swizzled. */
    if (variant->wgrad && !power_of_two(variant->tile.columns))
        return;
    if (aw_variant_shared_bytes(variant) <= device->shared_bytes &&
        !needs_too_many_registers(variant))
        variants->variant[variants->count++] = *variant;
}

static bool all_blocks_fit(const aw_variant *variant, const aw_device_info *device) {
    return (int64_t)aw_variant_shared_bytes(variant) * variant->tile.blocks <= device->shared_bytes;
}

/* The tables suit Hopper's shared memory. With less, shallower stages keep as many blocks busy. */
static void shrink_to_fit(aw_variant *variant, const aw_device_info *device) {
    for (int stages = 4; stages >= 3 && !all_blocks_fit(variant, device); stages--) {
        variant->tile.depth_bytes = 64;
        variant->tile.stages = stages;
    }
}

/* The element kernels give each thread a row. The narrow one has registers left for long sums. */
static void add_element_variants(aw_variants *variants, const aw_device_info *device,
                                 aw_variant variant) {
    int wave = device->wave_size;
    int wide = aw_has_async_copy(device) ? 64 : 32; /* other compilers would spill */
    variant.tile = (aw_tile){4 * wave, wide, wave, wide, 64, 2, 2};
    if (variant.dtype != AW_F64 && variant.dtype != AW_I8)
        add_if_it_fits(variants, device, &variant);
    variant.tile = (aw_tile){4 * wave, 16, wave, 16, 64, 2, 2};
    variant.long_sums = true;
    add_if_it_fits(variants, device, &variant);
}

static bool has_planar_twin(const aw_variant *variant) {
    const aw_tile *tile = &variant->tile;
    return variant->dtype != AW_I8 && tile->rows == 128 &&
           (tile->columns == 128 || tile->columns == 64 ||
            (tile->columns == 16 && !variant->wgrad));
}

aw_variants aw_variants_of(const aw_device_info *device, aw_dtype dtype, bool allow_tf32,
                           bool wgrad) {
    aw_variants variants = {0};
    aw_variant variant = {
        .wgrad = wgrad, .dtype = dtype, .unit = aw_matrix_unit_of(device, dtype, allow_tf32)};
    add_element_variants(&variants, device, variant);
    tile_table table = chunk_tiles(device, &variant);
    variant.chunks = true;
    for (int i = 0; i < table.count; i++) {
        variant.tile = table.tiles[i];
        if (variant.tile.stages > 2)
            shrink_to_fit(&variant, device);
        add_if_it_fits(&variants, device, &variant);
        if (has_planar_twin(&variant)) {
            aw_variant twin = variant;
            twin.planar = true;
            add_if_it_fits(&variants, device, &twin);
        }
    }
    return variants;
}

int aw_variant_waves(const aw_variant *variant) {
    const aw_tile *tile = &variant->tile;
    return tile->rows / tile->wave_rows * (tile->columns / tile->wave_columns);
}

/* The stages, block_notes, and the element kernels' own notes. Each kernel asserts that it fits. */
int aw_variant_shared_bytes(const aw_variant *variant) {
    enum { OFFSET_BYTES = 8, WALK_NOTES_BYTES = 320, TAP_SOURCE_BYTES = 40 };
    const aw_tile *tile = &variant->tile;
    int sum_bytes = (int)aw_dtype_size(aw_accumulator_of(variant->dtype));
    int row_chunks = tile->rows * (int)aw_dtype_size(variant->dtype) / AW_VECTOR_BYTES;
    int notes = (2 * tile->rows + 1) * OFFSET_BYTES + tile->columns * sum_bytes;
    if (!variant->chunks)
        notes += variant->wgrad ? row_chunks * TAP_SOURCE_BYTES : WALK_NOTES_BYTES;
    return tile->stages * (tile->rows + tile->columns) * tile->depth_bytes + notes;
}

aw_kernel_spec aw_variant_kernel(const aw_variant *variant) {
    static const aw_kernel_spec kernels[2][3] = {
        {{"ops/conv/matrix/gather_elements.cu", "gather_elements"},
         {"ops/conv/matrix/gather_chunks.cu", "gather_chunks"},
         {"ops/conv/matrix/gather_planes.cu", "gather_planes"}},
        {{"ops/conv/matrix/wgrad_elements.cu", "wgrad_elements"},
         {"ops/conv/matrix/wgrad_chunks.cu", "wgrad_chunks"},
         {"ops/conv/matrix/wgrad_planes.cu", "wgrad_planes"}},
    };
    const aw_tile *tile = &variant->tile;
    aw_kernel_spec kernel = kernels[variant->wgrad][aw_variant_loader(variant)];
    aw_kernel_define(&kernel, "ELEMENT", variant->dtype);
    aw_kernel_define(&kernel, "TF32", variant->unit.tf32);
    aw_kernel_define(&kernel, "ROWS", tile->rows);
    aw_kernel_define(&kernel, "COLUMNS", tile->columns);
    aw_kernel_define(&kernel, "WAVE_ROWS", tile->wave_rows);
    aw_kernel_define(&kernel, "WAVE_COLUMNS", tile->wave_columns);
    aw_kernel_define(&kernel, "DEPTH_BYTES", tile->depth_bytes);
    aw_kernel_define(&kernel, "STAGES", tile->stages);
    aw_kernel_define(&kernel, "BLOCKS", tile->blocks);
    aw_kernel_define(&kernel, "CACHED", tile->cached);
    aw_kernel_define(&kernel, "LONG_SUMS", variant->long_sums);
    aw_kernel_define(&kernel, "SHARED_BYTES", aw_variant_shared_bytes(variant));
    return kernel;
}
