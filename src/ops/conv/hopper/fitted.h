/* The constants of Hopper's cost models, as bench_fit prints them; docs/hopper-kernels.md has the
 * method. They are cycles unless named otherwise, and a rate is bytes a cycle. */
#ifndef AW_OPS_CONV_HOPPER_FITTED_H
#define AW_OPS_CONV_HOPPER_FITTED_H

#define AW_HOPPER_COSTS(X)                                                                         \
    X(start_microseconds, 6.389)                                                                   \
    X(cycles_per_microsecond, 1771)                                                                \
    X(share_of_bandwidth, 0.8349)                                                                  \
    X(shared_rate, 132.7)                                                                          \
    X(fetch_rate, 108.1)                                                                           \
    X(crowded_fetch_rate, 53.68)                                                                   \
    X(first_fetch_rate, 38.19)                                                                     \
    X(latency, 1387)                                                                               \
    X(last_round_share, 0.8439)                                                                    \
    X(tile, 547.3)                                                                                 \
    X(tap, 31.02)                                                                                  \
    X(slab, 210.2)                                                                                 \
    X(box, 81.63)                                                                                  \
    X(pixel_box, 76.36)                                                                            \
    X(word_box, 305.2)                                                                             \
    X(skipped_pixel, 0.1822)                                                                       \
    X(turned_box, 469.6)                                                                           \
    X(turned_row, 1.476)                                                                           \
    X(turned_slab, 85.2)                                                                           \
    X(turn_share, 1.053)                                                                           \
    X(narrow_turn_share, 3.448)                                                                    \
    X(turned_start, 613.6)                                                                         \
    X(parked_start, 316.6)                                                                         \
    X(queued_send_share, 0.2661)                                                                   \
    X(weight_share, 1.003)                                                                         \
    X(reread_share, 0.07335)                                                                       \
    X(swapped_miss_share, 0.3)                                                                     \
    X(stored_block, 460)                                                                           \
    X(stored_in_chunks, 15.25)                                                                     \
    X(stored_in_runs, 21.95)                                                                       \
    X(stored_in_pairs, 38.47)                                                                      \
    X(stored_singly, 58.43)                                                                        \
    X(scattered, 166.9)                                                                            \
    X(scattered_by_stride, 127.1)                                                                  \
    X(split_send_rate, 16.35)                                                                      \
    X(lone_stage_factor, 0.9706)                                                                   \
    X(scattered_in_rows, 28.29)                                                                    \
    X(scattered_in_phases, 49.91)                                                                  \
    X(scattered_in_pairs, 56.37)                                                                   \
    X(finished_in_chunks, 43.86)                                                                   \
    X(floats_in_pairs, 26)                                                                         \
    X(floats_singly, 40)                                                                           \
    X(floats_by_stride, 80)                                                                        \
    X(parked_panel, 179.5)                                                                         \
    X(parked_in_matrices, 5.581)                                                                   \
    X(parked_in_cells, 10.02)                                                                      \
    X(parked_in_planes, 21.7)                                                                      \
    X(parked_in_runs, 43.4)                                                                        \
    X(sent_run, 117.4)                                                                             \
    X(sent_run_block, 25.86)                                                                       \
    X(sent_box, 61.63)                                                                             \
    X(sent_row, 0.9786)                                                                            \
    X(send_rate, 32.21)                                                                            \
    X(unparked_share, 0.6815)                                                                      \
    X(own_send_share, 0.2978)                                                                      \
    X(last_send_share, 0.6299)                                                                     \
    X(wgrad_start_microseconds, 0.3602)                                                            \
    X(wgrad_step, 3.551)                                                                           \
    X(wgrad_stage, 50.18)                                                                          \
    X(wgrad_box, 45.99)                                                                            \
    X(wgrad_word_box, 277.3)                                                                       \
    X(wgrad_row, 1.748)                                                                            \
    X(wgrad_fetch_factor, 1.382)                                                                   \
    X(wgrad_warpgroup, 2.138)                                                                      \
    X(wgrad_store_rate, 43.27)                                                                     \
    X(wgrad_narrow_store_rate, 8.172)                                                              \
    X(sum_factor, 1.069)                                                                           \
    X(wgrad_sum_microseconds, 2.576)                                                               \
    X(wgrad_sum_passes, 1.625)                                                                     \
    X(copy_microseconds, 1.327)                                                                    \
    X(weight_copy_microseconds, 2.062)                                                             \
    X(second_copy_share, 0.8199)                                                                   \
    X(folding_share, 0.4505)                                                                       \
    X(long_copy_share, 0.8081)                                                                     \
    X(short_copy_share, 0.8028)                                                                    \
    X(single_copy_share, 0.681)                                                                    \
    X(weight_copy_share, 0.6826)

#endif
