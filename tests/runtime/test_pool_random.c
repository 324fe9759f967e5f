/* Random work on one pool: buffers on two streams, growth, trims, and graphs with temporaries, all
 * under a limit. Each buffer is marked with a byte of its own in every MiB, and nothing may disturb
 * that, whether through the same addresses or through another mapping. */
#include "rig.h"

#include <stdlib.h>

enum { SLOTS = 16, GRAPHS = 3, STEPS = 1500, MOST_MARKS = 1 << 14, LIMIT_MIB = 96 };

typedef struct slot {
    char *memory;
    size_t bytes;
    aw_stream *on;
    uint8_t byte;
} slot;

static unsigned seed;
static uint8_t seen[MOST_MARKS], wanted[MOST_MARKS];
static int marks;

static int below(int bound) {
    return rand_r(&seed) % bound;
}

static size_t random_size(void) {
    return (size_t)(1 + below(64)) * 256 << below(11);
}

static aw_stream *random_stream(void) {
    return below(2) ? stream : other;
}

static void mark(const slot *s) {
    for (size_t at = 0; at < s->bytes; at += MIB)
        assert_ok(aw_fill(s->on, s->memory + at, s->byte, 1));
    assert_ok(aw_fill(s->on, s->memory + s->bytes - 1, s->byte, 1));
}

static void read_mark(const slot *s, size_t at) {
    assert_true(marks < MOST_MARKS);
    wanted[marks] = s->byte;
    assert_ok(aw_copy(s->on, &seen[marks++], s->memory + at, 1));
}

static void read_marks(const slot *s) {
    for (size_t at = 0; at < s->bytes; at += MIB)
        read_mark(s, at);
    read_mark(s, s->bytes - 1);
}

static bool fill_slot(slot *s, aw_stream *on, bool growable) {
    *s = (slot){.bytes = random_size(), .on = on, .byte = (uint8_t)(1 + below(255))};
    void **memory = (void **)&s->memory;
    aw_status status = growable ? aw_pool_alloc_growable(pool, on, s->bytes, 2 * s->bytes, memory)
                                : aw_pool_alloc(pool, on, s->bytes, memory);
    if (status == AW_OK)
        mark(s);
    else
        assert_int_equal(status, AW_OUT_OF_MEMORY);
    return status == AW_OK;
}

static void empty_slot(slot *s) {
    assert_ok(aw_pool_free(pool, s->on, s->memory));
    *s = (slot){0};
}

static void change_slot(slot *s) {
    if (!s->memory) {
        if (!fill_slot(s, random_stream(), !below(8)))
            *s = (slot){0};
        return;
    }
    read_marks(s);
    size_t larger = s->bytes + random_size();
    if (below(4)) {
        empty_slot(s);
    } else if (aw_pool_grow(pool, s->on, s->memory, larger) == AW_OK) {
        read_marks(s);
        s->bytes = larger;
        mark(s);
    }
}

/* A graph that scribbles over its temporaries. */
static void replace_graph(aw_graph **graph) {
    slot temporaries[2] = {0};
    assert_ok(aw_graph_destroy(*graph));
    assert_ok(aw_capture_begin(stream));
    for (int i = 0; i < 8; i++) {
        slot *s = &temporaries[i % 2];
        if (s->memory)
            empty_slot(s);
        if (i < 6)
            fill_slot(s, stream, false);
    }
    assert_ok(aw_capture_end(stream, graph));
}

TEST(no_buffer_disturbs_another) {
    slot slots[SLOTS] = {0};
    aw_graph *graphs[GRAPHS] = {0};
    const char *given = getenv("SEED");
    seed = given ? (unsigned)strtoul(given, NULL, 10) : 1;
    print_message("SEED=%u\n", seed);
    marks = 0;
    replace_pool(LIMIT_MIB * MIB, 48 * MIB);
    for (int step = 0; step < STEPS; step++) {
        aw_graph **graph = &graphs[below(GRAPHS)];
        int choice = below(100);
        if (choice < 2)
            assert_ok(aw_pool_trim(pool, below(LIMIT_MIB) * MIB));
        else if (choice < 5)
            replace_graph(graph);
        else if (choice < 15 && *graph)
            assert_ok(aw_graph_launch(*graph, random_stream()));
        else
            change_slot(&slots[below(SLOTS)]);
        size_t live = 0;
        for (int i = 0; i < SLOTS; i++)
            live += slots[i].bytes;
        assert_int_equal(pool_info().live_bytes, live);
    }
    for (int i = 0; i < GRAPHS; i++)
        assert_ok(aw_graph_destroy(graphs[i]));
    for (int i = 0; i < SLOTS; i++)
        if (slots[i].memory)
            empty_slot(&slots[i]);
    assert_ok(aw_stream_synchronize(stream));
    assert_ok(aw_stream_synchronize(other));
    assert_memory_equal(seen, wanted, marks);
    assert_in_range(pool_info().peak_mapped_bytes, LIMIT_MIB / 2 * MIB, LIMIT_MIB * MIB);
    assert_ok(aw_pool_trim(pool, 0));
    assert_int_equal(pool_info().mapped_bytes + pool_info().reserved_bytes, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {CASE(no_buffer_disturbs_another)};
    return RIG_RUN(tests, "virtual_memory");
}
