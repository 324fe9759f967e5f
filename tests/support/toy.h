/* An operator for testing plan/. Its solvers take as long as the test says, whatever they estimate.
 */
#ifndef AW_TESTS_TOY_H
#define AW_TESTS_TOY_H

#include "plan/solver.h"

/* In the order of their estimates. */
enum {
    TOY_FAVOURITE, /* needs no workspace */
    TOY_LIAR,      /* the quickest, but wrong */
    TOY_SPRINTER,  /* the quickest that is right; needs TOY_WORKSPACE bytes */
    TOY_SLUG,      /* so slow that one run tells */
    TOY_NAIVE,     /* so slow that the estimate tells */
    TOY_SOLVERS
};

enum { TOY_WORKSPACE = 4096 };

typedef struct toy_solver {
    aw_solver solver;
    double estimate; /* microseconds */
    int sleep;       /* microseconds */
    int64_t workspace;
    bool wrong, tuning_only;
    _Atomic int runs;
} toy_solver;

extern toy_solver toy[TOY_SOLVERS];

void toy_reset(void);

/* Takes out every sleep, for tests that do not care who wins. */
void toy_hurry(void);

/* Of all solvers since the last call. */
int toy_runs(void);

/* Makes the solvers GPU ones, each with a kernel of its own. Their plans are not to be run. */
void toy_use_gpu(void);

typedef struct toy_problem {
    aw_problem base;
    int64_t layer;
} toy_problem;

/* Writes 0, 1, 2... to `size` floats. */
toy_problem toy_problem_of(int64_t layer, int64_t size);

/* Plans on the default device, and tells what was chosen. `options` may be NULL. */
aw_status toy_plan(int64_t layer, int64_t size, const aw_plan_options *options,
                   aw_candidate *choice);

#define assert_toy_choice(layer, size, options, name, from)                                        \
    do {                                                                                           \
        aw_candidate toy_chosen;                                                                   \
        assert_ok(toy_plan(layer, size, options, &toy_chosen));                                    \
        assert_string_equal(toy_chosen.solver, name);                                              \
        assert_string_equal(aw_source_name(toy_chosen.source), from);                              \
    } while (0)

#endif
