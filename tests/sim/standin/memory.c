/* Device memory: host blocks of the exact size, so that AddressSanitizer guards their ends. */
#include "standin/core.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct range {
    sim_object object;
    char *start;
    size_t bytes;
} range;

typedef struct transfer {
    void *to;
    const void *from; /* NULL for a fill */
    size_t bytes;
    int byte;
} transfer;

static range *holder(const char *kind, const void *address) {
    range *r = NULL;
    while ((r = sim_object_next(kind, r)) && (uintptr_t)address - (uintptr_t)r->start >= r->bytes)
        continue;
    return r;
}

static void add_range(const char *kind, sim_device *device, void *start, size_t bytes) {
    range *r = sim_object_new(kind, device, sizeof *r);
    r->start = start;
    r->bytes = bytes;
}

void sim_memory_adopt(sim_device *device, void *start, size_t bytes) {
    add_range("adopted memory", device, start, bytes);
}

void sim_memory_forget(void *start) {
    sim_object_delete(holder("adopted memory", start));
}

bool sim_is_device_memory(const void *start, size_t bytes) {
    const char *at = start, *end = at + bytes;
    const range *r = holder("memory", start);
    if (r)
        return end <= r->start + r->bytes;
    while (at < end && (r = holder("adopted memory", at)))
        at = r->start + r->bytes;
    return at >= end;
}

int sim_allocate(sim_device *device, size_t bytes, void **memory) {
    SIM_TRY(sim_check_no_capture("allocating"));
    if (!bytes)
        return sim_refuse(SIM_INVALID_VALUE, "an allocation of no bytes");
    if (bytes > device->memory_bytes - device->allocated_bytes ||
        posix_memalign(memory, 256, bytes) != 0)
        return SIM_OUT_OF_MEMORY;
    device->allocated_bytes += bytes;
    add_range("memory", device, memset(*memory, SIM_POISON, bytes), bytes);
    return 0;
}

int sim_free(void *memory) {
    SIM_TRY(sim_check_no_capture("freeing"));
    range *r = holder("memory", memory);
    if (!r || r->start != memory)
        return sim_refuse(SIM_INVALID_VALUE, "%p is not an allocation", memory);
    sim_device_drain(r->object.device);
    r->object.device->allocated_bytes -= r->bytes;
    sim_object_delete(r);
    free(memory);
    return 0;
}

static int run_transfer(void *data) {
    const transfer *t = data;
    if (t->from)
        memcpy(t->to, t->from, t->bytes);
    else
        memset(t->to, t->byte, t->bytes);
    return 0;
}

static bool overruns(const void *start, size_t bytes) {
    return sim_is_device_memory(start, 1) && !sim_is_device_memory(start, bytes);
}

int sim_copy(sim_device *device, void *stream, void *to, const void *from, size_t bytes) {
    if (!to || !from || overruns(to, bytes) || overruns(from, bytes))
        return sim_refuse(SIM_INVALID_VALUE, "a copy of %zu bytes overruns an allocation", bytes);
    return sim_enqueue(device, stream, run_transfer, &(transfer){to, from, bytes},
                       sizeof(transfer));
}

int sim_fill(sim_device *device, void *stream, void *to, int byte, size_t bytes) {
    if (!sim_is_device_memory(to, bytes))
        return sim_refuse(SIM_INVALID_VALUE, "a fill of %zu bytes is not in device memory", bytes);
    return sim_enqueue(device, stream, run_transfer, &(transfer){to, NULL, bytes, byte},
                       sizeof(transfer));
}
