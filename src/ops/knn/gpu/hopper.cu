/* Screening with wgmma and bulk copies. Queries are the product's rows, so a thread has only two of
 * them. The warpgroups wait for no one but the fetching wave, and so one sifts its merits while the
 * others multiply. */
#define ELEMENT F16
#define WGMMA_COLUMNS 128
#define WGMMA_A_TRANSPOSED 0
#define WGMMA_B_TRANSPOSED 0

#include "ops/select/entry.cuh"
#include "tile/element.cuh"
#include "tile/hopper.cuh"

#include "ops/knn/gpu/hopper_args.h"

#define TILE_QUERIES AW_KNN_HOPPER_QUERIES

#include "ops/knn/gpu/sieve.cuh"

#define STAGES AW_KNN_HOPPER_STAGES
#define DEPTH AW_KNN_HOPPER_DEPTH
#define SHARED_BYTES AW_KNN_HOPPER_SHARED_BYTES
#define MULTIPLYING_WAVES 16
#define SUMS (WGMMA_COLUMNS / 2)

#define QUERY_BYTES (TILE_QUERIES * 128)
#define ROW_BYTES (AW_KNN_TILE_ROWS * 128)
#define BOUND_BYTES (AW_KNN_TILE_ROWS * 4)
#define ROWS_AT (STAGES * QUERY_BYTES)
#define BOUNDS_AT (ROWS_AT + STAGES * ROW_BYTES)
#define COUNTS_AT (BOUNDS_AT + STAGES * BOUND_BYTES)
#define BARRIERS_AT (COUNTS_AT + 4 * TILE_QUERIES)

typedef struct alignas(8) bound_pair {
    float low, high;
} bound_pair;

/* The swizzle needs multiples of 1024. */
DEVICE char *aligned_memory(void) {
    return shared_memory() + (-ptx_shared_address(shared_memory()) & 1023);
}

DEVICE u32 address_of(u32 offset) {
    return ptx_shared_address(aligned_memory()) + offset;
}

DEVICE u32 full_barrier(u32 step) {
    return address_of(BARRIERS_AT + step % STAGES * 16);
}

DEVICE u32 empty_barrier(u32 step) {
    return full_barrier(step) + 8;
}

/* Queries that fit their slots are loaded once, and stay. */
DEVICE bool queries_stay(const aw_knn_screen_args *args) {
    return args->depth <= STAGES * DEPTH;
}

DEVICE u32 query_slot(const aw_knn_screen_args *args, u32 step, u32 depth) {
    return address_of((queries_stay(args) ? depth / DEPTH : step % STAGES) * QUERY_BYTES);
}

DEVICE u32 row_slot(u32 step) {
    return address_of(ROWS_AT + step % STAGES * ROW_BYTES);
}

DEVICE u32 bounds_offset(u32 step) {
    return BOUNDS_AT + step % STAGES * BOUND_BYTES;
}

/* Lines of 128 swizzled bytes, in eights that are 1024 bytes apart. */
DEVICE u64 descriptor_of(u32 address) {
    return (1ULL << 62 | 64ULL << 32 | 1 << 16) | (address & 0x3ffff) >> 4;
}

DEVICE void fetch(const aw_knn_hopper_args *all, const sieve *own) {
    const aw_knn_screen_args *args = &all->screen;
    u32 step = 0;
    ROLLED for (int tile = own->first_tile; tile < own->end_tile; tile++) {
        bool with_queries = tile == own->first_tile || !queries_stay(args);
        ROLLED for (int depth = 0; depth < args->depth; depth += DEPTH, step++) {
            u32 full = full_barrier(step);
            mbarrier_wait(empty_barrier(step), ~(step / STAGES) & 1);
            mbarrier_arrive_expecting(full, ROW_BYTES + (with_queries ? QUERY_BYTES : 0) +
                                                (depth ? 0 : BOUND_BYTES));
            load_box_3d(row_slot(step), &all->rows, full, depth, tile * AW_KNN_TILE_ROWS, 0);
            if (!depth)
                load_box_3d(address_of(bounds_offset(step)), &all->bounds, full, 0, tile, 0);
            if (with_queries)
                load_box_3d(query_slot(args, step, depth), &all->queries, full, depth,
                            own->first_query, 0);
        }
    }
}

/* The thread's sum i is that of its query i / 2 % 2, and of this row. */
DEVICE int row_of(int i) {
    return i / 4 * 8 + lane_id() % 4 * 2 + i % 2;
}

DEVICE void multiply_tile(float sums[SUMS], const aw_knn_screen_args *args, int group, u32 *step) {
    mbarrier_wait(full_barrier(*step), *step / STAGES & 1);
    const float *bounds = (const float *)(aligned_memory() + bounds_offset(*step));
    UNROLL for (int i = 0; i < SUMS; i += 4) {
        bound_pair pair = *(const bound_pair *)(bounds + row_of(i));
        sums[i] = sums[i + 2] = pair.low;
        sums[i + 1] = sums[i + 3] = pair.high;
    }
    ROLLED for (int depth = 0;;) {
        u64 queries = descriptor_of(query_slot(args, *step, depth) + group * (QUERY_BYTES / 4));
        u64 rows = descriptor_of(row_slot(*step));
        pin_sums(sums);
        wgmma_begin();
        UNROLL for (int part = 0; part < 4; part++) {
            wgmma(sums, queries + 2 * part, rows + 2 * part);
        }
        wgmma_commit();
        wgmma_wait(0);
        pin_sums(sums);
        wave_barrier();
        if (lane_id() == 0)
            mbarrier_arrive(empty_barrier(*step));
        ++*step;
        depth += DEPTH;
        if (depth >= args->depth)
            return;
        mbarrier_wait(full_barrier(*step), *step / STAGES & 1);
    }
}

/* A group is four sums of one query: 8 g + 2 h, and those 1, 4 and 5 further on. */
#define EACH_GROUP(h, g)                                                                           \
    UNROLL for (int h = 0; h < 2; h++) UNROLL for (int g = 0; g < SUMS / 8; g++)

DEVICE void screen(const aw_knn_screen_args *args, const sieve *own, int wave) {
    int query = wave * 16 + lane_id() / 4, tile = own->first_tile;
    float sums[SUMS], thresholds[2], best[2][SUMS / 8];
    EACH_GROUP(h, g) {
        best[h][g] = -aw_knn_infinity();
        if (COLLECTS && !g)
            thresholds[h] = threshold_of(args, own, query + 8 * h);
    }
    u32 step = 0;
    do {
        multiply_tile(sums, args, wave / 4, &step);
        EACH_GROUP(h, g) {
            const float *four = sums + 8 * g + 2 * h;
            float most = most_of_four(four[0], four[1], four[4], four[5]);
            if (!COLLECTS) {
                best[h][g] = fmaxf(best[h][g], most);
            } else if (most > thresholds[h]) {
                UNROLL for (int i = 0; i < 6; i++) {
                    if (i % 4 < 2 && four[i] > thresholds[h])
                        add_candidate(args, own, query + 8 * h,
                                      tile * AW_KNN_TILE_ROWS + row_of(8 * g + i));
                }
            }
        }
    } while (++tile < own->end_tile);
    EACH_GROUP(h, g) {
        if (!COLLECTS)
            write_group(args, own, query + 8 * h, lane_id() % 4 * (SUMS / 8) + g, best[h][g]);
    }
}

KERNEL(AW_KNN_HOPPER_THREADS, 1) knn_hopper(const IN_PLACE aw_knn_hopper_args all) {
    sieve own = sieve_start(&all.screen, (u32 *)(aligned_memory() + COUNTS_AT));
    int wave = (int)shuffle(wave_id(), 0); /* known to be the same in every lane */
    if (thread_id() < STAGES) {
        mbarrier_init(full_barrier(thread_id()), 1);
        mbarrier_init(empty_barrier(thread_id()), MULTIPLYING_WAVES);
    }
    fence_mbarrier_inits();
    barrier();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (wave < MULTIPLYING_WAVES)
        screen(&all.screen, &own, wave);
    else if (lane_id() == 0)
        fetch(&all, &own);
    wave_barrier();
    barrier();
    if (COLLECTS)
        write_counts(&all.screen, &own);
}
