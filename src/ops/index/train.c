/* Learning the lists' centroids and the codebook of a product code. */
#include "base/arithmetic.h"
#include "ops/index/index.h"

#include <anywave/kmeans.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Faiss's defaults. */
enum { LIST_ITERATIONS = 10, CODE_ITERATIONS = 25, POINTS_PER_CENTROID = 256 };

static int64_t symbols_of(const aw_index_type *type) {
    return type->parts ? INT64_C(1) << type->bits : 0;
}

/* Converts between the host's order and the device's. */
static void reorder_codebook(const aw_index_type *type, float *by_part, float *by_dimension,
                             bool to_parts) {
    int64_t width = type->dimensions / type->parts, symbols = symbols_of(type);
    for (int64_t d = 0; d < type->dimensions; d++)
        for (int64_t symbol = 0; symbol < symbols; symbol++) {
            float *in_part = &by_part[(d / width * symbols + symbol) * width + d % width];
            float *in_dimension = &by_dimension[d * symbols + symbol];
            *(to_parts ? in_part : in_dimension) = *(to_parts ? in_dimension : in_part);
        }
}

aw_status aw_ivf_codebook(aw_job *job, const aw_index *index, float **codebook) {
    int64_t symbols = symbols_of(&index->type), row_bytes = aw_row_bytes(&index->type);
    *codebook = aw_job_host(job, symbols, row_bytes);
    float *stored = aw_job_host(job, symbols, row_bytes);
    AW_TRY(job->status);
    if (!index->codebook)
        return AW_OK;
    AW_TRY(aw_job_copy(job, stored, index->codebook, symbols * row_bytes));
    reorder_codebook(&index->type, *codebook, stored, true);
    return AW_OK;
}

static aw_status upload(aw_job *job, float **to, const float *from, int64_t bytes) {
    if (!*to)
        AW_TRY(aw_pool_alloc(job->pool, job->stream, (size_t)bytes, (void **)to));
    return aw_job_copy(job, *to, from, bytes);
}

aw_status aw_ivf_set_training(aw_job *job, aw_index *index, const float *centroids,
                              const float *codebook) {
    const aw_index_type *type = &index->type;
    AW_TRY(upload(job, &index->centroids, centroids, type->lists * aw_row_bytes(type)));
    if (type->parts) {
        float *stored = aw_job_host(job, symbols_of(type), aw_row_bytes(type));
        AW_TRY(job->status);
        reorder_codebook(type, (float *)codebook, stored, false);
        AW_TRY(upload(job, &index->codebook, stored, symbols_of(type) * aw_row_bytes(type)));
    }
    index->trained = true;
    return AW_OK;
}

/* Vectors on the host, drawn evenly from all that are offered, in one pass. */
typedef struct sample {
    float *rows;
    int64_t count, wanted;
    uint64_t random;
} sample;

static sample new_sample(aw_job *job, const aw_index_type *type, int64_t offered, int64_t centroids,
                         uint64_t seed) {
    int64_t wanted = aw_min(offered, centroids * POINTS_PER_CENTROID);
    return (sample){aw_job_host(job, wanted, aw_row_bytes(type)), 0, wanted, seed};
}

/* `left` counts this row too. */
static void offer(sample *to, const aw_index_type *type, const float *row, int64_t left) {
    to->random = to->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    if ((int64_t)((unsigned __int128)to->random * (uint64_t)left >> 64) < to->wanted - to->count)
        memcpy(to->rows + to->count++ * type->dimensions, row, (size_t)aw_row_bytes(type));
}

static aw_status draw(aw_job *job, const aw_index_type *type, int64_t count, const float *vectors,
                      sample *for_lists, sample *for_codes) {
    int64_t most = aw_batch_rows(count, aw_row_bytes(type));
    float *rows = aw_job_host(job, most, aw_row_bytes(type));
    AW_TRY(job->status);
    for (int64_t i = 0; i < count; i++) {
        if (i % most == 0)
            AW_TRY(aw_index_to_host(job, type, rows, vectors + i * type->dimensions,
                                    aw_min(most, count - i)));
        const float *row = rows + i % most * type->dimensions;
        for (int64_t d = 0; d < type->dimensions; d++)
            if (!isfinite(row[d]))
                return AW_FAIL(AW_INVALID, "training vector %" PRId64 " holds a NaN or an infinity",
                               i);
        offer(for_lists, type, row, count - i);
        offer(for_codes, type, row, count - i);
    }
    return AW_OK;
}

/* Clusters `width` dimensions of a sample. Part 0 is the lists. */
static aw_status cluster(aw_job *job, const aw_index_type *type, const aw_train_options *options,
                         const sample *points, int64_t part, float *centroids) {
    int64_t width = part ? type->dimensions / type->parts : type->dimensions;
    int32_t iterations = part ? CODE_ITERATIONS : LIST_ITERATIONS;
    aw_kmeans_desc kmeans = {sizeof kmeans, part ? AW_L2 : type->coarse_metric};
    aw_kmeans_training training = {.size = sizeof training,
                                   .clusters = part ? symbols_of(type) : type->lists,
                                   .iterations =
                                       options->iterations ? options->iterations : iterations,
                                   .seed = options->seed + (uint64_t)part};
    aw_tensor_desc tensor = {sizeof tensor,         AW_F32,       2, {points->count, width},
                             {type->dimensions, 1}, sizeof(float)};
    AW_TRY(aw_kmeans_train(job->stream, &kmeans, &training, &tensor,
                           points->rows + (part ? (part - 1) * width : 0), centroids, NULL));
    if (options->progress)
        options->progress(options->context, part + 1, type->parts + 1);
    return AW_OK;
}

static aw_status subtract_centroids(aw_job *job, const aw_index_type *type, const float *centroids,
                                    sample *points) {
    float *on_device = aw_job_device(job, type->lists, aw_row_bytes(type));
    int64_t *lists = aw_job_host(job, points->count, sizeof *lists);
    AW_TRY(job->status);
    AW_TRY(aw_job_copy(job, on_device, centroids, type->lists * aw_row_bytes(type)));
    AW_TRY(aw_ivf_assign(job, type, on_device, points->rows, points->count, lists));
    for (int64_t i = 0; i < points->count; i++)
        for (int64_t d = 0; lists[i] >= 0 && d < type->dimensions; d++)
            points->rows[i * type->dimensions + d] -= centroids[lists[i] * type->dimensions + d];
    return AW_OK;
}

aw_status aw_ivf_train(aw_job *job, aw_index *index, int64_t count, const float *vectors,
                       const aw_train_options *options) {
    const aw_index_type *type = &index->type;
    int64_t symbols = symbols_of(type), least = aw_max(type->lists, symbols);
    if (count < least)
        return AW_FAIL(AW_INVALID,
                       "training needs a vector for each of %" PRId64
                       " centroids, but has %" PRId64,
                       least, count);
    sample for_lists = new_sample(job, type, count, type->lists, options->seed);
    sample for_codes = new_sample(job, type, count, symbols, ~options->seed);
    float *centroids = aw_job_host(job, type->lists, aw_row_bytes(type));
    float *codebook = aw_job_host(job, symbols, aw_row_bytes(type));
    AW_TRY(job->status);
    AW_TRY(draw(job, type, count, vectors, &for_lists, &for_codes));
    AW_TRY(cluster(job, type, options, &for_lists, 0, centroids));
    if (type->parts && type->codes_residuals)
        AW_TRY(subtract_centroids(job, type, centroids, &for_codes));
    for (int64_t part = 0; part < type->parts; part++)
        AW_TRY(cluster(job, type, options, &for_codes, part + 1,
                       codebook + part * symbols * (type->dimensions / type->parts)));
    return aw_ivf_set_training(job, index, centroids, codebook);
}
