#include "runtime/table.h"

#include "base/memory.h"

static size_t bucket_count(const aw_table *table) {
    return table->buckets ? (size_t)1 << table->bits : 0;
}

/* The top bits of a product depend on every bit of the hash, so an address will do as one. */
static size_t bucket_of(const aw_table *table, uint64_t hash) {
    return hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - table->bits);
}

aw_status aw_table_reserve(aw_table *table, size_t more) {
    size_t wanted = 2 * (table->count + more);
    if (wanted <= bucket_count(table))
        return AW_OK;
    aw_table larger = {.bits = 4};
    while ((size_t)1 << larger.bits < wanted)
        larger.bits++;
    larger.buckets = aw_host_new(sizeof(aw_link *) << larger.bits);
    if (!larger.buckets)
        return AW_OUT_OF_MEMORY;
    for (aw_link *link = aw_table_next(table, NULL), *next; link; link = next) {
        next = aw_table_next(table, link);
        aw_table_add(&larger, link, link->hash);
    }
    aw_table_free(table);
    *table = larger;
    return AW_OK;
}

void aw_table_add(aw_table *table, aw_link *link, uint64_t hash) {
    aw_link **bucket = &table->buckets[bucket_of(table, hash)];
    *link = (aw_link){*bucket, hash};
    *bucket = link;
    table->count++;
}

void aw_table_remove(aw_table *table, aw_link *link) {
    aw_link **place = &table->buckets[bucket_of(table, link->hash)];
    while (*place != link)
        place = &(*place)->next;
    *place = link->next;
    table->count--;
}

void *aw_table_find(const aw_table *table, uint64_t hash, const void *previous) {
    if (!table->buckets)
        return NULL;
    const aw_link *last = previous;
    aw_link *link = last ? last->next : table->buckets[bucket_of(table, hash)];
    while (link && link->hash != hash)
        link = link->next;
    return link;
}

void *aw_table_next(const aw_table *table, const void *previous) {
    const aw_link *last = previous;
    if (last && last->next)
        return last->next;
    for (size_t i = last ? bucket_of(table, last->hash) + 1 : 0; i < bucket_count(table); i++)
        if (table->buckets[i])
            return table->buckets[i];
    return NULL;
}

void aw_table_free(aw_table *table) {
    aw_host_free(table->buckets);
    *table = (aw_table){0};
}
