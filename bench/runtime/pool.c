/* The pool beside cuMemAllocAsync, which is told to keep its memory between synchronizations. */
#include "bench.h"
#include "raw.h"
#include "traces.h"

#include <math.h>
#include <stdio.h>

enum {
    CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
    CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH = 6,
    CU_MEMPOOL_ATTR_USED_MEM_HIGH = 8,
};

enum { PAIRS = 20000, PASSES = 4 };

static aw_pool *pool;
static void *raw_pool;

static void *our_allocate(size_t bytes) {
    void *memory = NULL;
    CHECK(aw_pool_alloc(pool, stream, bytes, &memory));
    return memory;
}

static void our_free(void *memory) {
    CHECK(aw_pool_free(pool, stream, memory));
}

static void *raw_allocate(size_t bytes) {
    void *memory = NULL;
    RAW(cuMemAllocAsync, &memory, bytes, raw_stream);
    return memory;
}

static void raw_free(void *memory) {
    RAW(cuMemFreeAsync, memory, raw_stream);
}

static const allocator ours = {our_allocate, our_free}, raw = {raw_allocate, raw_free};

static void our_pairs(int count) {
    for (int i = 0; i < count; i++)
        our_free(our_allocate(MIB));
    CHECK(aw_stream_synchronize(stream));
}

static void raw_pairs(int count) {
    for (int i = 0; i < count; i++)
        raw_free(raw_allocate(MIB));
    RAW(cuStreamSynchronize, raw_stream);
}

static void time_pairs(void) {
    CHECK(aw_pool_create(device, NULL, &pool));
    bench_compare("allocate and free 1 MiB", our_pairs, raw_pairs, PAIRS);
    if (raw_stream) {
        aw_stream *own = stream;
        CHECK(aw_stream_wrap(device, raw_stream, &stream));
        bench_compare("  on a borrowed stream", our_pairs, raw_pairs, PAIRS);
        CHECK(aw_stream_destroy(stream));
        stream = own;
    }
    CHECK(aw_pool_destroy(pool));
}

typedef struct trace {
    const char *name;
    void (*run)(const allocator *from, size_t size, bool variant);
    size_t size;
    bool variant;
} trace;

typedef struct outcome {
    double ratio; /* of the peaks of mapped and live bytes */
    double first_ms, last_ms;
} outcome;

static outcome run_passes(const trace *t, const allocator *from) {
    outcome result = {0};
    for (int pass = 0; pass < PASSES; pass++) {
        double start = bench_seconds();
        t->run(from, t->size, t->variant);
        *(pass ? &result.last_ms : &result.first_ms) = 1e3 * (bench_seconds() - start);
    }
    return result;
}

static double finish_our_pool(void) {
    aw_pool_info info = {.size = sizeof info};
    CHECK(aw_pool_describe(pool, &info));
    CHECK(aw_pool_destroy(pool));
    return (double)info.peak_mapped_bytes / (double)info.peak_live_bytes;
}

static outcome run_ours(const trace *t) {
    CHECK(aw_pool_create(device, NULL, &pool));
    outcome result = run_passes(t, &ours);
    result.ratio = finish_our_pool();
    return result;
}

static double ratio_in_a_capture(const trace *t) {
    CHECK(aw_pool_create(device, NULL, &pool));
    CHECK(aw_capture_begin(stream));
    t->run(&ours, t->size, t->variant);
    CHECK(aw_capture_end(stream, NULL));
    return finish_our_pool();
}

static outcome run_raw(const trace *t) {
    if (!raw_stream)
        return (outcome){NAN, NAN, NAN};
    uint64_t mapped = 0, live = 0;
    RAW(cuStreamSynchronize, raw_stream);
    RAW(cuMemPoolTrimTo, raw_pool, 0);
    RAW(cuMemPoolSetAttribute, raw_pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &mapped);
    RAW(cuMemPoolSetAttribute, raw_pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &live);
    outcome result = run_passes(t, &raw);
    RAW(cuMemPoolGetAttribute, raw_pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &mapped);
    RAW(cuMemPoolGetAttribute, raw_pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &live);
    result.ratio = (double)mapped / (double)live;
    return result;
}

int main(int argc, char **argv) {
    static const trace traces[] = {
        {"VAE decode at 1024, fused", trace_vae_decode, 1024, true},
        {"VAE decode at 1024, an output a layer", trace_vae_decode, 1024, false},
        {"1 to 300 MiB", trace_growth, 300, false},
        {"1 to 100 MiB, overlapping", trace_growth, 100, true},
    };
    bench_start(argc, argv);
    if (raw_stream) {
        uint64_t all = UINT64_MAX;
        RAW(cuDeviceGetDefaultMemPool, &raw_pool, raw_device);
        RAW(cuMemPoolSetAttribute, raw_pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &all);
    }
    time_pairs();
    for (const trace *t = traces; t < traces + sizeof traces / sizeof *traces; t++) {
        outcome our = run_ours(t), their = run_raw(t);
        printf("%s\n", t->name);
        bench_row("  peak mapped / peak live", "", our.ratio, their.ratio);
        if (t->run == trace_vae_decode)
            bench_row("  the same, in a capture", "", ratio_in_a_capture(t), NAN);
        bench_row("  first pass", "ms", our.first_ms, their.first_ms);
        bench_row("  fourth pass", "ms", our.last_ms, their.last_ms);
    }
    return 0;
}
