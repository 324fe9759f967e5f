/* The menus that a handle has used last, so that a repeated call plans nothing. */
#ifndef MI_CONV_MENU_CACHE_H
#define MI_CONV_MENU_CACHE_H

#include "conv/menu.h"

#include <anywave/conv.h>

/* Compared as bytes, so it starts zeroed. */
typedef struct mi_menu_key {
    aw_conv_pass pass;
    aw_conv_desc conv;
    aw_tensor_desc tensors[3]; /* x, w and y */
} mi_menu_key;

enum { MI_CACHED_MENUS = 1024 };

/* Zeroed, it is empty. */
typedef struct mi_menu_cache {
    int count;
    uint64_t clock;
    uint64_t hashes[MI_CACHED_MENUS];
    struct mi_cached_menu *entries[MI_CACHED_MENUS];
} mi_menu_cache;

/* The problem's menu, which lasts until the next call. A new one is not yet filled. */
miopenStatus_t mi_menu_cache_find(mi_menu_cache *cache, aw_device *device, const mi_menu_key *key,
                                  mi_menu **menu);

void mi_menu_cache_clear(mi_menu_cache *cache);

#endif
