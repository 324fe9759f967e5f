#include "models/schedule.h"

#include "base/arithmetic.h"

#include <math.h>

/* In operations: moving an element, and starting a layer. */
static const double ELEMENT_WORK = 500, LAUNCH_WORK = 1e8;

void aw_schedule_begin(aw_schedule *schedule, const aw_network *net, aw_dtype dtype, bool wraps,
                       const int64_t *size) {
    *schedule = (aw_schedule){net, (int64_t)aw_dtype_size(dtype), wraps, {size[0]}, {size[1]}};
    for (int i = 1; i < net->count; i++) {
        schedule->height[i] = aw_layer_length(&net->layers[i], schedule->height[i - 1]);
        schedule->width[i] = aw_layer_length(&net->layers[i], schedule->width[i - 1]);
    }
}

int64_t aw_stretch_rows(const aw_schedule *schedule, const aw_stretch *stretch, int layer,
                        int64_t rows) {
    for (int i = stretch->first; i <= layer; i++)
        rows = aw_layer_length(&schedule->net->layers[i], rows);
    return rows;
}

int64_t aw_schedule_row_bytes(const aw_schedule *schedule, int layer) {
    return schedule->width[layer] * schedule->net->layers[layer].channels * schedule->element_bytes;
}

double aw_schedule_row_work(const aw_schedule *schedule, int layer) {
    const aw_layer *it = &schedule->net->layers[layer];
    double taps = it->kind == AW_LAYER_UPSAMPLE ? 4 : (double)(it->window * it->window);
    double terms = it->kind == AW_LAYER_ATTENTION
                       ? 2 * (double)(schedule->height[layer] * schedule->width[layer])
                       : taps * (double)it->inputs[0]->channels;
    return (double)(schedule->width[layer] * it->channels) * (2 * terms + ELEMENT_WORK);
}

static int64_t whole_bytes(const aw_schedule *schedule, int layer) {
    return schedule->height[layer] * aw_schedule_row_bytes(schedule, layer);
}

/* The most that its tensors take at a time. */
static int64_t bytes_of(const aw_schedule *schedule, const aw_stretch *stretch) {
    const aw_layer *layers = schedule->net->layers;
    int64_t freed[AW_MOST_LAYERS] = {0}, rows = stretch->rows, live = 0, peak = 0;
    for (int i = stretch->first - 1; i <= stretch->last; i++) {
        rows = i < stretch->first ? rows : aw_layer_length(&layers[i], rows);
        int64_t bytes = rows * aw_schedule_row_bytes(schedule, i);
        freed[layers[i].last_reader] += bytes;
        live += bytes;
        peak = aw_max(peak, live - (aw_layer_overwrites(schedule->net, i) ? bytes : 0));
        live -= i < stretch->first ? 0 : freed[i];
    }
    if (stretch->bands == 1)
        return peak;
    return peak + whole_bytes(schedule, stretch->first - 1) + whole_bytes(schedule, stretch->last);
}

static double work_of(const aw_schedule *schedule, const aw_stretch *stretch) {
    double so_far = 0, total = 0;
    int64_t rows = stretch->rows;
    for (int i = stretch->first; i <= stretch->last; i++) {
        rows = aw_layer_length(&schedule->net->layers[i], rows);
        so_far += (double)rows * aw_schedule_row_work(schedule, i) + LAUNCH_WORK;
        total += aw_stretch_stops(schedule->net, stretch, i) ? so_far : 0;
    }
    return stretch->bands == 1 ? so_far : (double)stretch->bands * total;
}

/* Sets the border, and gives the rows on whose multiples a crop must start for its strides to meet
 * the whole image's; or 0 where it cannot be cropped. Each filter spoils a row of its result at a
 * crop's edge. */
static int64_t find_border(const aw_schedule *schedule, aw_stretch *stretch) {
    int64_t unit = 1, height = schedule->height[stretch->first - 1];
    double source_rows = 1, spoilt = 0;
    for (int i = stretch->first; i <= stretch->last; i++) {
        const aw_layer *layer = &schedule->net->layers[i];
        if (layer->kind == AW_LAYER_ATTENTION || (layer->halves && 2 * unit > height))
            return 0;
        unit <<= layer->halves;
        source_rows *= layer->halves ? 2 : layer->kind == AW_LAYER_UPSAMPLE ? 0.5 : 1;
        spoilt += layer->window > 1 ? source_rows : 0;
    }
    stretch->border = aw_round_up((int64_t)ceil(spoilt), unit);
    return schedule->wraps && height % unit ? 0 : unit;
}

/* In about so many bands of whole units. The last also takes the rows that are left over. */
static aw_stretch divided(aw_stretch stretch, int64_t height, int64_t unit, int64_t bands) {
    stretch.band_rows = aw_ceil_div(height / unit, bands) * unit;
    stretch.bands = aw_ceil_div(height / unit * unit, stretch.band_rows);
    stretch.rows = stretch.band_rows + 2 * stretch.border + height % unit;
    return stretch;
}

/* In as few bands as fit. Crops that fit where the whole does not are shorter than the image. */
static bool fit_stretch(const aw_schedule *schedule, int64_t bytes, aw_stretch *stretch) {
    int64_t height = schedule->height[stretch->first - 1];
    stretch->bands = 1;
    stretch->rows = height;
    if (bytes_of(schedule, stretch) <= bytes)
        return true;
    int64_t unit = find_border(schedule, stretch), too_few = 1, enough = unit ? height / unit : 0;
    if (enough < 2)
        return false;
    while (enough - too_few > 1) {
        int64_t middle = (too_few + enough) / 2;
        aw_stretch tried = divided(*stretch, height, unit, middle);
        *(bytes_of(schedule, &tried) <= bytes ? &enough : &too_few) = middle;
    }
    *stretch = divided(*stretch, height, unit, enough);
    return bytes_of(schedule, stretch) <= bytes;
}

/* The best way to each layer at which a stretch can end, from the best ways to those before. */
bool aw_schedule_fit(aw_schedule *schedule, int64_t bytes) {
    const aw_network *net = schedule->net;
    aw_stretch into[AW_MOST_LAYERS] = {0}, whole = {1, net->count - 1, 1, schedule->height[0]};
    double work[AW_MOST_LAYERS] = {0};
    if (bytes_of(schedule, &whole) <= bytes)
        into[whole.last] = whole;
    for (int last = 1, read_until = 0; last < net->count && !into[whole.last].first; last++) {
        read_until = (int)aw_max(read_until, net->layers[last - 1].last_reader);
        bool ends = read_until == last && net->layers[last].kind != AW_LAYER_NORM;
        work[last] = INFINITY;
        for (int source = 0; source < last && ends; source++) {
            aw_stretch stretch = {source + 1, last};
            if (isinf(work[source]) || !fit_stretch(schedule, bytes, &stretch) ||
                work[source] + work_of(schedule, &stretch) >= work[last])
                continue;
            work[last] = work[source] + work_of(schedule, &stretch);
            into[last] = stretch;
        }
    }
    schedule->count = 0;
    for (int last = whole.last; into[last].first; last = into[last].first - 1)
        schedule->count++;
    for (int last = whole.last, i = schedule->count; i; last = into[last].first - 1)
        schedule->stretches[--i] = into[last];
    return schedule->count > 0;
}

int64_t aw_schedule_least(const aw_schedule *schedule) {
    aw_schedule tried = *schedule;
    aw_stretch whole = {1, schedule->net->count - 1, 1, schedule->height[0]};
    int64_t too_few = 0, enough = bytes_of(schedule, &whole);
    while (enough - too_few > 1) {
        int64_t middle = (too_few + enough) / 2;
        *(aw_schedule_fit(&tried, middle) ? &enough : &too_few) = middle;
    }
    return enough;
}
