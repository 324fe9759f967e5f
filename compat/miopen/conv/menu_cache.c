#include "conv/menu_cache.h"

#include "status.h"

#include <string.h>

typedef struct mi_cached_menu {
    mi_menu_key key;
    mi_menu menu;
    uint64_t used; /* by the cache's clock */
} entry;

static uint64_t hash_key(const mi_menu_key *key) {
    uint64_t hash = 0, word = 0;
    for (size_t at = 0; at < sizeof *key; at += sizeof word) {
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash;
}

static void destroy(entry *old) {
    mi_menu_clear(&old->menu);
    free(old);
}

/* A free place, or else that of the entry that has gone unused for longest. */
static int make_room(mi_menu_cache *cache) {
    if (cache->count < MI_CACHED_MENUS)
        return cache->count++;
    int oldest = 0;
    for (int i = 1; i < cache->count; i++)
        if (cache->entries[i]->used < cache->entries[oldest]->used)
            oldest = i;
    destroy(cache->entries[oldest]);
    return oldest;
}

static miopenStatus_t create(aw_device *device, const mi_menu_key *key, entry **fresh) {
    MI_NEW(fresh);
    memcpy(&(*fresh)->key, key, sizeof *key);
    (*fresh)->menu.device = device;
    const aw_tensor_desc *tensors[] = {&key->tensors[0], &key->tensors[1], &key->tensors[2]};
    miopenStatus_t status =
        mi_translate(aw_conv_problem(key->pass, &key->conv, tensors, 3, &(*fresh)->menu.problem));
    if (status != miopenStatusSuccess)
        free(*fresh);
    return status;
}

miopenStatus_t mi_menu_cache_find(mi_menu_cache *cache, aw_device *device, const mi_menu_key *key,
                                  mi_menu **menu) {
    uint64_t hash = hash_key(key);
    entry *found = NULL;
    for (int i = 0; i < cache->count && !found; i++)
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a key's gaps are zero */
        if (cache->hashes[i] == hash && !memcmp(&cache->entries[i]->key, key, sizeof *key))
            found = cache->entries[i];
    if (!found) {
        MI_TRY(create(device, key, &found));
        int place = make_room(cache);
        cache->hashes[place] = hash;
        cache->entries[place] = found;
    }
    found->used = ++cache->clock;
    *menu = &found->menu;
    return miopenStatusSuccess;
}

void mi_menu_cache_clear(mi_menu_cache *cache) {
    while (cache->count)
        destroy(cache->entries[--cache->count]);
}
