/* The memory of the running block: what the kernel shares, and what models keep. */
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include "engine/grid.h"

/* Whether AddressSanitizer is in this process. */
bool sim_sanitized(void);

void sim_memory_begin_block(const sim_grid *grid);

/* False if the block wrote just outside its dynamic shared memory. */
bool sim_memory_guards_intact(void);

#endif
