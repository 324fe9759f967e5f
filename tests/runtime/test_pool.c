/* The pool, with virtual memory and without. A comment that begins with a kind, such as vmm/leak,
 * marks a fault that has been reported of another runtime. */
#include "rig.h"
#include "traces.h"

static const allocator from_pool = {allocate, release};

static bool is_virtual(void) {
    return !setting_is_off("virtual_memory");
}

static void assert_tight(void) {
    aw_pool_info info = pool_info();
    assert_in_range(info.peak_mapped_bytes, info.peak_live_bytes, info.peak_live_bytes * 11 / 10);
}

TEST(counts_bytes_and_refuses_misuse) {
    assert_int_equal(pool_info().reserved_bytes, 0);
    assert_null(allocate(0));
    release(NULL);
    char *small = allocate(1), *large = allocate(3 * MIB);
    assert_int_equal((uintptr_t)small % 256 + (uintptr_t)large % 256, 0);
    assert_fails(aw_pool_free(pool, stream, large + 256), AW_INVALID, "not a live buffer");
    release(large);
    assert_fails(aw_pool_free(pool, stream, large), AW_INVALID, "not a live buffer");
    aw_pool_info info = pool_info();
    assert_int_equal(info.live_bytes, 256);
    assert_int_equal(info.peak_live_bytes, 3 * MIB + 256);
    assert_in_range(info.mapped_bytes, 4 * MIB, 6 * MIB);
    assert_int_equal(info.virtual_memory, is_virtual());
    assert_ptr_equal(allocate(3 * MIB), large);

    aw_pool *own = NULL;
    assert_ok(aw_device_pool(device, &own));
    assert_fails(aw_pool_destroy(own), AW_INVALID, "trim it");
}

static void reuse_after(aw_stream *first, bool destroy) {
    uint32_t *result = array_of(0), *shared = array_of(5);
    allocate(2 * MIB - 2 * BYTES); /* leaves nothing else to take */
    add_slowly(first, result, shared, 1);
    assert_ok(aw_pool_free(pool, first, shared));
    if (destroy)
        assert_ok(aw_stream_destroy(first));
    assert_ptr_equal(allocate(BYTES), shared);
    assert_ok(aw_fill(stream, shared, 0, BYTES));
    assert_words(result, 6);
}

TEST(reuse_on_another_stream_waits) {
    reuse_after(other, false);
}

TEST(reuse_waits_for_a_stream_that_is_gone) {
    reuse_after(other, true);
    other = NULL;
}

TEST(reuse_waits_for_a_borrowed_stream) {
    void *native = NULL;
    aw_stream *borrowed = NULL;
    assert_ok(aw_stream_native(other, &native));
    assert_ok(aw_stream_wrap(device, native, &borrowed));
    reuse_after(borrowed, true);
}

/* pool/lifetime */
TEST(trim_waits_for_queued_work) {
    uint32_t *result = NULL, *doomed = array_of(5);
    assert_ok(aw_malloc(device, BYTES, (void **)&result));
    add_slowly(other, doomed, doomed, 1);
    add(other, result, doomed, 1);
    assert_ok(aw_pool_free(pool, other, doomed));
    assert_ok(aw_pool_trim(pool, 0));
    assert_int_equal(pool_info().mapped_bytes, 0);
    assert_words(result, 7);
    assert_ok(aw_free(device, result));
}

TEST(trim_keeps_what_is_asked_and_what_is_live) {
    uint32_t *kept = array_of(9);
    release(allocate(32 * MIB));
    assert_ok(aw_pool_trim(pool, 16 * MIB));
    assert_int_equal(pool_info().mapped_bytes, is_virtual() ? 16 * MIB : 2 * MIB);
    assert_ok(aw_pool_trim(pool, 0));
    assert_int_equal(pool_info().mapped_bytes, 2 * MIB);
    assert_words(kept, 9);
    release(kept);
    assert_ok(aw_pool_trim(pool, 0));
    assert_int_equal(pool_info().mapped_bytes + pool_info().reserved_bytes, 0);
}

TEST(obeys_its_limit_and_goes_on) {
    void *memory = &memory;
    replace_pool(17 * MIB, 0);
    void *first = allocate(8 * MIB), *second = allocate(8 * MIB);
    assert_fails(aw_pool_alloc(pool, stream, 2 * MIB, &memory), AW_OUT_OF_MEMORY, "limit");
    assert_null(memory);
    assert_fails(aw_pool_alloc(pool, stream, SIZE_MAX, &memory), AW_OUT_OF_MEMORY, "bytes");
    allocate(MIB);
    release(first);
    release(second);
    allocate(16 * MIB);
    assert_int_equal(pool_info().peak_mapped_bytes, 17 * MIB);
    assert_int_equal(pool_info().virtual_memory, is_virtual());
}

TEST(the_devices_pool_follows_the_setting) {
    aw_pool *own = NULL;
    void *memory = NULL;
    assert_ok(aw_device_pool(device, &own));
    assert_ok(aw_pool_trim(own, 0));
    assert_ok(aw_setting_set("pool_limit", "4194304"));
    assert_fails(aw_pool_alloc(own, stream, 6 * MIB, &memory), AW_OUT_OF_MEMORY, "limit");
    assert_ok(aw_setting_set("pool_limit", NULL));
    assert_ok(aw_pool_alloc(own, stream, 6 * MIB, &memory));
    assert_ok(aw_pool_free(own, stream, memory));
}

TEST(grows_in_place_where_there_is_room) {
    char *buffer = (char *)array_of(3);
    assert_ok(aw_pool_grow(pool, stream, buffer, MIB));
    assert_ptr_equal(allocate(BYTES), buffer + MIB);
    assert_fails(aw_pool_grow(pool, stream, buffer, 2 * MIB), AW_UNSUPPORTED, "growable");
    assert_int_equal(pool_info().live_bytes, MIB + BYTES);
    assert_words(buffer, 3);
}

/* vmm/access: by 1, 3, 7 and 513 granules */
TEST(a_growable_buffer_reaches_its_capacity) {
    const size_t granules[] = {1, 3, 7, is_virtual() ? 513 : 5}, capacity = 22 + 2 * granules[3];
    char *buffer = NULL;
    size_t bytes = BYTES;
    assert_ok(aw_pool_alloc_growable(pool, stream, bytes, (capacity + 2) * MIB, (void **)&buffer));
    assert_ok(aw_fill(stream, buffer, 0x11, BYTES));
    for (int i = 0; i < 4; i++) {
        allocate(BYTES);
        assert_ok(aw_pool_grow(pool, stream, buffer, bytes += granules[i] * 2 * MIB));
        assert_ok(aw_fill(stream, buffer + bytes - BYTES, 0x22, BYTES));
        assert_words(buffer + bytes - BYTES, 0x22222222);
        if (is_virtual())
            assert_in_range(pool_info().mapped_bytes, bytes, bytes + 4 * MIB);
    }
    assert_words(buffer, 0x11111111);
    assert_fails(aw_pool_grow(pool, stream, buffer, bytes + 8 * MIB), AW_UNSUPPORTED, "not free");
}

/* vmm/visibility */
TEST(writes_to_new_memory_are_never_lost) {
    if (!is_virtual())
        skip();
    uint32_t *zeros = NULL;
    assert_ok(aw_malloc(device, BYTES, (void **)&zeros));
    assert_ok(aw_fill(stream, zeros, 0, BYTES));
    for (uint32_t round = 1; round <= 200; round++) {
        char *fresh = allocate(64 * MIB), *last = fresh + 64 * MIB - BYTES;
        add(stream, last, zeros, round);
        assert_words(last, round);
        release(fresh);
        assert_ok(aw_pool_trim(pool, 0));
        assert_int_equal(pool_info().mapped_bytes, 0);
    }
    assert_ok(aw_free(device, zeros));
}

/* vmm/address-space */
TEST(two_thousand_pools_fit) {
    enum { POOLS = 2000 };
    static aw_pool *pools[POOLS];
    const aw_pool_options options = {sizeof options, .reserve = MIB};
    aw_pool_info info = {.size = sizeof info};
    void *memory = NULL;
    if (!is_virtual())
        skip();
    for (int i = 0; i < POOLS; i++) {
        assert_ok(aw_pool_create(device, &options, &pools[i]));
        assert_ok(aw_pool_alloc(pools[i], stream, MIB, &memory));
        assert_ok(aw_pool_describe(pools[i], &info));
        assert_int_equal(info.reserved_bytes, 2 * MIB);
    }
    for (int i = POOLS; i--;)
        assert_ok(aw_pool_destroy(pools[i]));
}

/* pool/growth. The simulator fills plain memory, which would take it minutes at full size. */
TEST(slowly_growing_requests_leave_nothing_behind) {
    trace_growth(&from_pool, simulated && !is_virtual() ? 30 : 300, false);
    assert_tight();
}

TEST(growing_requests_that_overlap_stay_tight) {
    if (simulated && !is_virtual())
        skip();
    trace_growth(&from_pool, 100, true);
    assert_tight();
}

TEST(a_vae_decode_stays_tight) {
    if (simulated && !is_virtual())
        skip();
    for (size_t side = 512; side <= 1024; side += 256)
        for (int fused = 0; fused < 2; fused++) {
            replace_pool(0, 0);
            for (int pass = 0; pass < 3; pass++)
                trace_vae_decode(&from_pool, side, fused);
            assert_tight();
        }
}

/* On the CPU a graph's holes stay mapped, as its pages cannot be mapped a second time. */
TEST(a_captured_vae_decode_stays_tight) {
    if (!is_virtual())
        skip();
    for (int fused = backend == AW_CPU; fused < 2; fused++) {
        replace_pool(0, 0);
        assert_ok(aw_capture_begin(stream));
        trace_vae_decode(&from_pool, 1024, fused);
        assert_ok(aw_capture_end(stream, NULL));
        assert_tight();
    }
}

TEST(holes_serve_a_buffer_that_fits_none_of_them) {
    enum { PARTS = 8 };
    char *parts[PARTS];
    if (!is_virtual())
        skip();
    for (int i = 0; i < PARTS; i++) {
        parts[i] = allocate(4 * MIB);
        assert_ok(aw_fill(stream, parts[i], i, 4 * MIB));
    }
    for (int i = 0; i < PARTS; i += 2)
        release(parts[i]);
    char *large = allocate(16 * MIB);
    assert_ok(aw_fill(stream, large, 0x77, 16 * MIB));
    assert_ok(aw_pool_trim(pool, 0));
    assert_tight();
    for (size_t at = 0; at < 16 * MIB; at += MIB)
        assert_words(large + at, 0x77777777);
    for (int i = 1; i < PARTS; i += 2) {
        assert_words(parts[i], 0x01010101U * i);
        assert_words(parts[i] + 4 * MIB - BYTES, 0x01010101U * i);
    }
}

/* On a GPU each large buffer is another view, and the oldest are unmapped with work still queued.
 */
TEST(many_different_holes_serve_in_turn) {
    enum { PARTS = 16 };
    char *parts[PARTS];
    if (!is_virtual())
        skip();
    uint32_t *sum = NULL, pairs = 0;
    assert_ok(aw_malloc(device, BYTES, (void **)&sum));
    assert_ok(aw_fill(stream, sum, 0, BYTES));
    replace_pool(2 * MIB * PARTS, 0);
    for (int i = 0; i < PARTS; i++)
        parts[i] = allocate(2 * MIB);
    for (int i = 0; i < PARTS; i++)
        for (int j = i + 2; j < PARTS; j++, pairs++) {
            release(parts[i]);
            release(parts[j]);
            char *large = allocate(4 * MIB);
            add(stream, large + 3 * MIB, sum, 1);
            add(stream, sum, large + 3 * MIB, 0);
            release(large);
            parts[i] = allocate(2 * MIB);
            parts[j] = allocate(2 * MIB);
        }
    assert_words(sum, pairs);
    assert_in_range(pool_info().reserved_bytes, 0, (4 * PARTS + 4 * pairs) * MIB - 1);
    assert_ok(aw_free(device, sum));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CASE(counts_bytes_and_refuses_misuse),
        CASE(reuse_on_another_stream_waits),
        CASE(reuse_waits_for_a_stream_that_is_gone),
        CASE(reuse_waits_for_a_borrowed_stream),
        CASE(trim_waits_for_queued_work),
        CASE(trim_keeps_what_is_asked_and_what_is_live),
        CASE(obeys_its_limit_and_goes_on),
        CASE(the_devices_pool_follows_the_setting),
        CASE(grows_in_place_where_there_is_room),
        CASE(a_growable_buffer_reaches_its_capacity),
        CASE(writes_to_new_memory_are_never_lost),
        CASE(two_thousand_pools_fit),
        CASE(slowly_growing_requests_leave_nothing_behind),
        CASE(growing_requests_that_overlap_stay_tight),
        CASE(a_vae_decode_stays_tight),
        CASE(a_captured_vae_decode_stays_tight),
        CASE(holes_serve_a_buffer_that_fits_none_of_them),
        CASE(many_different_holes_serve_in_turn),
    };
    return RIG_RUN(tests, "virtual_memory");
}
