/* The sums of dy and of dy * (x - mean) over each part of each track. Like norm/measure.cu it goes
 * from the end to the start, which distribute.cu then finds in the cache. */
#include "ops/batch_norm/channel_args.h"
#include "ops/batch_norm/team_sum.cuh"
#include "ops/norm/sweep.cuh"

#define LOADS (8 / ELEMENT_BYTES)

KERNEL(AW_PASS_THREADS, 2) batch_norm_sum(const aw_norm_sweep_args given) {
    const aw_norm_sweep_args *args = arguments_at(given);
    seat mine = seat_of(args);
    i64 last = mine.working ? args->positions.turns - 1 : -1;
    float mean[WIDTH], sums[2 * WIDTH] = {0};
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (mine.working)
        load_coefficients(mean, args, &mine, AW_MEANS);
    ROLLED for (i64 position = last - mine.first; position >= 0; position -= LOADS * mine.step) {
        float x[LOADS][WIDTH], dy[LOADS][WIDTH];
        i64 at[LOADS][AW_SWEEP_TENSORS];
        UNROLL for (int r = 0; r < LOADS; r++) {
            offsets_at(at[r], args, &mine, MAX(position - r * mine.step, 0));
        }
        UNROLL for (int r = 0; r < LOADS; r++) {
            load_run(x[r], WIDTH, ELEMENT, args->x, at[r][X]);
            load_run(dy[r], WIDTH, ELEMENT, args->dy, at[r][DY]);
        }
        UNROLL for (int n = 0; n < LOADS * WIDTH; n++) {
            int r = n / WIDTH, i = n % WIDTH;
            float gradient = position >= r * mine.step ? dy[r][i] : 0;
            sums[2 * i] += gradient;
            sums[2 * i + 1] += gradient * (x[r][i] - mean[i]);
        }
    }
    sum_team(sums, 2 * WIDTH, args->teams.value, args->members, mine.member);
    UNROLL for (int i = 0; i < 2 * WIDTH; i++) {
        if (mine.working && mine.member == 0)
            args->moments[(mine.part * args->tracks + mine.track) * (2 * WIDTH) + i] = sums[i];
    }
}
