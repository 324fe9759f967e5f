/* The constants of Hopper's cost models, as bench_fit prints them; docs/hopper-kernels.md has the
 * method. They are cycles unless named otherwise, and a rate is bytes a cycle. */
#ifndef AW_OPS_CONV_HOPPER_FITTED_H
#define AW_OPS_CONV_HOPPER_FITTED_H

#define AW_HOPPER_COSTS(X)                                                                         \
    X(start_microseconds, 7)                                                                       \
    X(cycles_per_microsecond, 1780)                                                                \
    X(share_of_bandwidth, 0.77)                                                                    \
    X(shared_rate, 130)                                                                            \
    X(fetch_rate, 67)                                                                              \
    X(crowded_fetch_rate, 44)                                                                      \
    X(first_fetch_rate, 50)                                                                        \
    X(latency, 1000)                                                                               \
    X(last_round_share, 0.9)                                                                       \
    X(tile, 640)                                                                                   \
    X(tap, 20)                                                                                     \
    X(slab, 89)                                                                                    \
    X(box, 79)                                                                                     \
    X(pixel_box, 79)                                                                               \
    X(skipped_pixel, 0.3)                                                                          \
    X(turned_box, 400)                                                                             \
    X(turned_row, 1)                                                                               \
    X(turned_slab, 100)                                                                            \
    X(turn_rate, 55)                                                                               \
    X(stored_block, 1000)                                                                          \
    X(stored_in_chunks, 12)                                                                        \
    X(stored_in_runs, 11)                                                                          \
    X(stored_in_pairs, 30)                                                                         \
    X(stored_singly, 50)                                                                           \
    X(scattered, 190)                                                                              \
    X(scattered_in_rows, 30)                                                                       \
    X(scattered_in_phases, 80)                                                                     \
    X(scattered_in_pairs, 45)                                                                      \
    X(finished_in_chunks, 26)                                                                      \
    X(parked_panel, 100)                                                                           \
    X(parked_in_matrices, 4)                                                                       \
    X(parked_in_cells, 8)                                                                          \
    X(parked_in_planes, 12) \
    X(sent_box, 60)                                                                                \
    X(sent_row, 1)                                                                                 \
    X(send_rate, 40)                                                                               \
    X(unparked_share, 0.5)                                                                         \
    X(own_send_share, 0.3)                                                                         \
    X(last_send_share, 0.8)                                                                        \
    X(wgrad_start_microseconds, 0.5)                                                               \
    X(wgrad_step, 4.7)                                                                             \
    X(wgrad_stage, 88)                                                                             \
    X(wgrad_box, 110)                                                                              \
    X(wgrad_row, 1)                                                                                \
    X(wgrad_fetch_factor, 1)                                                                       \
    X(wgrad_warpgroup, 2)                                                                          \
    X(wgrad_store_rate, 32)                                                                        \
    X(wgrad_narrow_store_rate, 20)                                                                 \
    X(sum_factor, 1)                                                                               \
    X(wgrad_sum_factor, 1)                                                                         \
    X(copy_microseconds, 1.2)                                                                      \
    X(weight_copy_microseconds, 1.2)                                                               \
    X(second_copy_share, 0.7)                                                                      \
    X(folding_share, 0.5)                                                                          \
    X(long_copy_share, 0.76)                                                                       \
    X(short_copy_share, 0.67)                                                                      \
    X(single_copy_share, 0.67)                                                                     \
    X(weight_copy_share, 0.67)

#endif
