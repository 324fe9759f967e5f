/* The moments of each part of each track, by Welford's method.
 *
 * It goes from the end of x to its start: the end is what x's producer left in the cache, and the
 * start is what apply.cu reads first.
 */
#include "ops/norm/moments.cuh"
#include "ops/norm/sweep.cuh"

KERNEL(AW_PASS_THREADS, 3) norm_measure(const aw_norm_sweep_args given) {
    const aw_norm_sweep_args *args = arguments_at(given);
    seat mine = seat_of(args);
    i64 positions = mine.working ? args->positions.turns : 0;
    float count = 0, mean[WIDTH] = {0}, squares[WIDTH] = {0};
    let_next_kernel_start();
    wait_for_previous_kernel();
    ROLLED for (i64 first = mine.first; first < positions; first += AW_NORM_LOADS * mine.step) {
        i64 at[AW_NORM_LOADS];
        float values[AW_NORM_LOADS * WIDTH];
        UNROLL for (int r = 0; r < AW_NORM_LOADS; r++) {
            at[r] = offset_at(args, &mine, X, MAX(positions - 1 - first - r * mine.step, 0));
        }
        load_runs(values, AW_NORM_LOADS, WIDTH, ELEMENT, args->x, at);
        UNROLL for (int r = 0; r < AW_NORM_LOADS; r++) {
            /* No branch, or the loads would sink into it. */
            bool exists = first + r * mine.step < positions;
            count += exists;
            float share = count > 1 ? fast_reciprocal(count) : 1;
            UNROLL for (int i = 0; i < WIDTH; i++) {
                float value = values[r * WIDTH + i], distance = exists ? value - mean[i] : 0;
                mean[i] += distance * share;
                squares[i] += distance * (value - mean[i]);
            }
        }
    }
    moments totals[WIDTH];
    UNROLL for (int i = 0; i < WIDTH; i++) {
        moments own = {count, mean[i], squares[i]};
        totals[i] = own;
    }
    merge_team(totals, WIDTH, args->teams.value, args->members, mine.member);
    i64 track = (mine.part * args->samples + mine.sample) * args->tracks + mine.track;
    UNROLL for (int i = 0; i < WIDTH; i++) {
        if (mine.working && mine.member == 0)
            store_moments(args->moments + 3 * (track * WIDTH + i), totals[i]);
    }
}
