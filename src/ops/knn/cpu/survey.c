/* The frame of a base, from a few of its rows. */
#include "ops/knn/cpu/screen.h"

#include "base/arithmetic.h"

enum { SAMPLES = AW_KNN_SURVEYED };

_Static_assert(sizeof(float) * SAMPLES * AW_KNN_SCREEN_DIMENSIONS <= AW_CPU_SCRATCH_BYTES,
               "the rows fit a thread's scratch");

void aw_knn_survey(const void *arguments, int64_t task, void *scratch) {
    (void)task;
    const aw_knn_job *job = arguments;
    const aw_search_kernels *kernels = job->simd->search;
    const aw_knn_vectors *base = &job->search.base;
    int64_t dimension = base->dimension;
    aw_rows samples = {scratch, SAMPLES, dimension, dimension};
    float *centre = (float *)(job->frame + sizeof(aw_knn_frame)), values[SAMPLES], square = 0;
    for (int s = 0; s < SAMPLES; s++) {
        float *to = samples.at + s * dimension;
        aw_rows row = aw_knn_read(job->simd, base, aw_knn_surveyed_row(s, base->count), 1, to);
        kernels->squares(row, &square);
        float unit = job->search.metric == AW_COSINE ? aw_knn_unit(square) : 1;
        for (int64_t i = 0; i < dimension; i++)
            to[i] = row.at[i] * unit;
    }
    for (int64_t i = 0; i < dimension; i++) {
        for (int s = 0; s < SAMPLES; s++)
            values[s] = samples.at[s * dimension + i];
        centre[i] = aw_knn_median(values);
    }
    kernels->distances(AW_L2, centre, samples, values);
    kernels->squares((aw_rows){centre, 1, dimension}, &square);
    *(aw_knn_frame *)job->frame = aw_knn_frame_of(values, square);
}
