/* A panel of rows, moved into the frame, is multiplied by some columns of queries. While those
 * products are in the cache, the few that pass their query's threshold are measured directly. */
#include "ops/knn/cpu/screen.h"

#include "base/arithmetic.h"
#include "simd/lookahead.h"

enum { WORD = 4 };

typedef struct screen {
    const aw_knn_job *job;
    const aw_search_kernels *kernels;
    aw_knn_item *item;
    aw_knn_precision precision;
    aw_knn_frame frame;
    const float *centre;
    int64_t terms, pitch; /* of a vector in the frame: words, and bytes */

    char *rows;                                   /* a panel in the frame */
    char *queries;                                /* [groups, terms, columns] of words */
    float *raw, *squares, *units, *lower, *upper; /* for each row of the panel */
    /* For each query. A distance times its slope, plus its offset, is the merit G. */
    float *slack, *thresholds, *slopes, *offsets;
    float *products;
    aw_hit *hits;
    aw_offsets *row_offsets, *term_offsets;
} screen;

int64_t aw_knn_screen_terms(const aw_knn_job *job) {
    int64_t terms = aw_ceil_div(job->search.base.dimension, job->bf16 ? 2 : 1);
    bool in_runs = job->bf16 && job->simd->pairs == AW_PAIRS_IN_RUNS && terms > AW_PAIR_RUN;
    return in_runs ? aw_round_up(terms, AW_PAIR_RUN) : terms;
}

static screen furnish(const aw_knn_job *job, aw_knn_room *room) {
    screen all = {job, job->simd->search};
    int64_t rows = aw_max(job->panel_rows, job->columns);
    int64_t queries = aw_round_up(job->block_queries, job->columns);
    all.terms = aw_knn_screen_terms(job);
    /* An odd number of lines spreads the rows over the cache's sets. */
    all.pitch = (aw_ceil_div(all.terms * WORD, AW_LINE_BYTES) | 1) * AW_LINE_BYTES;
    all.rows = aw_knn_take(room, rows, (size_t)all.pitch);
    all.queries = aw_knn_take(room, queries * all.terms, WORD);
    float **of_rows[] = {&all.raw, &all.squares, &all.units, &all.lower, &all.upper};
    for (int i = 0; i < AW_COUNT(of_rows); i++)
        *of_rows[i] = aw_knn_take(room, rows, sizeof(float));
    float **of_queries[] = {&all.slack, &all.thresholds, &all.slopes, &all.offsets};
    for (int i = 0; i < AW_COUNT(of_queries); i++)
        *of_queries[i] = aw_knn_take(room, queries, sizeof(float));
    all.products = aw_knn_take(room, job->panel_rows * job->columns, sizeof(float));
    all.hits = aw_knn_take(room, job->panel_rows * job->columns, sizeof(aw_hit));
    all.row_offsets = aw_knn_take(room, job->panel_rows, sizeof(aw_offsets));
    all.term_offsets = aw_knn_take(room, all.terms, sizeof(aw_offsets));
    return all;
}

int64_t aw_knn_screen_bytes(const aw_knn_job *job) {
    aw_knn_room room = {0};
    furnish(job, &room);
    return room.used;
}

/* Fills `rows`, `raw` and `squares`, and `units` if the vectors are to have the length 1. */
static void reframe(screen *all, aw_rows from, bool to_unit, const float *centre, float scale) {
    bool l2 = all->precision.metric == AW_L2;
    if (!l2)
        all->kernels->squares(from, all->raw);
    for (int64_t r = 0; r < from.count && to_unit; r++)
        all->units[r] = aw_knn_unit(all->raw[r]);
    all->kernels->reframe(&(aw_reframing){from, centre, to_unit ? all->units : NULL, scale,
                                          all->job->bf16, all->rows, all->pitch, all->squares});
    if (l2)
        memcpy(all->raw, all->squares, (size_t)from.count * sizeof(float));
}

static void clear_rows(screen *all, int64_t first, int64_t count) {
    memset(all->rows + first * all->pitch, 0, (size_t)(count * all->pitch));
}

/* Row `r` of what was just reframed is query `q`. */
static void settle_query(screen *all, int64_t r, int64_t q) {
    aw_metric metric = all->precision.metric;
    float scale = all->frame.scale;
    if (aw_knn_query_is_wild(metric, all->raw[r], all->squares[r]))
        clear_rows(all, r, 1);
    all->slack[q] = aw_knn_query_slack(all->precision, all->frame, all->raw[r], all->squares[r]);
    all->thresholds[q] = isnan(all->slack[q]) ? INFINITY : -INFINITY;
    if (metric == AW_L2) {
        all->slopes[q] = -scale * scale / 2;
        all->offsets[q] = all->squares[r] / 2;
    } else {
        all->slopes[q] = AW_KNN_LENGTH * scale * (metric == AW_COSINE ? 1 : all->units[r]);
        all->offsets[q] = -(all->offsets[q] * all->units[r]) * AW_KNN_LENGTH * scale;
    }
}

static void pack_queries(screen *all, int64_t first) {
    int64_t columns = all->job->columns;
    aw_rows from = all->item->queries;
    from.at += first * from.pitch;
    from.count = aw_min(columns, from.count - first);
    if (all->precision.metric == AW_L2) {
        reframe(all, from, false, all->centre, all->frame.scale);
    } else {
        reframe(all, from, true, NULL, AW_KNN_LENGTH);
        all->kernels->distances(AW_INNER_PRODUCT, all->centre, from, all->offsets + first);
    }
    for (int64_t r = 0; r < from.count; r++)
        settle_query(all, r, first + r);
    clear_rows(all, from.count, columns - from.count);
    for (int64_t r = from.count; r < columns; r++)
        all->slack[first + r] = all->thresholds[first + r] = INFINITY;
    all->job->simd->transpose(&(aw_copy_loops){.to = all->queries + first * all->terms * WORD,
                                               .from = all->rows,
                                               .to_type = AW_F32,
                                               .from_type = AW_F32,
                                               .plane = {1},
                                               .row = {all->terms, columns * WORD, WORD},
                                               .column = {columns, WORD, all->pitch}});
}

/* Returns the rows of the product, padding included. */
static int64_t pack_panel(screen *all, aw_rows panel, int64_t first) {
    const aw_knn_search *search = &all->job->search;
    int64_t rows = aw_round_up(panel.count, AW_KNN_ROW_GRAIN);
    reframe(all, panel, search->metric == AW_COSINE, all->centre, all->frame.scale);
    clear_rows(all, panel.count, rows - panel.count);
    for (int64_t r = 0; r < rows; r++) {
        aw_knn_bounds bounds = {-INFINITY, -INFINITY};
        if (r < panel.count && aw_knn_admits(search, first + r))
            bounds = aw_knn_row_bounds(all->precision, all->raw[r], all->squares[r]);
        if (bounds.lower == -INFINITY)
            clear_rows(all, r, 1);
        all->lower[r] = bounds.lower;
        all->upper[r] = bounds.upper;
    }
    return rows;
}

static void measure(screen *all, int64_t query, aw_rows row, int64_t number) {
    aw_metric metric = all->precision.metric;
    aw_rows queries = all->item->queries;
    aw_selector *selector = &all->item->selectors[query];
    float distance = 0;
    all->kernels->distances(metric, queries.at + query * queries.pitch, row, &distance);
    aw_entry entry = aw_knn_entry(metric, distance, (uint32_t)number);
    if (entry >= selector->bound)
        return;
    if (selector->k == 1) {
        selector->entries[0] = selector->bound = entry;
        selector->count = 1;
    } else {
        aw_selector_offer(selector, entry);
        if (selector->count < selector->k + selector->k / 2)
            return;
        aw_selector_trim(selector);
    }
    float merit =
        aw_entry_value(selector->bound, metric != AW_L2) * all->slopes[query] + all->offsets[query];
    float threshold = merit - all->slack[query];
    /* A wild row's merit may overflow. No other row's reaches the limit. */
    if (threshold > all->thresholds[query])
        all->thresholds[query] = threshold < 0x1p40F ? threshold : 0x1p40F;
}

static void screen_panel(screen *all, aw_rows panel, int64_t first_row, aw_lookahead *next) {
    const aw_knn_job *job = all->job;
    int64_t rows = pack_panel(all, panel, first_row), queries = all->item->queries.count;
    for (int64_t first = 0; first < queries; first += job->columns) {
        int64_t columns = aw_round_up(aw_min(job->columns, queries - first), AW_KNN_COLUMN_GRAIN);
        job->simd->multiply[job->bf16 ? AW_PRODUCT_PAIRS : AW_PRODUCT_F32](
            &(aw_product){.a = all->rows,
                          .b = all->queries + first * all->terms * WORD,
                          .c = (char *)all->products,
                          .row = all->row_offsets,
                          .term = all->term_offsets,
                          .rows = rows,
                          .terms = all->terms,
                          .columns = columns,
                          .lookahead = next});
        aw_rows products = {all->products, rows, columns, job->columns};
        float *thresholds = all->thresholds + first;
        if (job->search.k == 1 && first_row < all->item->first_row + 16 * job->panel_rows)
            all->kernels->raise(products, all->lower, all->slack + first, thresholds);
        int64_t count = all->kernels->sift(products, all->upper, thresholds, all->hits);
        for (const aw_hit *hit = all->hits; hit < all->hits + count; hit++)
            if (all->products[hit->row * job->columns + hit->column] + all->upper[hit->row] >
                thresholds[hit->column])
                measure(all, first + hit->column,
                        (aw_rows){panel.at + hit->row * panel.pitch, 1, panel.columns},
                        first_row + hit->row);
    }
}

/* Brings a panel into the cache during the products of the one before it. */
static aw_sweep sweep_panel(const screen *all, int64_t first) {
    const aw_knn_vectors *base = &all->job->search.base;
    int64_t rows = aw_min(all->job->panel_rows, all->item->end_row - first);
    if (rows <= 0)
        return (aw_sweep){0};
    const aw_extent extents[AW_MAX_EXTENTS] = {
        {rows, base->pitch}, {base->dimension, base->step}, {1}, {1}, {1}, {1}};
    return aw_sweep_of(base->at + first * base->pitch, base->dtype, extents,
                       (double)(rows * all->terms * all->item->queries.count));
}

void aw_knn_screen_item(const aw_knn_job *job, aw_knn_item *item) {
    const aw_knn_vectors *base = &job->search.base;
    screen all = furnish(job, &item->room);
    all.item = item;
    all.precision =
        (aw_knn_precision){job->search.metric, (float)base->dimension, job->bf16 ? 0x1p-8F : 0};
    all.frame = *(const aw_knn_frame *)job->frame;
    all.centre = (const float *)(job->frame + sizeof all.frame);
    for (int64_t r = 0; r < job->panel_rows; r++)
        all.row_offsets[r] = (aw_offsets){r * all.pitch, r * job->columns * WORD};
    for (int64_t t = 0; t < all.terms; t++)
        all.term_offsets[t] = (aw_offsets){t * WORD, t * job->columns * WORD};
    clear_rows(&all, 0, aw_max(job->panel_rows, job->columns));
    for (int64_t first = 0; first < item->queries.count; first += job->columns)
        pack_queries(&all, first);
    for (int64_t first = item->first_row; first < item->end_row; first += job->panel_rows) {
        int64_t count = aw_min(job->panel_rows, item->end_row - first);
        aw_lookahead next = {sweep_panel(&all, first + count)};
        screen_panel(&all, aw_knn_read(job->simd, base, first, count, item->panel), first, &next);
    }
}
