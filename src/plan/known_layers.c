#include "plan/known_layers.h"

#include "base/arithmetic.h"
#include "base/seen.h"
#include "runtime/compile.h"
#include "runtime/store.h"

#include <string.h>

static aw_seen layers = AW_SEEN_INIT;

typedef struct layer_row {
    aw_value key[2];
    int64_t found;
} layer_row;

static layer_row row_of(const aw_plan_request *request) {
    return (layer_row){{aw_string(request->info.target), aw_string(request->key.layer)}};
}

/* `place` is a target or a device. */
static uint64_t layer_hash(const aw_plan_request *request, const char *place) {
    uint64_t hash = aw_hash(AW_HASH_START, request->key.layer, strlen(request->key.layer));
    return aw_hash(hash, place, strlen(place));
}

static aw_status select_layer(aw_database *database, void *context) {
    layer_row *row = context;
    return aw_query(database, "SELECT 1 FROM layers WHERE target = ? AND layer = ?", row->key,
                    aw_row_integer, &row->found);
}

static aw_status insert_layer(aw_database *database, void *context) {
    const layer_row *row = context;
    return aw_query(database, "INSERT OR IGNORE INTO layers VALUES(?, ?)", row->key, NULL, NULL);
}

static bool layer_is_stored(const aw_plan_request *request) {
    layer_row row = row_of(request);
    return aw_store_try_read(AW_USER_STORE, select_layer, &row) && row.found;
}

void aw_layer_remember(const aw_plan_request *request) {
    layer_row row = row_of(request);
    if (request->info.backend != AW_CPU &&
        aw_seen_add(&layers, layer_hash(request, request->info.id)) &&
        aw_seen_add(&layers, layer_hash(request, request->info.target)) &&
        !aw_kernels_prebuilt(&request->info) && !layer_is_stored(request))
        aw_store_try_write(AW_USER_STORE, insert_layer, &row);
}

bool aw_layer_has_run_here(const aw_plan_request *request) {
    return aw_seen_has(&layers, layer_hash(request, request->info.id));
}

bool aw_layer_is_known(const aw_plan_request *request) {
    return aw_seen_has(&layers, layer_hash(request, request->info.target)) ||
           layer_is_stored(request);
}
