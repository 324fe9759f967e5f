/* Builds GPU source for the host, against dialect.h and the instruction models. */
#ifndef SIM_BUILD_H
#define SIM_BUILD_H

#include "engine/engine.h"

/* What the stand-in compilers give as a code object. It holds the source, so it stays good when the
 * simulator changes, and serves runs with and without AddressSanitizer. */
typedef struct sim_code {
    char magic[16];
    char target[64]; /* "sm_90a", "compute_120", "gfx90a:xnack-" */
    char source[];
} sim_code;

#define SIM_CODE_MAGIC "simulated code"

/* Builds the kernel named `entry`, or only checks the source if that is NULL. Results are kept on
 * disk. On failure it gives NULL and a log for the caller to free. */
const sim_kernel *sim_build(const sim_code *code, const char *entry, char **log);

/* The source as the host's compiler must see it, for the caller to free. */
char *sim_translate(const char *source);

#endif
