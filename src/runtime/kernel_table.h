/* Compiled kernels in the databases. A store that fails counts as one that lacks the kernel. */
#ifndef AW_RUNTIME_KERNEL_TABLE_H
#define AW_RUNTIME_KERNEL_TABLE_H

#include "driver/driver.h"
#include "runtime/store.h"

typedef struct aw_kernel_key {
    const char *target, *entry, *defines;
    uint64_t source;      /* a hash of the text, before the defines go in */
    const char *compiler; /* when looking, NULL takes any compiler's code */
} aw_kernel_key;

/* Of everything but the compiler. */
uint64_t aw_kernel_key_hash(const aw_kernel_key *key);

bool aw_kernel_table_has(aw_store store, const aw_kernel_key *key);
bool aw_kernel_table_has_target(aw_store store, const char *target);

/* Gives only code whose checksum holds. */
bool aw_kernel_table_fetch(aw_store store, const aw_kernel_key *key, aw_blob *code);

/* Adds to the user's store, and drops the least recently used to keep within its limit. */
bool aw_kernel_table_add(const aw_kernel_key *key, const aw_blob *code);

/* Adds each sound kernel of one database to another, inside a transaction on each. */
aw_status aw_kernel_table_copy(aw_database *from, aw_database *to, int64_t *count, int64_t *bytes);

/* Drops the least recently used until the code fits `limit` bytes. */
aw_status aw_kernel_table_trim(aw_database *database, size_t limit);

#endif
