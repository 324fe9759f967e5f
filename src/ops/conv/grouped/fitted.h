/* The constants of two cost models, as bench_fit prints them; docs/grouped-kernels.md has the
 * method. Only bench_fit writes them. */
#ifndef AW_OPS_CONV_GROUPED_FITTED_H
#define AW_OPS_CONV_GROUPED_FITTED_H

/* per_line is cycles of the first cache, and the other per_ ones cycles of a wave's scheduler. A
 * slowness is products' time over the peak's. Misses are shares of the traffic that come from
 * memory again, and cache_reach the share of the cache that saves them. The launch and the waits
 * are microseconds, stalls is how much slower a lone wave runs, and the tail is the share of a
 * block's life that overlaps nothing. */
#define AW_WINDOW_COSTS(X)                                                                         \
    X(per_thread, 573)                                                                             \
    X(per_patch, 232)                                                                              \
    X(per_piece, 120)                                                                              \
    X(per_access, 10.4)                                                                            \
    X(per_matrix_access, 30.1)                                                                     \
    X(per_kept_sum, 3.7)                                                                           \
    X(per_summed_weight, 15.2)                                                                     \
    X(per_staged_weight, 0.193)                                                                    \
    X(fma_slowness, 1.16)                                                                          \
    X(matrix_slowness, 0.723)                                                                      \
    X(per_line, 2.26)                                                                              \
    X(border_misses, 0.0152)                                                                       \
    X(sector_misses, 0.249)                                                                        \
    X(prefetch_misses, 0.492)                                                                      \
    X(gradient_prefetch_misses, 0.106)                                                             \
    X(cache_reach, 0.73)                                                                           \
    X(piece_misses, 1.9)                                                                           \
    X(unprefetched_loss, 0.16)                                                                     \
    X(strided_prefetch_misses, 0.0948)                                                             \
    X(spread_drift_loss, 0.0409)                                                                   \
    X(drift_loss, 0.00585)                                                                         \
    X(last_round_loss, 0.0229)                                                                     \
    X(memory_share, 0.92)                                                                          \
    X(launch, 5.39)                                                                                \
    X(patch_wait, 0.53)                                                                            \
    X(step_wait, 0.359)                                                                            \
    X(prefetched_step_wait, 0.0314)                                                                \
    X(stalls, 1.25)                                                                                \
    X(tail, 0.0475)

/* The launch is microseconds. Steps and starts are a block's cycles, a band's for each row of the
 * filter. A processor's later blocks take later_share of its first one's time. */
#define AW_ROWS_COSTS(X)                                                                           \
    X(launch, 5)                                                                                   \
    X(least_step, 350)                                                                             \
    X(band_step, 40)                                                                               \
    X(band_weights_step, 50)                                                                       \
    X(mix_step, 200)                                                                               \
    X(mix_weights_step, 200)                                                                       \
    X(start, 1500)                                                                                 \
    X(band_start, 300)                                                                             \
    X(band_weights_start, 400)                                                                     \
    X(mix_start, 1500)                                                                             \
    X(mix_weights_start, 1500)                                                                     \
    X(later_share, 0.9)                                                                            \
    X(memory_share, 0.95)                                                                          \
    X(weights_memory_share, 0.95)                                                                  \
    X(border_misses, 0.3)                                                                          \
    X(straddle_misses, 0.1)                                                                        \
    X(tail, 0.05)                                                                                  \
    X(summing_share, 1)

#define AW_FITTED_FIELD(name, value) double name;
#define AW_FITTED_VALUE(name, value) value,

typedef struct aw_window_fitted {
    AW_WINDOW_COSTS(AW_FITTED_FIELD)
} aw_window_fitted;

typedef struct aw_rows_fitted {
    AW_ROWS_COSTS(AW_FITTED_FIELD)
} aw_rows_fitted;

extern aw_window_fitted aw_window_costs;
extern aw_rows_fitted aw_rows_costs;

#endif
