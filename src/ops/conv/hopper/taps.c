#include "ops/conv/hopper/taps.h"

#include "base/arithmetic.h"

/* One phase of one axis. Set s holds the taps s, s + sets, s + 2 * sets..., `shift` outputs apart.
 */
typedef struct tap_sets {
    aw_gather_axis gather;
    int64_t sets, shift;
} tap_sets;

static tap_sets sets_of(const aw_conv_spec *conv, int axis, int64_t phase, int shared_axes) {
    aw_gather_axis gather = aw_gather_phase(conv, axis, phase);
    if (axis < 3 - shared_axes)
        return (tap_sets){gather, gather.taps, 0};
    int64_t common = aw_gcd(gather.in_step, gather.in_tap_step);
    return (tap_sets){gather, aw_min(gather.in_step / common, gather.taps),
                      gather.in_tap_step / common};
}

static int64_t taps_in(const tap_sets *axis, int64_t set) {
    return aw_ceil_div(axis->gather.taps - set, axis->sets);
}

static int64_t origin_of(const tap_sets *axis, int64_t set) {
    return axis->gather.in_start + set * axis->gather.in_tap_step;
}

/* An image may begin inside the border of the one before, where both hold padding. */
static int64_t least_period(const tap_sets *axis, int64_t set, int64_t size) {
    int64_t origin = origin_of(axis, set), step = axis->gather.in_step;
    int64_t span = axis->gather.outputs + (taps_in(axis, set) - 1) * axis->shift;
    int64_t leading_padding = origin < 0 ? aw_ceil_div(-origin, step) : 0;
    int64_t past_the_image = -aw_floor_div(origin - size, step);
    return aw_min(span, aw_max(past_the_image, span - leading_padding));
}

bool aw_taps_count(const aw_conv_spec *conv, int shared_axes, aw_taps *taps) {
    aw_gather gather = aw_gather_of(conv);
    int64_t phases = gather.phases[0] * gather.phases[1] * gather.phases[2];
    if (phases > AW_MAX_PHASES || aw_conv_taps(conv) > AW_MAX_TAPS)
        return false;
    *taps = (aw_taps){.shared_axes = shared_axes,
                      .phases = (int)phases,
                      .slabs = 1,
                      .taps = 1,
                      .most = 1,
                      .layers = 1};
    for (int i = 0; i < 3; i++) {
        aw_tap_axis *all = &taps->axis[i];
        int sets = 0, count = 0;
        int64_t most = 1;
        for (int64_t phase = 0; phase < gather.phases[i]; phase++) {
            tap_sets axis = sets_of(conv, i, phase, shared_axes);
            sets += (int)axis.sets;
            count += (int)axis.gather.taps;
            all->origin = axis.gather.in_start;
            all->step = axis.gather.in_step;
            all->outputs = aw_max(all->outputs, axis.gather.outputs);
            all->period = aw_max(all->period, all->outputs);
            for (int64_t set = 0; set < axis.sets; set++) {
                most = aw_max(most, taps_in(&axis, set));
                all->border = aw_max(all->border, (taps_in(&axis, set) - 1) * axis.shift);
                all->skip = aw_max(all->skip, origin_of(&axis, set) & 7);
                all->period = aw_max(all->period, least_period(&axis, set, gather.in_size[i]));
            }
        }
        taps->slabs *= sets;
        taps->taps *= count;
        taps->most *= (int)most;
    }
    return taps->slabs <= AW_MAX_SLABS;
}

bool aw_taps_layer(const aw_conv_spec *conv, aw_taps *taps) {
    tap_sets apart = sets_of(conv, 2, 0, taps->shared_axes);
    aw_tap_axis *x = &taps->axis[2];
    if (x->step == 1 || !taps->shared_axes || apart.sets == 1)
        return false;
    taps->layers = (int)x->step;
    taps->slabs /= (int)apart.sets;
    taps->most = (int)(taps->most / taps_in(&apart, 0) * apart.gather.taps);
    x->border = (apart.gather.taps - 1) * apart.gather.in_tap_step / x->step;
    x->skip = x->origin & 7;
    x->period = x->outputs + x->border;
    return true;
}

static int64_t filter_index(const tap_sets *axis, int64_t set, int64_t member) {
    return axis->gather.tap_start + (set + member * axis->sets) * axis->gather.tap_step;
}

static void add_slab(const aw_conv_spec *conv, const tap_sets axis[3], const int64_t set[3],
                     aw_patch_steps steps, int number, aw_tap_tables *tables) {
    aw_slab *slab = &tables->slabs[number];
    slab->first_tap = slab->end_tap = number ? slab[-1].end_tap : 0;
    for (int i = 0; i < 3; i++)
        slab->origin[i] = (int)origin_of(&axis[i], set[i]);
    for (int64_t y = 0; y < taps_in(&axis[1], set[1]); y++)
        for (int64_t x = 0; x < taps_in(&axis[2], set[2]); x++) {
            int64_t row = filter_index(&axis[0], set[0], 0) * conv->axis[1].filter +
                          filter_index(&axis[1], set[1], y);
            int64_t distance = x * axis[2].sets * axis[2].gather.in_tap_step,
                    step = axis[2].gather.in_step;
            int64_t across = distance / step * steps.output + distance % step * steps.layer +
                             (slab->origin[2] & 7) * steps.skipped;
            tables->taps[slab->end_tap++] =
                (aw_tap){.shift = y * axis[1].shift * steps.row + across,
                         .index = row * conv->axis[2].filter + filter_index(&axis[2], set[2], x)};
        }
}

static void link_taps(aw_phase *phase, int bundle, aw_tap_tables *tables) {
    for (int number = phase->first_slab; number < phase->end_slab; number++) {
        const aw_slab *slab = &tables->slabs[number];
        bool last_slab = number + 1 == phase->end_slab;
        phase->first_tap = tables->slabs[phase->first_slab].first_tap;
        for (int first = slab->first_tap; first < slab->end_tap; first += bundle) {
            int end = (int)aw_min(first + bundle, slab->end_tap);
            phase->bundles++;
            for (int i = first; i < end; i++) {
                aw_tap *tap = &tables->taps[i];
                tap->next = last_slab && i + 1 == slab->end_tap ? phase->first_tap : i + 1;
                tap->bundled = end - i;
                tap->ends_patch = end == slab->end_tap;
            }
        }
    }
}

void aw_taps_fill(const aw_conv_spec *conv, const aw_taps *taps, aw_patch_steps steps, int bundle,
                  aw_tap_tables *tables) {
    aw_gather gather = aw_gather_of(conv);
    for (int number = 0; number < taps->phases; number++) {
        aw_phase *phase = &tables->phases[number];
        phase->first_slab = phase->end_slab = number ? phase[-1].end_slab : 0;
        tap_sets axis[3];
        for (int64_t i = 2, rest = number; i >= 0; rest /= gather.phases[i--]) {
            axis[i] = sets_of(conv, (int)i, rest % gather.phases[i], taps->shared_axes);
            phase->out_start[i] = (int)axis[i].gather.out_start;
            phase->outputs[i] = (int)axis[i].gather.outputs;
        }
        axis[2].sets = taps->layers > 1 ? 1 : axis[2].sets;
        int64_t set[3];
        for (set[0] = 0; set[0] < axis[0].sets; set[0]++)
            for (set[1] = 0; set[1] < axis[1].sets; set[1]++)
                for (set[2] = 0; set[2] < axis[2].sets; set[2]++)
                    add_slab(conv, axis, set, steps, phase->end_slab++, tables);
        link_taps(phase, bundle, tables);
    }
}
