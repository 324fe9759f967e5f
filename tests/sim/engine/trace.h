/* Says where in its source a lane is. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include "engine/engine.h"

/* Prints the file and line of each of the kernel's functions on this stack, innermost first. */
void sim_print_source_lines(const sim_kernel *kernel);

#endif
