/* The contract of a solver: one way to compute an operator.
 *
 * A solver is stateless. Its functions are pure arithmetic on a problem and a device's description,
 * take microseconds, and work with no device present.
 */
#ifndef AW_PLAN_SOLVER_H
#define AW_PLAN_SOLVER_H

#include "plan/problem.h"

enum { AW_MAX_PARAMETERS = 10, AW_MAX_OFFERS = 128 };

/* A value for each of the solver's named parameters. */
typedef struct aw_config {
    int32_t value[AW_MAX_PARAMETERS];
} aw_config;

typedef struct aw_offer {
    aw_config config;
    double microseconds; /* an honest estimate of a whole run: solvers compete on it */
    bool tuning_only;    /* needs a kernel outside the solver's closed list */
} aw_offer;

typedef struct aw_offers {
    int count;
    aw_offer offer[AW_MAX_OFFERS];
} aw_offers;

static inline void aw_offers_add(aw_offers *offers, aw_offer offer) {
    if (offers->count < AW_MAX_OFFERS)
        offers->offer[offers->count++] = offer;
}

/* `return AW_REFUSE("winograd needs stride 1, got %d", stride);` */
#define AW_REFUSE(...) AW_FAIL(AW_UNSUPPORTED, __VA_ARGS__)

struct aw_solver {
    const char *name; /* stored in databases: never reused for something else */
    int revision;     /* raise it when stored timings or configurations no longer hold */
    bool gpu;
    bool fuses; /* it takes whole problems, where the operator would hide their fusions from it */
    const char *parameters[AW_MAX_PARAMETERS];

    /* Adds every configuration that works for the problem, or refuses with a reason. A layer keeps
     * to its compiled kernels at a new size, so a kernel that suits a layer should be offered at
     * every size, in a form that needs no further kernel: unsplit, say, even where that is slow. */
    aw_status (*offer)(const aw_problem *problem, const aw_device_info *device, aw_offers *offers);

    /* Adds the steps for a configuration that `offer` gave. */
    aw_status (*build)(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program);

    /* GPU solvers: visits the closed list for a device, which is every kernel that `build` can name
     * for an offer that is not tuning_only. Image sizes, batch and lengths are never compiled in.
     */
    aw_status (*kernels)(const aw_device_info *device, aw_kernel_visitor visit, void *context);
};

/* A solver's offers, by way of its operator. */
static inline aw_status aw_solver_offer(const aw_solver *solver, const aw_problem *problem,
                                        const aw_device_info *device, aw_offers *offers) {
    return problem->op->offer ? problem->op->offer(solver, problem, device, offers)
                              : solver->offer(problem, device, offers);
}

#endif
