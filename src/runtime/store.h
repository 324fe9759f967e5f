/* The process's databases: where they are, who has them open, and what happens when one fails. */
#ifndef AW_RUNTIME_STORE_H
#define AW_RUNTIME_STORE_H

#include "runtime/database.h"

typedef enum aw_store {
    AW_SPARE_STORE, /* in memory: holds the timings that the user's could not take */
    AW_USER_STORE,
    AW_SYSTEM_STORE, /* never written */
    AW_STORES
} aw_store;

enum { AW_STORE_PATH_BYTES = 2048 };

/* The store's file, which need not exist; "" where the store is off. */
aw_status aw_store_path(aw_store store, char path[AW_STORE_PATH_BYTES]);

/* These run `work` in a transaction, with the store locked: it must not log or use the store. It
 * may be run again, if a corrupt user database had to be set aside. AW_NOT_FOUND means that there
 * is no such store; only writing creates one. */
aw_status aw_store_read(aw_store store, aw_database_fn work, void *context);
aw_status aw_store_write(aw_store store, aw_database_fn work, void *context);

/* For callers that can do without: a store that fails earns one warning. True if the work is done.
 */
bool aw_store_try_read(aw_store store, aw_database_fn work, void *context);
bool aw_store_try_write(aw_store store, aw_database_fn work, void *context);

/* A number that stays the same only while the store's contents do; 0 where that cannot be told. */
uint64_t aw_store_stamp(aw_store store);

#endif
