/* A hash table of objects that carry their own link, as their first member. Start from {0}. It has
 * no lock, and compares only hashes: the caller compares keys. */
#ifndef AW_RUNTIME_TABLE_H
#define AW_RUNTIME_TABLE_H

#include "base/status.h"

typedef struct aw_link {
    struct aw_link *next;
    uint64_t hash;
} aw_link;

typedef struct aw_table {
    aw_link **buckets;
    int bits; /* of a bucket's index */
    size_t count;
} aw_table;

/* Makes room for `more` objects, so that adding them cannot fail. */
aw_status aw_table_reserve(aw_table *table, size_t more);

void aw_table_add(aw_table *table, aw_link *link, uint64_t hash);
void aw_table_remove(aw_table *table, aw_link *link);

/* The object with this hash that follows `previous`, or the first after NULL. */
void *aw_table_find(const aw_table *table, uint64_t hash, const void *previous);

/* The same for all objects, in no order. */
void *aw_table_next(const aw_table *table, const void *previous);

void aw_table_free(aw_table *table);

#endif
