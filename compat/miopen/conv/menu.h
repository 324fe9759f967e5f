/* A menu: the solutions of one convolution problem, as Find and immediate mode list them. */
#ifndef MI_CONV_MENU_H
#define MI_CONV_MENU_H

#include <anywave/plan.h>
#include <miopen/convolution.h>

/* PyTorch raises an error if it is offered more. */
enum { MI_MOST_SOLUTIONS = 10 };

/* A solver's best configuration with a workspace, or its best without one. */
typedef struct mi_solution {
    miopenConvSolution_t listed;
    char solver[AW_CONFIG_TEXT], config[AW_CONFIG_TEXT];
    aw_plan *plan; /* NULL until it is needed */
} mi_solution;

typedef struct mi_menu {
    aw_device *device;
    aw_problem *problem;
    size_t search_workspace; /* the most that the winner of a search could need */
    int count;
    mi_solution solutions[MI_MOST_SOLUTIONS]; /* the best first; one needs no workspace */
} mi_menu;

/* Lists the solutions anew, searching as the mode asks. A failure leaves the menu as it was. */
aw_status mi_menu_fill(mi_menu *menu, aw_find_mode mode, aw_stream *stream);

/* Destroys the plans and the problem. */
void mi_menu_clear(mi_menu *menu);

/* Gives a solution its plan, which may compile kernels. */
aw_status mi_menu_plan(const mi_menu *menu, mi_solution *solution);

/* Whether any of the device's solvers has the id, be it on the menu or not. */
bool mi_menu_knows(const mi_menu *menu, uint64_t id);

#endif
