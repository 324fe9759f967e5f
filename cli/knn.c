/* anywave knn: the nearest neighbours of a file of queries, in a file of vectors or an index. */
#include "search.h"

#include "fail.h"

static aw_index *open_index(const cli_search *search, const char *path) {
    aw_index *index = NULL;
    aw_index_info info = {.size = sizeof info};
    cli_progress("reading %s", path);
    check_input(aw_index_read(search->stream, path, &index));
    check(aw_index_describe(index, &info));
    cli_check_dimension(&search->queries, info.dimensions, path);
    if (search->metric_name && search->metric != info.metric)
        fail(BAD_INPUT, "%s was built for another metric than %s", path, search->metric_name);
    return index;
}

cli_exit cli_knn(cli_args *args) {
    const char *index_path = NULL, *distances_path = NULL;
    cli_search it;
    CLI_TRY(cli_take_value(args, "--index", &index_path));
    CLI_TRY(cli_take_value(args, "--distances", &distances_path));
    CLI_TRY(cli_search_begin(args, &it));
    if (!it.base_path == !index_path || !it.query_path)
        fail(BAD_INPUT, "knn needs --query, and one of --base and --index");
    if (!it.output && !distances_path && !it.truth_path)
        fail(BAD_INPUT, "knn needs -o for the ids, or --truth to measure them against");
    if (it.base_path && (it.probes || it.rerank != 0))
        fail(BAD_INPUT, "--nprobe and --k-factor are for an --index; a --base is searched exactly");
    if (it.output) {
        vectors_check_output(it.output, true);
        cli_search_check_output(&it, it.output, index_path);
    }
    if (distances_path) {
        vectors_check_output(distances_path, false);
        cli_search_check_output(&it, distances_path, index_path);
    }

    aw_index *index = index_path ? open_index(&it, index_path) : NULL;
    cli_search_run(&it, index);
    aw_index_destroy(index);
    if (it.output)
        vectors_write(it.output, true, it.ids, it.queries.shape[0], it.k);
    if (distances_path)
        vectors_write(distances_path, false, it.distances, it.queries.shape[0], it.k);
    cli_search_report(&it, args->json);
    cli_search_end(&it);
    return CLI_DONE;
}
