/* Merges a group's moments, into its statistics or into its channels' coefficients. */
#define ELEMENT F32

#include "ops/norm/gpu_args.h"
#include "ops/norm/moments.cuh"

#define LOADS 4

DEVICE float affine_at(const aw_norm_affine *affine, i64 channel, float absent) {
    return affine->base ? load_value(affine->dtype, affine->base, channel * affine->stride)
                        : absent;
}

DEVICE moments gather(const aw_norm_merge_args *args, i64 block) {
    i64 triples = (i64)args->triples.value, all = args->parts * triples;
    moments total = {0, 0, 0};
    ROLLED for (i64 first = thread_id(); first < all; first += LOADS * AW_PASS_THREADS) {
        moments parts[LOADS];
        UNROLL for (int i = 0; i < LOADS; i++) {
            i64 index = first + i * AW_PASS_THREADS;
            u64 part = index < all ? index : first, triple = take_digit64(&part, args->triples);
            const float *from =
                args->moments + 3 * ((part * args->blocks + block) * triples + triple);
            moments loaded = {from[0] * (index < all), from[1], from[0] * from[2]};
            parts[i] = loaded;
        }
        UNROLL for (int i = 0; i < LOADS; i++) {
            merge(&total, parts[i]);
        }
    }
    return total;
}

KERNEL(AW_PASS_THREADS, 2) norm_merge(const aw_norm_merge_args args) {
    i64 block = block_index();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (block >= args.blocks)
        return;
    moments total = gather(&args, block), *shared = (moments *)shared_memory();
    merge_team(&total, 1, 1, AW_PASS_THREADS, thread_id());
    if (thread_id() == 0 && args.statistics)
        store_moments(args.statistics + 3 * block, total);
    if (args.statistics)
        return;
    if (thread_id() == 0)
        *shared = total;
    barrier();
    total = *shared;
    float scale = inverse_root(total.squares * fast_reciprocal(total.count) + args.epsilon);
    u64 sample = block;
    i64 first = (i64)take_digit64(&sample, args.groups) * args.group_channels;
    i64 plane = args.blocks * args.group_channels;
    ROLLED for (i64 c = thread_id(); c < args.group_channels; c += AW_PASS_THREADS) {
        float *to = args.coefficients + block * args.group_channels + c;
        to[0] = total.mean;
        to[plane] = scale * affine_at(&args.weight, first + c, 1);
        to[2 * plane] = affine_at(&args.bias, first + c, 0);
    }
}
