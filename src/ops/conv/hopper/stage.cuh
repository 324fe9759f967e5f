/* The producers of gather.cu: they fill stages with weights, and with patches of input. */
#ifndef AW_OPS_CONV_HOPPER_STAGE_CUH
#define AW_OPS_CONV_HOPPER_STAGE_CUH

#include "ops/conv/hopper/pipeline.cuh"
#include "ops/conv/hopper/tile.cuh"
#include "ops/conv/hopper/words.cuh"

/* By one wave, a tap to a lane. Transposed weights come in panels of 64 columns. */
DEVICE void stage_weights(const aw_gather_args *args, const tile *t, int channel, int first_tap,
                          int taps, cursor at) {
    int index = args->tables.taps[first_tap + MIN(lane_id(), taps - 1)].index;
    u32 to = stage_address(&args->memory.weights, at) + lane_id() * TAP_BYTES;
    u32 full = open_stage(&args->memory.weights, at, taps * TAP_BYTES);
    if (lane_id() >= taps)
        return;
#if WGMMA_B_TRANSPOSED
    UNROLL for (int column = 0; column < COLUMNS; column += 64) {
        load_box_3d(to + column * SLOT_BYTES, &args->weight_map, full, t->column + column, index,
                    t->group * args->in_channels + channel);
    }
#else
    load_box_3d(to, &args->weight_map, full, channel, index,
                t->group * args->out_channels + t->column);
#endif
}

/* The input position in the first slot of each row of a patch. */
DEVICE int left_edge(const aw_gather_args *args, const tile *t, const aw_slab *slab) {
    return slab->origin[2] + t->x * args->in_step[2];
}

DEVICE int patch_box_bytes(const aw_patch_args *patch) {
    return patch->box_width * patch->box_rows * (SLOT_BYTES / (PICKS_PLANES ? AW_PLANE_BOXES : 1));
}

/* Where a box starts, from the origin of whichever slab it serves. */
typedef struct box_place {
    int left, across; /* the patch's edge, and the box's distance from it */
    int y, z, sample;
} box_place;

DEVICE box_place place_of_box(const aw_gather_args *args, const tile *t, u32 box) {
    const aw_patch_args *patch = &args->patch;
    int index = (int)take_digit(&box, patch->boxes_across);
    int across = PICKS_PLANES
                     ? (index * args->tables.phases[0].outputs[2] & -8) - AW_PLANE_LEAD(index)
                     : index * patch->box_width;
    row_place row = place_of_row(patch, t, (int)box * patch->box_rows);
    box_place place = {t->x * args->in_step[2],
                       STAGING == AW_STAGE_TURNED_BOXES ? across : across * args->in_step[2],
                       row.y * args->in_step[1], row.z * args->in_step[0], row.sample};
    return place;
}

/* Starts the copy of one of a patch's boxes. */
DEVICE void load_patch_box(const aw_gather_args *args, const tile *t, int channel,
                           const aw_slab *slab, box_place box, u32 to, u32 barrier) {
    bool in_groups = STAGING == AW_STAGE_TURNED_BOXES || AW_PICKS(STAGING);
    int x = ((slab->origin[2] + box.left) & (in_groups ? -8 : -1)) + box.across;
    if (AW_PICKS(STAGING))
        x /= 8 / ELEMENT_BYTES; /* its map counts words */
    bool channels_inner = STAGING == AW_STAGE_CHANNEL_BOXES;
    channel = (u32)(channel + t->group * args->in_channels) / (PICKS_PLANES ? AW_PLANE_BOXES : 1);
    load_box_5d(to, &args->input_map, barrier, channels_inner ? channel : x,
                channels_inner ? x : channel, slab->origin[1] + box.y, slab->origin[0] + box.z,
                box.sample, false);
}

/* By one wave, a box to a lane. `own` is the place of the lane's first. */
DEVICE void load_patch_boxes(const aw_gather_args *args, const tile *t, int channel,
                             const aw_slab *slab, box_place own, u32 patch, u32 barrier) {
    int box_bytes = patch_box_bytes(&args->patch);
    ROLLED for (int box = lane_id(); box < args->patch.boxes;) {
        load_patch_box(args, t, channel, slab, own, patch + box * box_bytes, barrier);
        if ((box += AW_WAVE_SIZE) < args->patch.boxes)
            own = place_of_box(args, t, box);
    }
}

#if STAGING == AW_STAGE_PIXEL_WORDS

/* By every copying wave. A plane is one row. */
DEVICE void fetch_patch(const aw_gather_args *args, const tile *t, int channel, const aw_slab *,
                        box_place, cursor *at) {
    const aw_ring_args *ring = &args->memory.inputs;
    wait_until_empty(ring, *at);
    ROLLED for (int box = 0; box < args->patch.boxes; box++) {
        u32 down = box;
        int x = t->x + (int)take_digit(&down, args->patch.boxes_across) * AW_BLOCK_ROWS;
        copy_box_in_words(stage_offset(ring, *at) + box * AW_BLOCK_ROWS * SLOT_BYTES,
                          &args->input_words, place_of_row(&args->patch, t, (int)down).sample,
                          x + word_pixel(), t->group * args->in_channels + channel,
                          args->in_channels - channel);
    }
    mbarrier_arrive_after_copies(full_barrier(ring, *at));
    advance(ring, at);
}

#else

/* By one wave. Boxes go straight to the patch, or each to a stage of the landing ring. */
DEVICE void fetch_patch(const aw_gather_args *args, const tile *t, int channel, const aw_slab *slab,
                        box_place own, cursor *at) {
    const aw_patch_args *patch = &args->patch;
    int box_bytes = patch_box_bytes(patch);
#if STAGING == AW_STAGE_TURNED_BOXES
    const aw_ring_args *ring = &args->memory.landing;
    ROLLED for (int first = 0; first < patch->boxes;) {
        ROLLED for (int lane = 0; lane < MIN(patch->boxes - first, AW_WAVE_SIZE); lane++) {
            u32 full = open_stage(ring, *at, box_bytes);
            if (lane_id() == lane)
                load_patch_box(args, t, channel, slab, own, stage_address(ring, *at), full);
            advance(ring, at);
        }
        if ((first += AW_WAVE_SIZE) < patch->boxes)
            own = place_of_box(args, t, first + lane_id());
    }
#else
    const aw_ring_args *ring = &args->memory.inputs;
    u32 full = open_stage(ring, *at, patch->boxes * box_bytes);
    load_patch_boxes(args, t, channel, slab, own, stage_address(ring, *at), full);
    advance(ring, at);
#endif
}

#endif

/* A pointwise filter has a stage for every few hundred cycles of products, so these two loops
 * keep their chains of dependent instructions short. */
DEVICE void fetch_weights(const aw_gather_args *args) {
    cursor at = cursor_at(0);
    prefetch_tensor_map(&args->weight_map);
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        int first_tap = args->tables.phases[t.phase].first_tap, tap = first_tap;
        int channel = t.first_channel, left = bundles_of(args, &t);
        int taps = (int)args->tables.taps[tap].bundled;
        if (number == block_x())
            join_block();
        ROLLED for (; left; left--) {
            int next = (int)args->tables.taps[tap + taps - 1].next;
            stage_weights(args, &t, channel, tap, taps, at);
            advance(&args->memory.weights, &at);
            channel += next == first_tap ? SLOT_CHANNELS : 0;
            taps = (int)args->tables.taps[tap = next].bundled;
        }
        if (args->memory.resident)
            break;
    }
}

DEVICE void fetch_inputs(const aw_gather_args *args) {
    cursor at = cursor_at(0);
    if (STAGING != AW_STAGE_PIXEL_WORDS)
        prefetch_tensor_map(&args->input_map);
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        box_place own = place_of_box(args, &t, lane_id());
        if (number == block_x())
            join_block();
        FOR_EACH_PATCH(t, channel, slab) {
            fetch_patch(args, &t, channel, &args->tables.slabs[slab], own, &at);
        }
    }
    if (STAGING == AW_STAGE_PIXEL_WORDS)
        finish_words();
}

#endif
