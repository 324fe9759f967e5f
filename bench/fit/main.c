/* Fits the constants of a cost model to sweeps, by Levenberg and Marquardt's method on their
 * logarithms. It prints the new table. With --check, it only reports on the present one. */
#include "sweep.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "ops/conv/grouped/fitted.h"
#include "ops/conv/hopper/cost.h"

#include <anywave/target.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CONSTANTS = 128, ROUNDS = 12 };

/* Errors that a problem's configurations share do not change its pick, and mostly do not count. */
static const double FORGIVEN_SHARE = 0.7;
static const double OUTLIER = 0.05;  /* larger errors count linearly */
static const double INERTIA = 0.004; /* holds a constant that the sweeps say little about */
static const double DOUBT = 0.02;    /* estimates this close count as a toss-up */

typedef struct constant {
    const char *name;
    double *value;
} constant;

typedef struct model {
    const char *prefix; /* of its solvers */
    const constant *constants;
    int count;
} model;

#define HOPPER_CONSTANT(name, value) {#name, &aw_hopper.name},
static const constant hopper[] = {AW_HOPPER_COSTS(HOPPER_CONSTANT)};
#define WINDOW_CONSTANT(name, value) {#name, &aw_window_costs.name},
static const constant window[] = {AW_WINDOW_COSTS(WINDOW_CONSTANT)};
#define ROWS_CONSTANT(name, value) {#name, &aw_rows_costs.name},
static const constant rows[] = {AW_ROWS_COSTS(ROWS_CONSTANT)};
static const model models[] = {{"hopper", hopper, AW_COUNT(hopper)},
                               {"grouped_window", window, AW_COUNT(window)},
                               {"grouped_rows", rows, AW_COUNT(rows)}};

typedef struct fit {
    const model *model;
    aw_device_info device;
    sweep sweep;
    double first[MOST_CONSTANTS];
    int rows; /* a residual for each timing, each contest and each constant */
} fit;

/* Only the configurations near the best are ever in question. */
static double weight_of(const contest *c, const timing *t) {
    return t->estimate ? pow(c->best / t->microseconds, 3) : 0;
}

static double error_of(const timing *t) {
    return t->estimate ? log(t->estimate / t->microseconds) : 0;
}

/* What choosing by the estimates loses, made smooth by a chance of choosing their runners-up. */
static double regret_of(const contest *c) {
    double least = INFINITY, chances = 1e-9, loss = 0;
    for (const timing *t = c->timings; t < c->timings + c->count; t++)
        least = t->estimate ? fmin(least, t->estimate) : least;
    for (const timing *t = c->timings; t < c->timings + c->count; t++) {
        double chance = t->estimate ? pow(least / t->estimate, 1 / DOUBT) : 0;
        chances += chance;
        loss += chance * log(t->microseconds / c->best);
    }
    return loss / chances;
}

/* Sets the constants to their first values times exp(steps). Gives the sum of the squares. */
static double evaluate(fit *f, const double *steps, double *residuals) {
    double *next = residuals, squares = 0;
    for (int i = 0; i < f->model->count; i++) {
        *f->model->constants[i].value = f->first[i] * exp(steps[i]);
        *next++ = sqrt(INERTIA) * steps[i];
    }
    sweep_estimate(&f->sweep, &f->device);
    for (const contest *c = f->sweep.contests; c < f->sweep.contests + f->sweep.count; c++) {
        double weights = 1e-9, shared = 0;
        for (const timing *t = c->timings; t < c->timings + c->count; t++) {
            weights += weight_of(c, t);
            shared += weight_of(c, t) * error_of(t);
        }
        for (const timing *t = c->timings; t < c->timings + c->count; t++) {
            double error = error_of(t) - FORGIVEN_SHARE * shared / weights;
            *next++ = error * sqrt(weight_of(c, t) / weights / hypot(1, error / OUTLIER));
        }
        *next++ = regret_of(c);
    }
    for (int i = 0; i < f->rows; i++)
        squares += residuals[i] * residuals[i];
    return squares;
}

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* `columns` holds each constant's slopes, and then the residuals. The damped normal equations are
 * positive definite, so the elimination needs no pivots. */
static void take_step(const fit *f, const double *columns, double damping, double *steps) {
    double system[MOST_CONSTANTS][MOST_CONSTANTS + 1];
    int n = f->model->count;
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= n; j++)
            system[i][j] =
                dot(columns + (size_t)i * f->rows, columns + (size_t)j * f->rows, f->rows) +
                (i == j) * damping;
    for (int i = 0; i < n; i++)
        for (int other = 0; other < n; other++)
            for (int j = n; other != i && j >= i; j--)
                system[other][j] -= system[other][i] / system[i][i] * system[i][j];
    for (int i = 0; i < n; i++)
        steps[i] -= system[i][n] / system[i][i];
}

static void find_slopes(fit *f, const double *steps, const double *residuals, double *columns) {
    const double nudge = 0.01;
    for (int i = 0; i < f->model->count; i++, columns += f->rows) {
        double nudged[MOST_CONSTANTS];
        memcpy(nudged, steps, sizeof nudged);
        nudged[i] += nudge;
        evaluate(f, nudged, columns);
        for (int row = 0; row < f->rows; row++)
            columns[row] = (columns[row] - residuals[row]) / nudge;
    }
}

static aw_status descend(fit *f) {
    int n = f->model->count;
    f->rows = f->sweep.timings + f->sweep.count + n;
    double *columns = aw_host_new((size_t)(n + 2) * f->rows * sizeof *columns);
    if (!columns)
        return AW_OUT_OF_MEMORY;
    double *residuals = columns + (size_t)n * f->rows;
    double steps[MOST_CONSTANTS] = {0}, tried[MOST_CONSTANTS], damping = 0.05;
    for (int round = 0; round < ROUNDS; round++) {
        double squares = evaluate(f, steps, residuals);
        find_slopes(f, steps, residuals, columns);
        for (int tries = 0; tries < 8; tries++) {
            memcpy(tried, steps, sizeof tried);
            take_step(f, columns, damping, tried);
            if (evaluate(f, tried, residuals + f->rows) < squares) {
                memcpy(steps, tried, sizeof steps);
                damping /= 4;
                break;
            }
            damping *= 4;
        }
    }
    evaluate(f, steps, residuals);
    aw_host_free(columns);
    return AW_OK;
}

static aw_status run(fit *f, const char *target, bool check, char **paths) {
    aw_device_info device = {.size = sizeof device};
    AW_TRY(aw_target_describe(target, &device));
    f->device = device;
    const model *chosen = f->model;
    for (int64_t bandwidth = device.bytes_per_second; *paths; paths++)
        if (!strcmp(*paths, "--bandwidth") && paths[1])
            bandwidth = (int64_t)(strtod(*++paths, NULL) * 1e9);
        else
            AW_TRY(sweep_read(&f->sweep, *paths, chosen->prefix, bandwidth));
    if (!f->sweep.count)
        return AW_FAIL(AW_INVALID, "the sweeps have no timings of %s", chosen->prefix);
    sweep_estimate(&f->sweep, &f->device);
    sweep_report(&f->sweep, "as it is");
    if (check)
        return AW_OK;
    for (int i = 0; i < chosen->count; i++)
        f->first[i] = *chosen->constants[i].value;
    AW_TRY(descend(f));
    sweep_report(&f->sweep, "fitted");
    for (int i = 0; i < chosen->count; i++)
        printf("    X(%s, %.4g) \\\n", chosen->constants[i].name, *chosen->constants[i].value);
    return AW_OK;
}

int main(int argc, char **argv) {
    static fit f;
    int check = argc > 1 && !strcmp(argv[1], "--check");
    for (int i = 0; argc > check + 3 && i < AW_COUNT(models); i++)
        if (!strcmp(models[i].prefix, argv[check + 1]))
            f.model = &models[i];
    if (!f.model) {
        fputs("usage: bench_fit [--check] MODEL TARGET [--bandwidth GB/S] SWEEP.jsonl...\n"
              "--bandwidth is that of the card on which the sweeps after it ran, if not the "
              "target's.\n",
              stderr);
        return 2;
    }
    if (run(&f, argv[check + 2], check, argv + check + 3) == AW_OK)
        return 0;
    fprintf(stderr, "bench_fit: %s\n", aw_last_error());
    return 1;
}
