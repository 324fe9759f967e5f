/* Runs a kernel. Callers take turns: the engine has one set of fibers. */
#ifndef SIM_GRID_H
#define SIM_GRID_H

#include "engine/engine.h"

typedef struct sim_grid {
    const char *name;
    const sim_kernel *kernel;
    void *const *parameters;
    sim_xyz blocks;
    unsigned threads, shared_bytes;
    int wave_size;
} sim_grid;

/* False after a fault. The order of blocks, waves and lanes follows from SIM_SEED. */
bool sim_grid_run(const sim_grid *grid);

#endif
