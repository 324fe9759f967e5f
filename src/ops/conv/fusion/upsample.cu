/* Folds upsampling into a filter, as upsample.h says. A thread takes one element of the result. */
#define ELEMENT F32

#include "ops/common/walk.cuh"
#include "ops/conv/fusion/upsample_args.h"

KERNEL(AW_PASS_THREADS, 4) upsample_fold(const aw_upsample_fold_args args) {
    i64 element = block_index() * AW_PASS_THREADS + thread_id();
    wait_for_previous_kernel();
    if (element >= args.elements)
        return;
    u64 rest = element;
    i64 output = (i64)take_digit64(&rest, args.outputs), highest[3];
    UNROLL for (int axis = 2; axis >= 0; axis--) {
        highest[axis] = args.filter[axis] - (i64)take_digit64(&rest, args.taps[axis]);
    }
    i64 start = (i64)take_digit64(&rest, args.inputs) * args.input_stride;
    start += ((i64)(rest * args.outputs.value) + output) * args.output_stride;
    float sum = 0;
    UNROLL for (int corner = 0; corner < 8; corner++) {
        i64 at = start;
        bool exists = true;
        UNROLL for (int axis = 0; axis < 3; axis++) {
            i64 tap = highest[axis] - (corner >> axis & 1);
            exists = exists && tap >= 0 && tap < args.filter[axis];
            at += tap * args.tap_stride[axis];
        }
        if (exists)
            sum += load_value(args.dtype, args.w, at);
    }
    store_run(&sum, 1, args.dtype, args.folded, element);
}
