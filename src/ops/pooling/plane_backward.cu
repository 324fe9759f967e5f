/* The gradient of plane_forward.cu. A chunk of dx lies in one plane, or in two. */
#define WIDTH AW_RUN
#define GROUP 1

#include "ops/pooling/group.cuh"

#define CHUNKS AW_POOLING_PLANE_CHUNKS

KERNEL(AW_PASS_THREADS, 4) pooling_plane_backward(const aw_pooling_args given) {
    const aw_pooling_args *args = arguments_at(given);
    const u32 step = AW_PASS_THREADS * CHUNK_ELEMENTS;
    u32 volume = args->shape.volume, planes = (u32)(args->shape.samples * args->shape.channels);
    u32 first = (u32)block_index() * (CHUNKS * step) + thread_id() * CHUNK_ELEMENTS;
    bool maximum = args->shape.mode == MAXIMUM;
    float share = maximum ? 1 : fast_reciprocal((float)volume), dy[CHUNKS][2];
    u32 plane[CHUNKS][2], place[CHUNKS];
    let_next_kernel_start();
    wait_for_previous_kernel();
    UNROLL for (int n = 0; n < 2 * CHUNKS; n++) {
        u32 whole = first + n / 2 * step;
        place[n / 2] = take_digit(&whole, args->volume);
        plane[n / 2][n % 2] = MIN(whole + n % 2, planes - 1);
        dy[n / 2][n % 2] = share * widen(load_group(args->y, plane[n / 2][n % 2]).at[0]);
    }
    UNROLL for (int c = 0; c < CHUNKS; c++) {
        float values[CHUNK_ELEMENTS];
        u32 left = volume - place[c]; /* of the first plane */
        UNROLL for (u32 i = 0; i < CHUNK_ELEMENTS; i++) {
            values[i] = i < left ? dy[c][0] : dy[c][1];
        }
        if (maximum) {
            u32 early = load_places(args, plane[c][0]).at[0] - place[c];
            u32 late = load_places(args, plane[c][1]).at[0] + left;
            UNROLL for (u32 i = 0; i < CHUNK_ELEMENTS; i++) {
                values[i] = i == (i < left ? early : late) ? values[i] : 0;
            }
        }
        if (first + c * step < planes * volume)
            *(chunk *)((element *)args->x + first + c * step) = narrow_chunk(values);
    }
}
