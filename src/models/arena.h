/* Places buffers whose lifetimes are known in one block of memory. */
#ifndef AW_MODELS_ARENA_H
#define AW_MODELS_ARENA_H

#include <stdint.h>

typedef struct aw_tenant {
    int64_t bytes;
    int from, until; /* both included */
    int64_t offset;
} aw_tenant;

/* Sets each offset, a multiple of 256, and gives the block's size. It reorders `tenants`. */
int64_t aw_tenants_place(aw_tenant **tenants, int count);

#endif
