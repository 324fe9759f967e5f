#include "ops/conv/cpu/cost.h"

#include <math.h>
#include <string.h>

enum { BEST_OFFERS = 8, LONG_ROW = 64 };

static const double STEP_MICROSECONDS = 0.3, WAKE_MICROSECONDS = 2;
static const double LATENCY_CYCLES = 4.5; /* of a multiply-add */
static const double TILE_START_SUMS = 8;  /* starting a tile costs as much as storing these */

/* Nanoseconds for one of each count, fitted to timings of random layers and configurations. Intel's
 * servers have a slow shared cache, and take four times as long over pairs as over plain products.
 * Other processors get the prices of a Zen 4 if their vectors are as wide, or else of a Zen 2. */
static const struct {
    double intel, wide, narrow;
} prices[AW_COSTS] = {
    [AW_COST_PRODUCT] = {0.4, 0.6, 0.41},    [AW_COST_PAIRS] = {1.6, 0.6, 0.41},
    [AW_COST_RUNS] = {10, 10, 10},           [AW_COST_LANEWISE] = {0.55, 0.89, 0.58},
    [AW_COST_UNALIGNED] = {0.25, 0.11, 0.1}, [AW_COST_PANEL] = {0.7, 0.18, 0.2},
    [AW_COST_SUMS] = {0.5, 0.95, 0.8},       [AW_COST_COPY] = {0.3, 0.5, 0.42},
    [AW_COST_TRANSPOSE] = {1.3, 1, 0.85},    [AW_COST_ELEMENT] = {0.4, 0.36, 0.32},
    [AW_COST_TRANSFORM] = {0.11, 0.25, 0.2}, [AW_COST_POINT] = {0.85, 0.66, 0.9},
    [AW_COST_LINE] = {2.8, 2.4, 1.7},        [AW_COST_STREAM] = {1.8, 1.4, 0.57},
    [AW_COST_SPILL] = {2.2, 0.87, 0.55},     [AW_COST_REREAD] = {1.7, 0.48, 0.28},
    [AW_COST_PACKED] = {7.5, 9.3, 2.4},      [AW_COST_JUMP] = {4.7, 2.6, 1.8},
    [AW_COST_ENTRY] = {0.3, 1.3, 1.2},       [AW_COST_CALL] = {170, 190, 165},
};

static double price_of(const aw_effort *effort, aw_cost cost) {
    if (effort->job->intel)
        return prices[cost].intel;
    return effort->job->simd->vector_bytes == 64 ? prices[cost].wide : prices[cost].narrow;
}

double aw_cache_misses(const aw_cpu_job *job, double bytes) {
    double full = bytes / (double)job->cache_room;
    return full * full / (1 + full * full);
}

static void count_runs(aw_effort *effort, double times, const aw_product_shape *shape) {
    int64_t words = aw_max(aw_min(shape->term_run, AW_PAIR_RUN), 1);
    while (shape->term_run % words)
        words--;
    int64_t down =
        aw_ceil_div(shape->rows, shape->row_run) * aw_ceil_div(shape->row_run, AW_PAIR_RUN);
    int64_t across = aw_ceil_div(shape->columns, AW_PAIR_RUN);
    int64_t loads = down * aw_ceil_div(across, 2) + aw_ceil_div(down, 2) * across;
    effort->count[AW_COST_RUNS] += times * (double)loads * (double)aw_ceil_div(shape->terms, words);
    effort->count[AW_COST_SUMS] += times * (double)(2 * shape->rows * across);
    effort->count[AW_COST_ENTRY] += times * (double)(shape->rows + shape->terms);
    effort->count[AW_COST_CALL] += times;
}

/* A sliding tile of r rows and t terms loads about 1 / r + 1 / t vectors for each multiply-add. */
static double sliding_cycles(const aw_product_shape *shape, double sums) {
    double rows = (double)aw_min(shape->row_run, 8), terms = (double)aw_min(shape->term_run, 7);
    return sums / 2 * (0.5 + 1 / rows + 1 / terms);
}

/* A tile is bound by its multiply-adds, by its loads, or by the latency of a multiply-add. */
void aw_count_product(aw_effort *effort, double times, const aw_product_shape *shape) {
    const aw_simd *simd = effort->job->simd;
    bool pairs = shape->kind == AW_PRODUCT_PAIRS, lanewise = shape->kind == AW_PRODUCT_LANEWISE;
    if (pairs && simd->pairs == AW_PAIRS_IN_RUNS) {
        count_runs(effort, times, shape);
        return;
    }
    int64_t rows = shape->rows, vectors = aw_ceil_div(shape->columns, aw_cpu_lanes(effort->job));
    int64_t widest = rows == 1 ? 8 : rows == 2 ? 2 * simd->tile_vectors : simd->tile_vectors;
    double across = (double)aw_ceil_div(vectors, rows <= 4 ? aw_max(widest, 3) : widest);
    double down = (double)aw_ceil_div(rows, AW_TILE_ROWS), sums = (double)(rows * vectors);
    double loads =
        (lanewise ? sums : (double)rows * across) + down * ((double)vectors + 2 * across);
    double cycles = fmax(fmax(sums, loads) / 2, LATENCY_CYCLES * down * across);
    if (lanewise && aw_slides(shape->row_run, shape->term_run))
        cycles = sliding_cycles(shape, sums);
    if (pairs && simd->pairs == AW_PAIRS_EMULATED)
        cycles *= 3;

    double terms = times * (double)shape->terms;
    int64_t restarts =
        aw_ceil_div(shape->terms, aw_panel_terms(aw_min(vectors, simd->tile_vectors)));
    effort->count[lanewise ? AW_COST_LANEWISE
                  : pairs  ? AW_COST_PAIRS
                           : AW_COST_PRODUCT] += terms * cycles;
    aw_count_bytes(effort, AW_COST_PANEL, terms * (double)(vectors * simd->vector_bytes));
    effort->count[AW_COST_SUMS] +=
        times * (sums + TILE_START_SUMS * down * across) * (double)restarts;
    effort->count[AW_COST_CALL] += times / 4;
}

/* The bytes of a piece of the tensor that are adjacent, and the dimension that they start along. */
static int64_t stretch_of(const aw_block *tensor, const aw_dims *count, int *innermost) {
    int64_t bytes = (int64_t)aw_dtype_size(tensor->dtype);
    *innermost = AW_DIMS;
    for (int dim = 0; dim < AW_DIMS; dim++) {
        if (count->at[dim] == 1 || aw_abs(tensor->stride.at[dim]) != bytes ||
            tensor->count.at[dim] == 1)
            continue;
        *innermost = *innermost == AW_DIMS ? dim : *innermost;
        bytes *= aw_min(count->at[dim], tensor->count.at[dim]);
        dim = -1;
    }
    return bytes;
}

void aw_count_lines(aw_effort *effort, aw_cost cost, double times, const aw_block *tensor,
                    const aw_dims *count) {
    int innermost = 0;
    int64_t stretch = stretch_of(tensor, count, &innermost);
    double bytes = times * (double)aw_dims_volume(count) * (double)aw_dtype_size(tensor->dtype);
    double stretches = bytes / (double)stretch;
    effort->count[cost] += stretches * (double)aw_ceil_div(stretch, AW_LINE_BYTES);
    effort->count[AW_COST_JUMP] += stretch < AW_LINE_BYTES / 2 ? 0 : stretches;
}

/* Elements for each one of them, when a row is moved in whole vectors. */
static double padding_of(int64_t row, int64_t lanes) {
    return (double)aw_round_up(row, lanes) / (double)row;
}

void aw_count_copy(aw_effort *effort, double times, const aw_block *tensor, const aw_dims *count,
                   int lanes) {
    int innermost = 0;
    int64_t stretch = stretch_of(tensor, count, &innermost), width = aw_cpu_lanes(effort->job);
    aw_count_lines(effort, AW_COST_LINE, times, tensor, count);
    effort->count[AW_COST_CALL] += times;

    double elements = times * (double)aw_dims_volume(count);
    int64_t row = count->at[lanes] * (lanes == AW_CHANNEL ? count->at[AW_GROUP] : 1);
    double vectors = elements / (double)width * padding_of(row, width);
    if (effort->job->work == AW_F64 || innermost == AW_DIMS) {
        effort->count[AW_COST_ELEMENT] += elements;
    } else if (innermost == lanes || (innermost == AW_GROUP && lanes == AW_CHANNEL)) {
        effort->count[AW_COST_COPY] += vectors;
    } else {
        int64_t across = count->at[innermost];
        if (innermost != AW_WIDTH && lanes != AW_GROUP)
            across = stretch / (int64_t)aw_dtype_size(tensor->dtype);
        effort->count[AW_COST_TRANSPOSE] += vectors * padding_of(across, width);
    }
}

/* Each border is a copy of its own. */
void aw_count_window(aw_effort *effort, double times, const aw_dims *count, aw_order order) {
    aw_count_copy(effort, times, &effort->job->input, count, aw_order_lanes(order));
    effort->count[AW_COST_CALL] += times * (aw_cpu_unpadded(effort->job) ? 2 : 5);
}

void aw_count_output(aw_effort *effort, double times, const aw_dims *box, int lanes,
                     bool in_place) {
    if (in_place)
        aw_count_lines(effort, AW_COST_STREAM, times, &effort->job->output, box);
    else
        aw_count_copy(effort, times, &effort->job->output, box, lanes);
}

void aw_count_spill(aw_effort *effort, double times, const aw_dims *window, const aw_dims *sums) {
    int64_t elements = aw_dims_volume(window) + (sums ? aw_dims_volume(sums) : 0);
    double bytes = (double)elements * (double)aw_dtype_size(effort->job->work);

    /* The tensors' own lines pass through the cache too. */
    aw_count_bytes(effort, AW_COST_SPILL, times * bytes * aw_cache_misses(effort->job, 2 * bytes));
}

double aw_whole_pieces(const aw_tiling *tiling) {
    double pieces = 1;
    for (int dim = 0; dim < AW_DIMS; dim++)
        pieces *= (double)tiling->size.at[dim] / (double)tiling->piece.at[dim];
    return pieces;
}

/* Tasks run in waves. Threads also drift apart, which leaves some idle for part of a task. */
double aw_step_microseconds(const aw_effort *effort, int64_t tasks, double share) {
    double work = 0;
    for (int cost = 0; cost < AW_COSTS; cost++)
        work += effort->count[cost] * price_of(effort, cost) / 1e3;
    int64_t threads = aw_min(effort->device->processors, tasks);
    if (threads <= 1)
        return STEP_MICROSECONDS + work;
    double waves = (double)aw_ceil_div(tasks, threads);
    double longest = share + (waves - 1) / (double)tasks;
    double drifting = 1 / (double)threads + share / 2;
    return WAKE_MICROSECONDS + work * (waves > 1 ? 0.6 * longest + 0.4 * drifting : 1.15 * longest);
}

void aw_offer_best(aw_offers *offers, aw_config config, double microseconds) {
    int worst = 0;
    for (int i = 0; i < offers->count; i++) {
        if (!memcmp(&offers->offer[i].config, &config, sizeof config))
            return;
        if (offers->offer[i].microseconds > offers->offer[worst].microseconds)
            worst = i;
    }
    aw_offer offer = {.config = config, .microseconds = microseconds};
    if (offers->count < BEST_OFFERS)
        aw_offers_add(offers, offer);
    else if (microseconds < offers->offer[worst].microseconds)
        offers->offer[worst] = offer;
}

void aw_offer_shortlist(aw_offers *offers, const aw_shortlist *best) {
    for (int i = 0; i < best->lean.count; i++)
        aw_offers_add(offers, best->lean.offer[i]);
    for (int i = 0; i < best->other.count; i++)
        aw_offers_add(offers, best->other.offer[i]);
}

aw_dims aw_box_of(const aw_dims *size, const aw_dims *unit, int64_t rows, int64_t columns) {
    aw_dims box = *size;
    box.at[AW_WIDTH] = aw_even_piece(size->at[AW_WIDTH], columns, unit->at[AW_WIDTH]);
    for (int dim = AW_HEIGHT; dim >= AW_SAMPLE; dim--) {
        box.at[dim] = aw_even_piece(size->at[dim], rows, unit->at[dim]);
        rows /= aw_max(size->at[dim], 1);
    }
    return box;
}

static int add_box(aw_box_choice *boxes, int count, aw_dims box) {
    aw_box_choice choice = {(int32_t)(aw_dims_pixels(&box) / box.at[AW_WIDTH]),
                            (int32_t)box.at[AW_WIDTH]};
    for (int i = 0; i < count; i++)
        if (boxes[i].rows == choice.rows && boxes[i].columns == choice.columns)
            return count;
    if (count < AW_MAX_BOXES)
        boxes[count++] = choice;
    return count;
}

/* Whole rows read memory best, and squarer boxes have less border. */
int aw_list_boxes(aw_box_choice boxes[AW_MAX_BOXES], const aw_dims *size, const aw_dims *unit,
                  int64_t least, int64_t most) {
    int count = 0;
    for (int64_t pixels = least; pixels <= most; pixels *= 2)
        for (int64_t columns = aw_max(pixels / unit->at[AW_HEIGHT], 1); columns;) {
            int64_t width = aw_even_piece(size->at[AW_WIDTH], columns, unit->at[AW_WIDTH]);
            int64_t rows = (pixels + width / 2) / width;
            count = add_box(boxes, count, aw_box_of(size, unit, rows, width));
            bool flat =
                columns > LONG_ROW && width > LONG_ROW && rows < aw_min(size->at[AW_HEIGHT], 16);
            columns = flat ? LONG_ROW : 0;
        }
    return count;
}

int64_t aw_halve_piece(int64_t size, int64_t piece, int64_t unit) {
    if (piece <= unit)
        return 0;
    return aw_min(aw_even_piece(size, aw_ceil_div(piece, 2), unit), (piece - 1) / unit * unit);
}
