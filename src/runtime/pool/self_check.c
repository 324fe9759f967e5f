/* Whether a device's virtual memory is to be used. Where a driver is not trusted, each fault that
 * has been reported of it is looked for once. */
#include "base/arithmetic.h"
#include "base/log.h"
#include "base/settings.h"
#include "driver/memory.h"
#include "runtime/pool/view.h"

#include <string.h>

/* Setting access has failed for a mapping that follows another of a different size. */
static const int CHUNK_GRANULES[] = {1, 3, 7, 21};

enum { CHUNKS = AW_COUNT(CHUNK_GRANULES), GRANULES = 32, PROBE_BYTES = 256 };

typedef struct check {
    aw_backing backing;
    aw_segment *segment;
    aw_view *views;
    void *stream;
} check;

static aw_status expect(const check *run, const char *address, uint8_t byte, const char *fault) {
    uint8_t read[PROBE_BYTES], wanted[PROBE_BYTES];
    memset(wanted, byte, sizeof wanted);
    AW_TRY(AW_DRIVER(run->backing.device, copy, run->stream, read, address, sizeof read));
    AW_TRY(AW_DRIVER(run->backing.device, stream_synchronize, run->stream));
    return memcmp(read, wanted, sizeof read) ? AW_FAIL(AW_DRIVER_ERROR, "%s", fault) : AW_OK;
}

/* Each write follows its mapping at once, which is when writes have been lost. */
static aw_status grow_and_write(check *run) {
    aw_range range = {run->segment, run->segment->address};
    for (int i = 0; i < CHUNKS; i++) {
        range.address += range.bytes;
        range.bytes = CHUNK_GRANULES[i] * run->backing.granule;
        AW_TRY(aw_backing_map(&run->backing, range, range.bytes));
        AW_TRY(AW_DRIVER(run->backing.device, fill, run->stream, range.address, (uint8_t)(i + 1),
                         range.bytes));
        AW_TRY(expect(run, range.address + range.bytes - PROBE_BYTES, (uint8_t)(i + 1),
                      "a write to new memory was lost"));
    }
    return AW_OK;
}

static aw_status read_through_a_view(check *run) {
    aw_chunk *swapped[] = {run->segment->chunks->next, run->segment->chunks};
    aw_view *view = NULL;
    AW_TRY(aw_view_open(&run->views, &run->backing, swapped, AW_COUNT(swapped), &view));
    aw_status status = expect(run, view->address, 2, "a second mapping showed other contents");
    aw_view_close(view, NULL);
    aw_views_drop(&run->views, &run->backing, NULL);
    return status;
}

static aw_status give_back(check *run) {
    size_t before = 0, after = 0, mapped = run->backing.mapped;
    AW_TRY(AW_DRIVER(run->backing.device, memory->free_bytes, &before));
    while (run->segment->chunks)
        aw_backing_drop_chunk(&run->backing, run->segment->chunks);
    AW_TRY(AW_DRIVER(run->backing.device, memory->free_bytes, &after));
    if (after < before + mapped / 2)
        return AW_FAIL(AW_DRIVER_ERROR, "memory that was released stayed in use");
    return AW_OK;
}

static aw_status look_for_faults(check *run) {
    size_t bytes = GRANULES * run->backing.granule;
    AW_TRY(aw_backing_reserve(&run->backing, bytes, bytes, &run->segment));
    aw_status status = grow_and_write(run);
    if (status == AW_OK)
        status = read_through_a_view(run);
    if (status == AW_OK)
        status = give_back(run);
    AW_DRIVER(run->backing.device, stream_synchronize, run->stream);
    aw_backing_drop_segment(&run->backing, run->segment);
    return status;
}

/* A device that was merely full is asked again. */
static bool is_sound(aw_device *device, size_t granule) {
    if (device->virtual_memory_checked)
        return device->virtual_memory_sound;
    check run = {{device, granule}};
    aw_status status = AW_DRIVER(device, stream_create, &run.stream);
    if (status == AW_OK) {
        status = look_for_faults(&run);
        AW_DRIVER(device, stream_destroy, run.stream);
    }
    if (status != AW_OK)
        aw_warn_once("virtual memory",
                     "virtual memory on %s failed its self-check (%s), so pools make plain "
                     "allocations; virtual_memory = on overrides this",
                     device->info.id, aw_last_error());
    device->virtual_memory_sound = status == AW_OK;
    device->virtual_memory_checked = status != AW_OUT_OF_MEMORY;
    return status == AW_OK;
}

aw_status aw_backing_granule(aw_device *device, size_t *granule) {
    aw_settings settings;
    size_t bytes = 0;
    *granule = 0;
    AW_TRY(aw_settings_read(&settings));
    if (settings.virtual_memory == AW_SWITCH_OFF)
        return AW_OK;
    if (AW_DRIVER(device, memory->granularity, &bytes) != AW_OK || !bytes) {
        aw_log(AW_LOG_INFO, "no virtual memory on %s: %s", device->info.id, aw_last_error());
        return AW_OK;
    }
    bytes = aw_round_up(AW_SMALLEST_GRANULE, bytes);
    bool trusted = !device->driver->memory->free_bytes || settings.virtual_memory == AW_SWITCH_ON;
    if (trusted || is_sound(device, bytes))
        *granule = bytes;
    return AW_OK;
}
