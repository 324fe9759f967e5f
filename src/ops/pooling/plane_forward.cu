/* Pooling of whole planes of a dense x. A team reads the aligned chunks that its plane touches. */
#define WIDTH AW_RUN
#define GROUP 1

#include "ops/pooling/group.cuh"

#define LOADS AW_POOLING_PLANE_CHUNKS

/* `maximum` is a constant. `first` is the place of the chunk's first element in the plane. */
DEVICE void take_chunk(float *result, int *place, bool maximum, chunk packed, int first,
                       u32 volume) {
    float values[CHUNK_ELEMENTS];
    widen_chunk(packed, values);
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
        bool inside = (u32)(first + i) < volume;
        if (maximum)
            take_maximum(result, place, inside ? values[i] : LOWEST, first + i);
        else if (inside)
            *result += values[i];
    }
}

KERNEL(AW_PASS_THREADS, 4) pooling_plane_forward(const aw_pooling_args given) {
    const aw_pooling_args *args = arguments_at(given);
    i64 turn = (block_index() * AW_PASS_THREADS + thread_id()) >> args->team_shift;
    int volume = args->shape.volume, begin = (int)MIN(turn, args->turns - 1) * volume;
    int member = thread_id() & ((1 << args->team_shift) - 1);
    int step = CHUNK_ELEMENTS << args->team_shift;
    const element *plane = (const element *)args->x + begin;
    bool maximum = args->shape.mode == MAXIMUM;
    float result = maximum ? LOWEST : 0;
    word_group place = {{0}};
    let_next_kernel_start();
    wait_for_previous_kernel();
    ROLLED for (int first = member * CHUNK_ELEMENTS - begin % CHUNK_ELEMENTS; first < volume;
                first += LOADS * step) {
        chunk chunks[LOADS];
        UNROLL for (int c = 0; c < LOADS; c++) {
            chunks[c] =
                *(const chunk *)(plane + first + (first + c * step < volume ? c * step : 0));
        }
        if (maximum) {
            UNROLL for (int c = 0; c < LOADS; c++) {
                take_chunk(&result, place.at, true, chunks[c], first + c * step, volume);
            }
        } else {
            UNROLL for (int c = 0; c < LOADS; c++) {
                take_chunk(&result, place.at, false, chunks[c], first + c * step, volume);
            }
        }
    }
    join_team(args, &result, place.at, 1);
    if (turn >= args->turns || member)
        return;
    result *= maximum ? 1 : fast_reciprocal((float)volume);
    store_group(args->y, (offset)turn, &result);
    store_places(args, (offset)turn, &place);
}
