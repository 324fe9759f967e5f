/* Every live handle, so that a stale or foreign one is refused and a leak can be counted. */
#include "standin/core.h"

#include <stdlib.h>
#include <string.h>

static sim_object *objects;

void *sim_zeroed(size_t bytes) {
    void *memory = NULL;
    if (posix_memalign(&memory, 64, bytes) != 0)
        exit(sim_refuse(EXIT_FAILURE, "the host is out of memory"));
    return memset(memory, 0, bytes);
}

void *sim_object_new(const char *kind, sim_device *device, size_t bytes) {
    sim_object *object = sim_zeroed(bytes);
    *object = (sim_object){kind, device, objects};
    objects = object;
    return object;
}

void sim_object_delete(void *object) {
    sim_object **link = &objects;
    while (*link != object)
        link = &(*link)->next;
    *link = (*link)->next;
    free(object);
}

void *sim_object_next(const char *kind, const void *previous) {
    sim_object *object = previous ? ((const sim_object *)previous)->next : objects;
    while (object && strcmp(object->kind, kind) != 0)
        object = object->next;
    return object;
}

int sim_object_check(const void *handle, const char *kind, const sim_device *device) {
    const sim_object *object = objects;
    while (object && object != handle)
        object = object->next;
    if (!object || strcmp(object->kind, kind) != 0)
        return sim_refuse(SIM_INVALID_HANDLE, "%p is not a live %s", handle, kind);
    if (device && object->device != device)
        return sim_refuse(SIM_INVALID_HANDLE, "a %s of %s was used while %s was current", kind,
                          object->device->target, device->target);
    return 0;
}

int sim_live(const char *kind) {
    SIM_LOCKED();
    int count = 0;
    for (const sim_object *object = objects; object; object = object->next)
        count += !kind || !strcmp(object->kind, kind);
    return count;
}
