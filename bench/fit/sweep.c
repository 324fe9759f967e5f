#include "sweep.h"

#include "base/memory.h"
#include "ops/conv/problem.h"
#include "plan/choice.h"

#include <anywave/line.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

static aw_status add_contest(sweep *all, const char *text, const char *name) {
    aw_line line = {.size = sizeof line};
    AW_TRY(aw_line_parse(text, &line));
    const aw_solver *const *solver = line.problems[0]->op->solvers;
    while (*solver && strcmp((*solver)->name, name) != 0)
        solver++;
    if (!*solver)
        return AW_FAIL(AW_INVALID, "there is no solver %s", name);
    contest *grown = aw_host_resize(all->contests, (size_t)(all->count + 1) * sizeof *grown);
    if (!grown)
        return AW_OUT_OF_MEMORY;
    all->contests = grown;
    grown[all->count++] =
        (contest){aw_host_copy(text, strlen(text) + 1), line.problems[0], *solver, INFINITY};
    return grown[all->count - 1].line ? AW_OK : AW_OUT_OF_MEMORY;
}

static aw_status add_timing(sweep *all, json_t *record, const char *prefix) {
    const char *line = NULL, *solver = NULL, *config = NULL;
    double milliseconds = 0;
    if (json_unpack(record, "{ss ss ss sF}", "line", &line, "solver", &solver, "config", &config,
                    "ms", &milliseconds) ||
        strncmp(solver, prefix, strlen(prefix)) != 0)
        return AW_OK;
    if (!all->count || strcmp(all->contests[all->count - 1].line, line) != 0 ||
        strcmp(all->contests[all->count - 1].solver->name, solver) != 0)
        AW_TRY(add_contest(all, line, solver));
    contest *last = &all->contests[all->count - 1];
    timing found = {.microseconds = milliseconds * 1e3};
    if (last->count == AW_MAX_OFFERS || !aw_config_parse(last->solver, config, &found.config))
        return AW_FAIL(AW_INVALID, "%s does not offer %s for %s", solver, config, line);
    last->timings[last->count++] = found;
    last->best = fmin(last->best, found.microseconds);
    all->timings++;
    return AW_OK;
}

aw_status sweep_read(sweep *all, const char *path, const char *prefix, int64_t bytes_per_second) {
    int first = all->count;
    FILE *file = fopen(path, "r");
    if (!file)
        return AW_FAIL(AW_INVALID, "cannot open %s", path);
    aw_status status = AW_OK;
    for (json_t *record;
         status == AW_OK && (record = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL));
         json_decref(record))
        status = add_timing(all, record, prefix);
    fclose(file);
    for (int i = first; i < all->count; i++)
        all->contests[i].bytes_per_second = bytes_per_second;
    return status;
}

void sweep_estimate(sweep *all, const aw_device_info *device) {
    for (contest *c = all->contests; c < all->contests + all->count; c++) {
        aw_offers offers = {0};
        aw_device_info card = *device;
        card.bytes_per_second = c->bytes_per_second;
        c->solver->offer(c->problem, &card, &offers);
        for (timing *t = c->timings; t < c->timings + c->count; t++) {
            t->estimate = 0;
            for (const aw_offer *o = offers.offer; o < offers.offer + offers.count; o++)
                if (!memcmp(&o->config, &t->config, sizeof t->config))
                    t->estimate = o->microseconds;
        }
    }
}

/* NULL where nothing that was timed is offered. */
static const timing *pick_of(const contest *c) {
    const timing *pick = NULL;
    for (const timing *t = c->timings; t < c->timings + c->count; t++)
        if (t->estimate && (!pick || t->estimate < pick->estimate))
            pick = t;
    return pick;
}

void sweep_report(const sweep *all, const char *title) {
    double loss = 0, error = 0, worst = 0;
    int count = 0, near = 0;
    const char *worst_line = "";
    for (const contest *c = all->contests; c < all->contests + all->count; c++) {
        const timing *pick = pick_of(c);
        if (!pick)
            continue;
        double ratio = pick->microseconds / c->best;
        loss += log(ratio);
        error += fabs(log(pick->estimate / pick->microseconds));
        near += ratio <= 1.05;
        count++;
        worst_line = ratio > worst ? c->line : worst_line;
        worst = fmax(worst, ratio);
    }
    fprintf(stderr,
            "%s: %d problems. The pick takes %.3f times the best, is within 5%% on %d, and its"
            " estimate is off by %.1f%%.\n  worst, %.2f: %s\n",
            title, count, exp(loss / count), near, 100 * expm1(error / count), worst, worst_line);
}
