#include "plan/rank.h"

#include <math.h>

static bool is_timed(const aw_timing *timing) {
    return timing->microseconds > 0 && isfinite(timing->microseconds);
}

bool aw_timings_hold(const aw_timings *timings) {
    const aw_timing *winner = NULL;
    for (const aw_timing *t = timings->timing; t < timings->timing + timings->count; t++)
        if (is_timed(t) && (!winner || t->microseconds < winner->microseconds))
            winner = t;
    return winner && winner->solver;
}

static int shared_parameters(const aw_timing *timing, const aw_choice *choice) {
    int shared = 0;
    for (int i = 0; i < AW_MAX_PARAMETERS; i++)
        shared += !choice->solver->parameters[i] ||
                  timing->config.value[i] == choice->offer.config.value[i];
    return shared;
}

const aw_timing *aw_timings_find(const aw_timings *timings, const aw_choice *choice) {
    for (const aw_timing *t = timings->timing; t < timings->timing + timings->count; t++)
        if (t->solver == choice->solver && shared_parameters(t, choice) == AW_MAX_PARAMETERS)
            return t;
    return NULL;
}

/* Measured over estimated time, for the timing that is most like the choice: parameters such as a
 * split follow the size, so its twin may never have been offered. In doubt it takes the worst. */
static double correction(const aw_timings *timings, const aw_choice *choice) {
    int most_shared = -1;
    double ratio = 1;
    for (const aw_timing *t = timings->timing; t < timings->timing + timings->count; t++) {
        if (!is_timed(t) || !(t->estimate > 0))
            continue;
        int shared = t->solver == choice->solver ? 1 + shared_parameters(t, choice) : 0;
        double own = t->microseconds / t->estimate;
        if (shared > most_shared || (shared == most_shared && own > ratio)) {
            most_shared = shared;
            ratio = own;
        }
    }
    return ratio;
}

static bool precedes(const aw_choice *a, const aw_choice *b) {
    return a->measured != b->measured ? a->measured : a->offer.microseconds < b->offer.microseconds;
}

void aw_rank(aw_choices *choices, const aw_timings *timings, aw_source source) {
    int kept = 0;
    for (int i = 0; i < choices->count; i++) {
        aw_choice choice = choices->choice[i];
        const aw_timing *own = aw_timings_find(timings, &choice);
        if (own && isinf(own->microseconds))
            continue;
        bool timed = own && is_timed(own);
        choice.measured = timed && timings->exact;
        if (choice.measured)
            choice.offer.microseconds = own->microseconds;
        else if (!timings->exact)
            choice.offer.microseconds *= correction(timings, &choice);
        if (choice.measured || !timings->exact)
            choice.source = source;
        choice.offer.tuning_only &= !timed;

        int at = kept++;
        for (; at > 0 && precedes(&choice, &choices->choice[at - 1]); at--)
            choices->choice[at] = choices->choice[at - 1];
        choices->choice[at] = choice;
    }
    choices->count = kept;
}
