/* anywave index: builds an index from a file of vectors, or says what one holds. */
#include "search.h"

#include "fail.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Training uses at most so many points for each centroid, and a code has as many symbols. */
enum { POINTS_PER_CENTROID = 256, BATCH_BYTES = 64 << 20 };

static aw_index_info describe(aw_index *index) {
    aw_index_info info = {.size = sizeof info};
    check(aw_index_describe(index, &info));
    return info;
}

static void show_training(void *context, int64_t done, int64_t total) {
    (void)context;
    cli_progress("training: %" PRId64 " of %" PRId64 " clusterings", done, total);
}

/* On rows from all over the file. */
static void train(const cli_search *it, aw_index *index, const stored_array *vectors,
                  int64_t seed) {
    int64_t lists = describe(index).lists, rows = vectors->shape[0], dimensions = vectors->shape[1];
    int64_t count =
        POINTS_PER_CENTROID * (lists > POINTS_PER_CENTROID ? lists : POINTS_PER_CENTROID);
    count = count < rows ? count : rows;
    float *sample = allocate((size_t)(count * dimensions), sizeof *sample);
    for (int64_t i = 0; i < count; i++)
        array_floats(vectors, (int64_t)((__int128)i * rows / count) * dimensions, dimensions,
                     sample + i * dimensions);
    cli_progress("training on %" PRId64 " vectors", count);
    aw_train_options options = {sizeof options, .seed = (uint64_t)seed, .progress = show_training};
    check(aw_index_train(index, it->stream, count, sample, &options));
    free(sample);
}

static void add(const cli_search *it, aw_index *index) {
    int64_t count = it->base.shape[0], dimensions = it->base.shape[1];
    int64_t most = BATCH_BYTES / (dimensions * (int64_t)sizeof(float)) + 1;
    float *rows = allocate((size_t)(most * dimensions), sizeof *rows);
    for (int64_t first = 0; first < count; first += most) {
        int64_t batch = most < count - first ? most : count - first;
        cli_progress("adding: %" PRId64 " of %" PRId64 " vectors", first, count);
        array_floats(&it->base, first * dimensions, batch * dimensions, rows);
        check(aw_index_add(index, it->stream, batch, rows, NULL));
    }
    free(rows);
}

static void report(aw_index *index, const char *path, double seconds, bool json) {
    aw_index_info info = describe(index);
    const char *metric = CLI_METRICS[info.metric];
    cli_progress_clear();
    if (json) {
        cli_print_json(json_pack(
            "{sosssssIsIsIsfsbsIsf}", "index", cli_json_text(path), "type", info.description,
            "metric", metric, "vectors", (json_int_t)info.count, "dimensions",
            (json_int_t)info.dimensions, "nprobe", (json_int_t)info.probes, "k_factor", info.rerank,
            "trained", info.trained, "bytes", (json_int_t)info.device_bytes, "ms", 1e3 * seconds));
        return;
    }
    printf("%s: %s, %s, %" PRId64 " vectors of %" PRId64 " dimensions", path, info.description,
           metric, info.count, info.dimensions);
    if (info.lists)
        printf(", nprobe %" PRId64, info.probes);
    if (info.rerank != 0)
        printf(", k-factor %g", info.rerank);
    printf("%s, %.1f MiB in memory (%.2f s)\n", info.trained ? "" : ", untrained",
           (double)info.device_bytes / (1 << 20), seconds);
}

static cli_exit build(cli_args *args) {
    const char *type = "Flat", *train_path = NULL;
    int64_t seed = 0;
    cli_search it;
    CLI_TRY(cli_take_value(args, "--type", &type));
    CLI_TRY(cli_take_value(args, "--train", &train_path));
    CLI_TRY(cli_take_whole(args, "--seed", 0, &seed));
    CLI_TRY(cli_search_begin(args, &it));
    if (!it.base_path || !it.output)
        fail(BAD_INPUT, "index build needs --base and -o");
    check_writable(it.output);
    cli_search_check_output(&it, it.output, train_path);
    stored_array learnt = train_path ? vectors_open(train_path) : it.base;
    cli_check_dimension(&learnt, it.base.shape[1], it.base_path);

    double start = cli_seconds();
    aw_index *index = NULL;
    check_input(aw_index_create(it.device, it.base.shape[1], type, it.metric, &index));
    check(aw_index_configure(index, it.probes, it.rerank));
    if (!describe(index).trained)
        train(&it, index, &learnt, seed);
    add(&it, index);
    cli_progress("writing %s", it.output);
    check(aw_index_write(index, it.stream, it.output));
    report(index, it.output, cli_seconds() - start, args->json);
    if (it.query_path) {
        cli_search_run(&it, index);
        cli_search_report(&it, args->json);
    }
    aw_index_destroy(index);
    if (train_path)
        array_close(&learnt);
    cli_search_end(&it);
    return CLI_DONE;
}

static cli_exit show(cli_args *args) {
    const char *path = NULL;
    aw_device *device = NULL;
    aw_stream *stream = NULL;
    aw_index *index = NULL;
    CLI_TRY(cli_take_operand(args, "an index file", &path));
    CLI_TRY(cli_no_more(args));
    check_input(aw_device_open(args->device ? args->device : "cpu", &device));
    check(aw_stream_create(device, &stream));
    double start = cli_seconds();
    check_input(aw_index_read(stream, path, &index));
    report(index, path, cli_seconds() - start, args->json);
    aw_index_destroy(index);
    return cli_check(aw_stream_destroy(stream));
}

cli_exit cli_index(cli_args *args) {
    const char *action = NULL;
    CLI_TRY(cli_take_operand(args, "build or info", &action));
    if (!strcmp(action, "build"))
        return build(args);
    if (!strcmp(action, "info"))
        return show(args);
    return cli_fail(CLI_BAD_INPUT, "index takes build or info, not \"%s\"", action);
}
