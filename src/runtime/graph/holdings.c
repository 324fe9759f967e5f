#include "runtime/graph/holdings.h"

#include "base/memory.h"

typedef struct holding {
    void *object;
    aw_reference_fn release;
    struct holding *next;
} holding;

struct aw_holdings {
    _Atomic int references;
    holding *latest;
    /* Modules and plain memory wait for the device when they go. A pool's memory does not. */
    bool has_pool_memory;
};

aw_holdings *aw_holdings_create(void) {
    return aw_host_copy(&(aw_holdings){.references = 1}, sizeof(aw_holdings));
}

aw_status aw_holdings_add(aw_holdings *holdings, void *object, aw_reference_fn release,
                          bool *taken) {
    *taken = false;
    for (const holding *held = holdings->latest; held; held = held->next)
        if (held->object == object)
            return AW_OK;
    holding *fresh = aw_host_copy(&(holding){object, release, holdings->latest}, sizeof *fresh);
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    holdings->latest = fresh;
    holdings->has_pool_memory |= release == aw_timeline_let_go;
    *taken = true;
    return AW_OK;
}

static void release_inner(void *holdings) {
    aw_holdings_release(holdings, NULL);
}

aw_status aw_holdings_include(aw_holdings *holdings, aw_holdings *inner) {
    bool taken = false;
    AW_TRY(aw_holdings_add(holdings, inner, release_inner, &taken));
    if (taken)
        aw_holdings_retain(inner);
    holdings->has_pool_memory |= inner->has_pool_memory;
    return AW_OK;
}

aw_holdings *aw_holdings_retain(aw_holdings *holdings) {
    holdings->references++;
    return holdings;
}

void aw_holdings_release(aw_holdings *holdings, aw_timeline *user) {
    if (!holdings)
        return;
    if (holdings->has_pool_memory)
        aw_timeline_order(user, NULL);
    if (--holdings->references)
        return;
    for (holding *held = holdings->latest, *next; held; held = next) {
        next = held->next;
        held->release(held->object);
        aw_host_free(held);
    }
    aw_host_free(holdings);
}
