#include "search.h"

#include "fail.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Between reports of progress. */
enum { BATCH_QUERIES = 16384 };

const char *const CLI_METRICS[] = {
    [AW_L2] = "l2", [AW_INNER_PRODUCT] = "ip", [AW_COSINE] = "cosine"};

cli_exit cli_take_whole(cli_args *args, const char *name, int64_t least, int64_t *value) {
    const char *text = NULL;
    char *end = NULL;
    CLI_TRY(cli_take_value(args, name, &text));
    if (!text)
        return CLI_DONE;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || *value < least)
        return cli_fail(CLI_BAD_INPUT, "%s is \"%s\"; it must be a whole number, at least %" PRId64,
                        name, text, least);
    return CLI_DONE;
}

static cli_exit take_options(cli_args *args, cli_search *it) {
    it->rerank = -1;
    CLI_TRY(cli_take_value(args, "--base", &it->base_path));
    CLI_TRY(cli_take_value(args, "--query", &it->query_path));
    CLI_TRY(cli_take_value(args, "--truth", &it->truth_path));
    CLI_TRY(cli_take_value(args, "-o", &it->output));
    CLI_TRY(cli_take_value(args, "--metric", &it->metric_name));
    CLI_TRY(cli_take_whole(args, "-k", 1, &it->k));
    CLI_TRY(cli_take_whole(args, "--nprobe", 1, &it->probes));
    CLI_TRY(cli_take_number(args, "--k-factor", &it->rerank));
    CLI_TRY(cli_no_more(args));
    if (it->rerank >= 0 && it->rerank < 1)
        return cli_fail(CLI_BAD_INPUT, "--k-factor is %g; it must be at least 1", it->rerank);
    it->rerank = it->rerank < 0 ? 0 : it->rerank;
    if (it->k > aw_topk_limit())
        return cli_fail(CLI_BAD_INPUT, "-k is %" PRId64 "; the most is %" PRId64, it->k,
                        aw_topk_limit());
    if (it->truth_path && !it->query_path)
        return cli_fail(CLI_BAD_INPUT, "--truth needs --query");
    while (it->metric_name && strcmp(it->metric_name, CLI_METRICS[it->metric]) != 0)
        if (it->metric++ == AW_COSINE)
            return cli_fail(CLI_BAD_INPUT, "--metric is \"%s\"; it must be l2, ip or cosine",
                            it->metric_name);
    return CLI_DONE;
}

cli_exit cli_search_begin(cli_args *args, cli_search *it) {
    *it = (cli_search){.k = 10};
    CLI_TRY(take_options(args, it));
    if (it->base_path)
        it->base = vectors_open(it->base_path);
    if (it->query_path)
        it->queries = vectors_open(it->query_path);
    if (it->base_path && it->query_path)
        cli_check_dimension(&it->queries, it->base.shape[1], it->base_path);
    if (it->truth_path) {
        it->truth = vectors_open(it->truth_path);
        if (it->truth.type.kind == 'f' || it->truth.shape[0] != it->queries.shape[0])
            fail(BAD_INPUT, "%s must have a row of integer ids for each of the %" PRId64 " queries",
                 it->truth_path, it->queries.shape[0]);
    }
    CLI_TRY(cli_open_device(args, &it->device, &it->info));
    return cli_check(aw_stream_create(it->device, &it->stream));
}

void cli_search_end(cli_search *it) {
    array_close(&it->base);
    array_close(&it->queries);
    array_close(&it->truth);
    free(it->distances);
    free(it->ids);
    aw_stream_destroy(it->stream);
}

void cli_search_check_output(const cli_search *it, const char *output, const char *other) {
    const char *inputs[] = {it->base_path, it->query_path, it->truth_path, other};
    struct stat written, input;
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        if (inputs[i] && !stat(output, &written) && !stat(inputs[i], &input) &&
            written.st_dev == input.st_dev && written.st_ino == input.st_ino)
            fail(BAD_INPUT, "%s is an input, and would be overwritten", output);
}

void cli_check_dimension(const stored_array *vectors, int64_t dimensions, const char *whose) {
    if (vectors->shape[1] != dimensions)
        fail(BAD_INPUT, "%s has %" PRId64 " dimensions, but %s has %" PRId64, vectors->path,
             vectors->shape[1], whose, dimensions);
}

static void search_index(cli_search *it, aw_index *index) {
    int64_t count = it->queries.shape[0], dimensions = it->queries.shape[1];
    int64_t most = count < BATCH_QUERIES ? count : BATCH_QUERIES;
    float *queries = allocate((size_t)(most * dimensions), sizeof *queries);
    aw_search_options options = {sizeof options, it->probes, it->rerank};
    for (int64_t first = 0; first < count; first += most) {
        int64_t batch = most < count - first ? most : count - first;
        cli_progress("searching: %" PRId64 " of %" PRId64 " queries", first, count);
        array_floats(&it->queries, first * dimensions, batch * dimensions, queries);
        check(aw_index_search(index, it->stream, batch, queries, it->k, &options,
                              it->distances + first * it->k, it->ids + first * it->k));
    }
    free(queries);
}

/* Describes the array for the library, unless it needs converting. */
static bool as_tensor(const stored_array *array, aw_tensor_desc *tensor) {
    number_type type = array->type;
    bool bytes = type.kind != 'f' && type.bytes == 1;
    bool floats = type.kind == 'f' && type.bytes <= 4 && !type.big_endian;
    aw_dtype dtype = bytes ? (type.kind == 'i' ? AW_I8 : AW_U8) : type.bytes == 2 ? AW_F16 : AW_F32;
    *tensor = (aw_tensor_desc){sizeof *tensor, dtype, array->rank, .alignment = (size_t)type.bytes};
    for (int axis = 0; axis < array->rank; axis++) {
        tensor->shape[axis] = array->shape[axis];
        tensor->strides[axis] = array->steps[axis] / type.bytes;
    }
    return (bytes || floats) && array->start % type.bytes == 0;
}

/* In place where the library reads the type; otherwise as a copy in f32, for the caller to free. */
static const void *operand_of(const stored_array *array, aw_tensor_desc *tensor, float **copy) {
    if (as_tensor(array, tensor))
        return array->file + array->start;
    int64_t count = array->shape[0] * array->shape[1];
    *copy = allocate((size_t)count, sizeof **copy);
    array_floats(array, 0, count, *copy);
    check(aw_tensor_init(tensor, sizeof *tensor, AW_F32, 2, array->shape, AW_CHANNELS_FIRST));
    return *copy;
}

static aw_status show_progress(void *context, double done) {
    (void)context;
    cli_progress("searching: %.0f%%", 100 * done);
    return AW_OK;
}

static void search_base(cli_search *it) {
    aw_tensor_desc base, queries, distances, ids;
    float *copies[2] = {NULL};
    const void *operands[] = {operand_of(&it->base, &base, &copies[0]),
                              operand_of(&it->queries, &queries, &copies[1]), it->distances,
                              it->ids};
    const int64_t shape[] = {it->queries.shape[0], it->k};
    check(aw_tensor_init(&distances, sizeof distances, AW_F32, 2, shape, AW_CHANNELS_FIRST));
    check(aw_tensor_init(&ids, sizeof ids, AW_I64, 2, shape, AW_CHANNELS_FIRST));
    check(
        aw_knn_streamed(it->stream, &(aw_knn_desc){sizeof(aw_knn_desc), it->metric},
                        (const aw_tensor_desc *[]){&base, &queries, &distances, &ids}, operands,
                        sizeof operands / sizeof *operands,
                        &(aw_knn_streaming){sizeof(aw_knn_streaming), .progress = show_progress}));
    free(copies[0]);
    free(copies[1]);
}

void cli_search_run(cli_search *it, aw_index *index) {
    it->distances = allocate((size_t)it->queries.shape[0], (size_t)it->k * sizeof *it->distances);
    it->ids = allocate((size_t)it->queries.shape[0], (size_t)it->k * sizeof *it->ids);
    double start = cli_seconds();
    if (index)
        search_index(it, index);
    else
        search_base(it);
    it->seconds = cli_seconds() - start;
    cli_progress_clear();
}

static int compare_ids(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

typedef struct recall {
    int64_t depth;
    double overlap; /* the share of the true `depth` nearest that are among as many results */
    double nearest; /* the share of queries whose true nearest is among all k */
} recall;

static recall measure_recall(const cli_search *it) {
    int64_t count = it->queries.shape[0], width = it->truth.shape[1];
    recall result = {width < it->k ? width : it->k};
    int64_t *truth = allocate(2 * (size_t)result.depth, sizeof *truth);
    int64_t *found = truth + result.depth, hits = 0, wanted = 0, nearest = 0;
    for (int64_t query = 0; query < count; query++) {
        const int64_t *ids = it->ids + query * it->k;
        array_integers(&it->truth, query * width, result.depth, truth);
        memcpy(found, ids, (size_t)result.depth * sizeof *found);
        qsort(found, (size_t)result.depth, sizeof *found, compare_ids);
        for (int64_t i = 0; i < result.depth; i++) {
            wanted += truth[i] != -1;
            hits += truth[i] != -1 &&
                    bsearch(&truth[i], found, (size_t)result.depth, sizeof *found, compare_ids);
        }
        int64_t rank = 0;
        while (rank < it->k && ids[rank] != *truth)
            rank++;
        nearest += rank < it->k;
    }
    free(truth);
    result.overlap = wanted ? (double)hits / (double)wanted : 1;
    result.nearest = count ? (double)nearest / (double)count : 1;
    return result;
}

void cli_search_report(const cli_search *it, bool json) {
    int64_t count = it->queries.shape[0];
    recall found = it->truth_path ? measure_recall(it) : (recall){0};
    if (json) {
        json_t *object =
            json_pack("{sssIsIsf}", "device", it->info.id, "queries", (json_int_t)count, "k",
                      (json_int_t)it->k, "ms", 1e3 * it->seconds);
        if (it->truth_path)
            json_object_update_new(object, json_pack("{sfsIsf}", "recall", found.overlap,
                                                     "recall_at", (json_int_t)found.depth,
                                                     "nearest_found", found.nearest));
        cli_print_json(object);
        return;
    }
    printf("%" PRId64 " queries, k = %" PRId64 ", on %s: %.1f ms\n", count, it->k, it->info.id,
           1e3 * it->seconds);
    if (it->truth_path)
        printf("recall@%" PRId64 " %.4f; the true nearest was found for %.4f of the queries\n",
               found.depth, found.overlap, found.nearest);
}
