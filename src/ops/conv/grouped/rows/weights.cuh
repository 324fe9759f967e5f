/* The weight gradient over streaming rows. Each stage holds a row of the input and one of the
 * output's gradient, and a block's total is one split's partial sum.
 *
 * A product's file includes this one last, after it defines the filter's `sums`, the `gradients` of
 * one row, a `reader`, and these:
 *
 *     own_reader        where the thread reads any staged row
 *     read_gradients    takes them from a staged row
 *     add_row           adds a staged row of the input, times the gradients of each age
 *     write_sums        may use all of shared memory
 */
#ifndef AW_OPS_CONV_GROUPED_ROWS_WEIGHTS_CUH
#define AW_OPS_CONV_GROUPED_ROWS_WEIGHTS_CUH

#define STAGE_BYTES (2 * ROW_BYTES)

KERNEL(THREADS, 1) ENTRY(const aw_rows_args given) {
    const aw_rows_args *args = arguments_at(given);
    const aw_epilogue_args *output = &args->slide.epilogue;
    share ours = block_share(args);
    int top = ours.y - args->slide.axis[1].pad, end = input_end(args, ours);
    feed inputs = input_feed(args, ours, top);
    feed outputs = feed_of(args, ours, output->output, &output->output_strides, ours.y, 0, COLUMNS,
                           args->slide.axis[2].out);
    let_next_kernel_start();
    wait_for_previous_kernel();

    ROLLED for (int stage = 0; stage < STAGES - 1; stage++) {
        fetch_row(&inputs, shared_memory() + stage * STAGE_BYTES, end);
        fetch_row(&outputs, shared_memory() + stage * STAGE_BYTES + ROW_BYTES, ours.y + ours.rows);
        copies_commit();
    }

    reader mine = own_reader();
    sums total = {};
    gradients live[SIDE] = {};
    int reading = 0, filling = (STAGES - 1) * STAGE_BYTES;
    ROLLED for (int left = end - top; left > 0; left--) {
        copies_wait(STAGES - 2);
        barrier();
        fetch_row(&inputs, shared_memory() + filling, end);
        fetch_row(&outputs, shared_memory() + filling + ROW_BYTES, ours.y + ours.rows);
        copies_commit();
        UNROLL for (int age = SIDE - 1; age > 0; age--) {
            live[age] = live[age - 1];
        }
        read_gradients(&live[0], shared_memory() + reading + ROW_BYTES, &mine);
        add_row(&total, shared_memory() + reading, &mine, live);
        filling = reading;
        reading = reading == (STAGES - 1) * STAGE_BYTES ? 0 : reading + STAGE_BYTES;
    }
    copies_wait(0);
    write_sums(args, ours, &total, args->slide.partials + ours.split * args->slide.partial_pitch);
}

#endif
