/* The ways to solve a problem, gathered from all of its solvers. */
#ifndef AW_PLAN_CHOICE_H
#define AW_PLAN_CHOICE_H

#include "plan/solver.h"

typedef struct aw_choice {
    const aw_solver *solver;
    aw_offer offer;
    aw_source source;
    bool measured; /* offer.microseconds is then no estimate */
} aw_choice;

typedef struct aw_choices {
    int count;
    aw_choice *choice; /* from aw_host_new */
} aw_choices;

/* Every offer, the lowest estimate first. With a name, only that solver's, or its refusal. */
aw_status aw_choices_gather(const aw_problem *problem, const aw_device_info *device,
                            const char *solver_name, aw_choices *choices);

/* Leaves `program` empty on failure. */
aw_status aw_choice_build(const aw_choice *choice, const aw_problem *problem,
                          const aw_device_info *device, aw_program *program);

void aw_choice_spell_config(const aw_choice *choice, char text[AW_CONFIG_TEXT]);

/* The reverse. False unless the text names exactly the solver's parameters. */
bool aw_config_parse(const aw_solver *solver, const char *text, aw_config *config);

aw_candidate aw_choice_describe(const aw_choice *choice, const aw_program *program);

#endif
