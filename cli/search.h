/* What `anywave knn` and `anywave index` share. */
#ifndef AW_CLI_SEARCH_H
#define AW_CLI_SEARCH_H

#include "cli.h"

#include "vectors.h"

/* By aw_metric. */
extern const char *const CLI_METRICS[];

/* Takes a whole number of at least `least`, or leaves *value alone. */
cli_exit cli_take_whole(cli_args *args, const char *name, int64_t least, int64_t *value);

/* What both commands take. */
typedef struct cli_search {
    const char *base_path, *query_path, *truth_path, *output, *metric_name;
    aw_metric metric;
    int64_t k, probes;
    double rerank;

    aw_device *device;
    aw_device_info info;
    aw_stream *stream;
    stored_array base, queries, truth;

    float *distances;
    int64_t *ids;
    double seconds;
} cli_search;

/* Takes the options, of which no others may be left, and opens the device and the files. */
cli_exit cli_search_begin(cli_args *args, cli_search *it);
void cli_search_end(cli_search *it);

/* Refuses an output that is one of the inputs. `other` is a further input, or NULL. */
void cli_search_check_output(const cli_search *it, const char *output, const char *other);

void cli_check_dimension(const stored_array *vectors, int64_t dimensions, const char *whose);

/* Fills in the results and the time, from the index, or with NULL from the base. */
void cli_search_run(cli_search *it, aw_index *index);

/* Prints the time, and the recall where there is a truth file. */
void cli_search_report(const cli_search *it, bool json);

#endif
