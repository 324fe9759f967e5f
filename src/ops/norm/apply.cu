/* y = activation((x - mean) * scale + shift), with a track's coefficients held in registers. */
#include "ops/norm/sweep.cuh"
#include "tile/activation.cuh"

KERNEL(AW_PASS_THREADS, 2) norm_apply(const aw_norm_sweep_args given) {
    const aw_norm_sweep_args *args = arguments_at(given);
    seat mine = seat_of(args);
    i64 positions = args->positions.turns;
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (!mine.working)
        return;
    float mean[WIDTH], scale[WIDTH], shift[WIDTH];
    load_coefficients(mean, args, &mine, 0);
    load_coefficients(scale, args, &mine, 1);
    load_coefficients(shift, args, &mine, 2);
    ROLLED for (i64 first = mine.first; first < positions; first += AW_NORM_LOADS * mine.step) {
        i64 at[AW_NORM_LOADS];
        float values[AW_NORM_LOADS * WIDTH];
        UNROLL for (int r = 0; r < AW_NORM_LOADS; r++) {
            i64 position = first + r * mine.step;
            at[r] = offset_at(args, &mine, X, position < positions ? position : first);
        }
        load_runs(values, AW_NORM_LOADS, WIDTH, ELEMENT, args->x, at);
        UNROLL for (int i = 0; i < AW_NORM_LOADS * WIDTH; i++) {
            values[i] = (values[i] - mean[i % WIDTH]) * scale[i % WIDTH] + shift[i % WIDTH];
        }
        activate(values, AW_NORM_LOADS * WIDTH, args->activation, args->leaky_slope);
        UNROLL for (int r = 0; r < AW_NORM_LOADS; r++) {
            i64 position = first + r * mine.step;
            if (position < positions)
                store_run(values + r * WIDTH, WIDTH, ELEMENT, args->y,
                          offset_at(args, &mine, Y, position));
        }
    }
}
