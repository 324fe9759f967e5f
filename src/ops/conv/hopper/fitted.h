/* The constants of Hopper's cost models, as bench_fit prints them; docs/hopper-kernels.md has the
 * method. They are cycles unless named otherwise, and a rate is bytes a cycle. */
#ifndef AW_OPS_CONV_HOPPER_FITTED_H
#define AW_OPS_CONV_HOPPER_FITTED_H

#define AW_HOPPER_COSTS(X)                                                                         \
    X(start_microseconds, 6.4)                                                                     \
    X(cycles_per_microsecond, 1734)                                                                \
    X(share_of_bandwidth, 0.7825)                                                                  \
    X(shared_rate, 134.2)                                                                          \
    X(fetch_rate, 88.91)                                                                           \
    X(crowded_fetch_rate, 48.12)                                                                   \
    X(first_fetch_rate, 45.63)                                                                     \
    X(latency, 1297)                                                                               \
    X(last_round_share, 0.8504)                                                                    \
    X(tile, 610.6)                                                                                 \
    X(tap, 22.6)                                                                                   \
    X(slab, 174.8)                                                                                 \
    X(box, 80.68)                                                                                  \
    X(pixel_box, 78.2)                                                                             \
    X(skipped_pixel, 0.2098)                                                                       \
    X(turned_box, 430.7)                                                                           \
    X(turned_row, 0.9822)                                                                          \
    X(turned_slab, 100.5)                                                                          \
    X(turn_share, 1)                                                                               \
    X(narrow_turn_share, 3)                                                                        \
    X(turned_start, 500)                                                                           \
    X(parked_start, 300)                                                                           \
    X(queued_send_share, 0.3)                                                                      \
    X(weight_share, 0.8)                                                                           \
    X(reread_share, 0.1)                                                                           \
    X(stored_block, 513.9)                                                                         \
    X(stored_in_chunks, 12.24)                                                                     \
    X(stored_in_runs, 11.66)                                                                       \
    X(stored_in_pairs, 34.73)                                                                      \
    X(stored_singly, 57.47)                                                                        \
    X(scattered, 142.1)                                                                            \
    X(scattered_by_stride, 120)                                                                    \
    X(split_send_rate, 20)                                                                         \
    X(lone_stage_factor, 1.2)                                                                      \
    X(scattered_in_rows, 30)                                                                       \
    X(scattered_in_phases, 58.52)                                                                  \
    X(scattered_in_pairs, 53.75)                                                                   \
    X(finished_in_chunks, 40.52)                                                                   \
    X(parked_panel, 120.9)                                                                         \
    X(parked_in_matrices, 5.624)                                                                   \
    X(parked_in_cells, 7.835)                                                                      \
    X(parked_in_planes, 19.23)                                                                     \
    X(sent_run, 30)                                                                                \
    X(sent_run_block, 15)                                                                          \
    X(sent_box, 78.7)                                                                              \
    X(sent_row, 1.045)                                                                             \
    X(send_rate, 29.6)                                                                             \
    X(unparked_share, 0.6336)                                                                      \
    X(own_send_share, 0.3067)                                                                      \
    X(last_send_share, 0.9338)                                                                     \
    X(wgrad_start_microseconds, 0.3705)                                                            \
    X(wgrad_step, 4.023)                                                                           \
    X(wgrad_stage, 63.62)                                                                          \
    X(wgrad_box, 44.66)                                                                            \
    X(wgrad_row, 1.675)                                                                            \
    X(wgrad_fetch_factor, 1.335)                                                                   \
    X(wgrad_warpgroup, 1.893)                                                                      \
    X(wgrad_store_rate, 38.71)                                                                     \
    X(wgrad_narrow_store_rate, 9.211)                                                              \
    X(sum_factor, 1.167)                                                                           \
    X(wgrad_sum_microseconds, 2.5)                                                                 \
    X(wgrad_sum_passes, 1.5)                                                                       \
    X(copy_microseconds, 1.227)                                                                    \
    X(weight_copy_microseconds, 1.766)                                                             \
    X(second_copy_share, 0.7764)                                                                   \
    X(folding_share, 0.3827)                                                                       \
    X(long_copy_share, 0.8343)                                                                     \
    X(short_copy_share, 0.7266)                                                                    \
    X(single_copy_share, 0.7212)                                                                   \
    X(weight_copy_share, 0.692)

#endif
