/* Takes the place of tile/hopper.cuh, whose assembly the host cannot build. */
#ifndef AW_TILE_HOPPER_CUH
#define AW_TILE_HOPPER_CUH

#include "models/hopper.h"

#define IN_PLACE
#define mbarrier_init sim_mbarrier_init
#define mbarrier_arrive(barrier) sim_mbarrier_arrive(barrier, 0)
#define mbarrier_arrive_expecting sim_mbarrier_arrive
#define mbarrier_wait sim_mbarrier_wait
#define store_matrices(row, word) sim_stmatrix_x4(row, word, false)
#define store_matrices_transposed(row, word) sim_stmatrix_x4(row, word, true)
#define warpgroup_barrier() sim_barrier_sync(1 + thread_id() / 128, 128)
#define consumers_barrier() sim_barrier_sync(8, 256)
#define roles_barrier barrier
#define store_bytes sim_store_bytes
#define commit_box_stores sim_commit_box_stores
#define wait_until_boxes_are_read sim_finish_box_stores
#define wgmma_commit sim_wgmma_commit
#define wgmma_wait sim_wgmma_wait

/* These order or place things that the simulator does not model. */
#define fence_for_async_units()
#define fence_mbarrier_inits()
#define prefetch_tensor_map(map) (void)(map)
#define give_up_registers(left)
#define take_registers(total)
#define wgmma_begin()
#define pin_word(word) (void)(word)
#define pin_sums(sums) (void)(sums)
#define pin_values(sums, count) (void)(sums)

DEVICE void mbarrier_arrive_after_copies(u32 barrier) {
    sim_cp_async_commit();
    sim_cp_async_wait(0);
    sim_mbarrier_arrive(barrier, 0);
}

DEVICE void load_box_3d(u32 to, const void *map, u32 barrier, int c0, int c1, int c2) {
    const int corner[] = {c0, c1, c2};
    sim_load_box(to, map, barrier, 3, corner);
}

DEVICE void load_box_5d(u32 to, const void *map, u32 barrier, int c0, int c1, int c2, int c3,
                        int c4, bool) {
    const int corner[] = {c0, c1, c2, c3, c4};
    sim_load_box(to, map, barrier, 5, corner);
}

DEVICE void store_box_5d(const void *map, u32 from, int c0, int c1, int c2, int c3, int c4) {
    const int corner[] = {c0, c1, c2, c3, c4};
    sim_store_box(map, from, corner);
}

DEVICE void wgmma_64(float *sums, u64 a, u64 b) {
    sim_wgmma product = {sums, a, b, ELEMENT, 64, false, false};
    sim_wgmma_start(&product);
}

DEVICE void wgmma(float *sums, u64 a, u64 b) {
    sim_wgmma product = {
        sums, a, b, ELEMENT, WGMMA_COLUMNS, WGMMA_A_TRANSPOSED, WGMMA_B_TRANSPOSED};
    sim_wgmma_start(&product);
}

DEVICE void wgmma_from_registers(float *sums, const u32 a[4], u64 b) {
    sim_wgmma product = {sums, 0, b, ELEMENT, WGMMA_COLUMNS, false, WGMMA_B_TRANSPOSED, a};
    sim_wgmma_start(&product);
}

DEVICE u32 load_element(u32 address) {
    const void *from = sim_shared_pointer(address, ELEMENT_BYTES);
    sim_check_shared(from, ELEMENT_BYTES, "a picked element");
    return ELEMENT_BYTES == 2 ? *(const u16 *)from : *(const u32 *)from;
}

DEVICE u32 join_halves(u32 first, u32 second, bool reversed) {
    return reversed ? second | first << 16 : first | second << 16;
}

#endif
