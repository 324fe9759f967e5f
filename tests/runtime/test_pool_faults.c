/* The pool on drivers that refuse, fail or misbehave. The stand-ins refuse to unmap two mappings at
 * once, to release mapped pages, and to free addresses that are mapped. */
#include "rig.h"
#include "runtime/device.h"
#include "standin/runtime.h"
#include "traces.h"

#define NAMED(name) (backend == AW_CUDA ? "cu" name : "hip" name)

static void assert_usable(size_t bytes) {
    char *memory = allocate(bytes);
    assert_ok(aw_fill(stream, memory + bytes - BYTES, 0x5a, BYTES));
    assert_words(memory + bytes - BYTES, 0x5a5a5a5a);
    release(memory);
}

static int tear_down(void **state) {
    sim_fail(NULL, 0, 0);
    sim_set_quirks((sim_quirks){0});
    rig_tear_down(state);
    assert_int_equal(sim_live("reservation") + sim_live("pages") + sim_live("mapping"), 0);
    assert_int_equal(sim_live("memory") + sim_live("event"), 0);
    return 0;
}

/* vmm/reserve */
TEST(a_refused_reservation_is_retried_smaller) {
    sim_set_quirks((sim_quirks){.largest_reservation = 4096 * MIB});
    assert_usable(MIB);
    assert_true(pool_info().virtual_memory);
    assert_int_equal(pool_info().reserved_bytes, 4096 * MIB);
}

/* vmm/reserve */
TEST(with_every_reservation_refused_it_makes_plain_allocations) {
    sim_set_quirks((sim_quirks){.largest_reservation = 1});
    assert_usable(MIB);
    assert_false(pool_info().virtual_memory);
    assert_int_equal(sim_live("memory"), 1);
}

/* vmm/address-space */
TEST(running_out_of_addresses_is_survived) {
    void *memory = NULL;
    sim_set_quirks((sim_quirks){.address_space = 8 * MIB});
    uint32_t *early = array_of(1);
    assert_fails(aw_pool_alloc_growable(pool, stream, MIB, (size_t)1 << 45, &memory),
                 AW_OUT_OF_MEMORY, "cannot give");
    assert_true(pool_info().virtual_memory);
    assert_usable(16 * MIB);
    assert_words(early, 1);
}

/* vmm/unmap, vmm/handle: the tear-down finds nothing left. */
TEST(destruction_returns_everything) {
    trace_vae_decode(&(allocator){allocate, release}, 512, false);
    allocate(7 * MIB);
    assert_true(sim_live("mapping") > sim_live("pages")); /* so there are views too */
    replace_pool(0, 0);
    assert_int_equal(sim_bytes_in_use(), 0);
}

/* vmm/leak, both with the addresses kept and with them freed */
TEST(trimmed_memory_goes_back_to_the_device) {
    void *anchor = allocate(BYTES);
    release(allocate(1024 * MIB));
    assert_true(sim_bytes_in_use() > 1024 * MIB);
    assert_ok(aw_pool_trim(pool, 0));
    assert_int_equal(sim_bytes_in_use(), 2 * MIB);
    assert_int_equal(sim_live("reservation"), 1);
    release(anchor);
    assert_ok(aw_pool_trim(pool, 0));
    assert_int_equal(sim_bytes_in_use(), 0);
}

/* vmm/access */
TEST(a_failure_part_way_is_rolled_back) {
    const char *calls[] = {NAMED("MemCreate"), NAMED("MemMap"), NAMED("MemSetAccess")};
    for (int i = 0; i < 3; i++) {
        replace_pool(0, 0);
        uint32_t *early = array_of(4);
        sim_fail(calls[i], 2, i == 1 ? SIM_OUT_OF_MEMORY : SIM_INVALID_VALUE);
        assert_usable(12 * MIB);
        assert_non_null(sim_failed());
        assert_false(pool_info().virtual_memory);
        assert_int_equal(sim_live("pages"), 1);
        assert_int_equal(pool_info().mapped_bytes, sim_bytes_in_use());
        assert_words(early, 4);
    }
}

TEST(a_failed_growth_leaves_the_buffer) {
    uint32_t *buffer = array_of(4);
    sim_fail(NAMED("MemSetAccess"), 1, SIM_INVALID_VALUE);
    assert_fails(aw_pool_grow(pool, stream, buffer, 8 * MIB), AW_DRIVER_ERROR, "SetAccess");
    assert_int_equal(pool_info().mapped_bytes, 2 * MIB);
    assert_ok(aw_pool_grow(pool, stream, buffer, 8 * MIB));
    assert_words(buffer, 4);
}

TEST(a_full_device_is_survived) {
    void *memory = NULL;
    aw_pool *rival = NULL;
    assert_ok(aw_pool_create(device, NULL, &rival));
    assert_ok(aw_pool_alloc(rival, stream, device->info.memory_bytes - 64 * MIB, &memory));
    assert_fails(aw_pool_alloc(pool, stream, 128 * MIB, &memory), AW_OUT_OF_MEMORY, "cannot give");
    assert_int_equal(pool_info().mapped_bytes, 0);
    assert_true(pool_info().virtual_memory);
    assert_usable(64 * MIB);
    assert_ok(aw_pool_destroy(rival));
}

static void fail_each_call_of(const char *function) {
    for (int skip = 0, failed = 1; failed; skip++) {
        char *parts[4], *large = NULL;
        replace_pool(0, 0);
        for (int i = 0; i < 4; i++)
            parts[i] = allocate(2 * MIB);
        release(parts[0]);
        release(parts[2]);
        assert_ok(aw_fill(stream, parts[1], 1, BYTES));
        sim_fail(function, skip, SIM_UNKNOWN_ERROR);
        aw_status status = aw_pool_alloc(pool, other, 6 * MIB, (void **)&large);
        failed = sim_failed() != NULL;
        assert_true(failed || skip);
        sim_fail(NULL, 0, 0);
        assert_int_equal(pool_info().live_bytes, (status == AW_OK ? 10 : 4) * MIB);
        if (status == AW_OK) {
            assert_ok(aw_fill(stream, large, 2, 6 * MIB));
            assert_words(large + 6 * MIB - BYTES, 0x02020202);
        }
        assert_words(parts[1], 0x01010101);
    }
}

/* The request takes another stream's holes, new memory and a view. */
TEST(any_call_may_fail) {
    const char *calls[] = {
        NAMED("MemAddressReserve"), NAMED("MemCreate"),   NAMED("MemMap"),
        NAMED("MemSetAccess"),      NAMED("EventRecord"), NAMED("StreamWaitEvent")};
    for (int i = 0; i < AW_COUNT(calls); i++)
        fail_each_call_of(calls[i]);
}

TEST(a_warm_pool_calls_no_driver) {
    const allocator from_pool = {allocate, release};
    for (int pass = 0; pass < 3; pass++)
        trace_vae_decode(&from_pool, 1024, false);
    long calls = sim_calls(NULL);
    trace_vae_decode(&from_pool, 1024, false);
    assert_int_equal(sim_calls(NULL), calls);
}

/* On ROCm that call breaks captures, and reads the event's stream even if it is destroyed. */
TEST(hip_events_are_never_synchronized) {
    void *memory = NULL;
    assert_ok(aw_pool_alloc(pool, other, MIB, &memory));
    assert_ok(aw_fill(other, memory, 1, BYTES));
    assert_ok(aw_pool_free(pool, other, memory));
    assert_ok(aw_stream_destroy(other));
    other = NULL;
    assert_ok(aw_pool_trim(pool, 0));
    assert_int_equal(pool_info().mapped_bytes, 0);
    assert_int_equal(sim_calls("hipEventSynchronize"), 0);
}

static bool trusted_with(sim_quirks quirks, const char *setting) {
    device->virtual_memory_checked = false;
    sim_set_quirks(quirks);
    assert_ok(aw_setting_set("virtual_memory", setting));
    replace_pool(0, 0);
    assert_ok(aw_setting_set("virtual_memory", NULL));
    device->virtual_memory_checked = false;
    assert_usable(2 * MIB);
    return pool_info().virtual_memory;
}

/* vmm/leak, vmm/access, vmm/visibility */
TEST(amd_must_pass_the_self_check) {
    const sim_quirks faults[] = {
        {.keeps_memory = true}, {.refuses_odd_access = true}, {.loses_writes = true}};
    assert_true(trusted_with((sim_quirks){0}, "auto"));
    assert_false(trusted_with((sim_quirks){0}, "off"));
    for (int i = 0; i < 3; i++) {
        assert_int_equal(trusted_with(faults[i], "auto"), backend == AW_CUDA);
        assert_true(trusted_with(faults[i], "on"));
    }
}

#define FAULT(name) cmocka_unit_test_setup_teardown(name, rig_set_up, tear_down)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FAULT(a_refused_reservation_is_retried_smaller),
        FAULT(with_every_reservation_refused_it_makes_plain_allocations),
        FAULT(running_out_of_addresses_is_survived),
        FAULT(destruction_returns_everything),
        FAULT(trimmed_memory_goes_back_to_the_device),
        FAULT(a_failure_part_way_is_rolled_back),
        FAULT(a_failed_growth_leaves_the_buffer),
        FAULT(a_full_device_is_survived),
        FAULT(a_warm_pool_calls_no_driver),
        FAULT(hip_events_are_never_synchronized),
        FAULT(amd_must_pass_the_self_check),
        FAULT(any_call_may_fail),
    };
    return RIG_RUN(tests, NULL);
}
