/* New pointers and scalars for a graph that exists. */
#include "plan/program.h"
#include "rig.h"
#include "runtime/registry/image.h"
#include "runtime/registry/registry.h"

#include <string.h>

static aw_graph *graph;

static void launch(void) {
    assert_ok(aw_graph_launch(graph, stream));
}

static void set_amount(int32_t node, void *out, const void *in, uint32_t amount) {
    assert_ok(aw_capture_begin(stream));
    add(stream, out, in, amount);
    assert_ok(aw_capture_update(stream, graph, node));
}

static int tear_down(void **state) {
    assert_ok(aw_graph_destroy(graph));
    graph = NULL;
    return rig_tear_down(state);
}

TEST(a_scalar_changes_for_later_launches_only) {
    uint32_t *a = array_of(0);
    int32_t second = 0;
    assert_ok(aw_capture_begin(stream));
    add_slowly(stream, a, a, 1);
    assert_ok(aw_capture_position(stream, &second));
    add(stream, a, a, 10);
    assert_ok(aw_capture_end(stream, &graph));
    launch();
    set_amount(second, a, a, 100);
    launch();
    assert_words(a, 112);
}

TEST(a_refused_update_changes_nothing) {
    uint32_t *a = array_of(0);
    assert_ok(aw_capture_begin(stream));
    add(stream, a, a, 1);
    add(stream, a, a, 1);
    assert_ok(aw_capture_end(stream, &graph));
    for (int32_t first = -1; first <= 1; first++) {
        assert_ok(aw_capture_begin(stream));
        add(stream, a, a, 50);
        assert_ok(aw_fill(stream, a, 0, BYTES));
        assert_fails(aw_capture_update(stream, graph, first), AW_INVALID,
                     first ? "has only 2" : "another kernel");
    }
    assert_fails(aw_graph_rebind(graph, a, BYTES, a + 1), AW_INVALID, "alignment");
    assert_fails(aw_graph_rebind(graph, a + WORDS, BYTES, a), AW_NOT_FOUND, "no node");
    launch();
    assert_words(a, 2);
}

TEST(buffers_swap_in_kernels_copies_and_fills) {
    uint32_t *a = array_of(1), *b = array_of(2), *c = array_of(3);
    assert_ok(aw_capture_begin(stream));
    add(stream, b, a, 10);
    assert_ok(aw_copy(stream, c, b, BYTES));
    assert_ok(aw_fill(stream, a + WORDS / 2, 0, BYTES / 2));
    assert_ok(aw_fill(stream, a, 0, BYTES / 2));
    assert_ok(aw_capture_end(stream, &graph));
    for (uint32_t step = 1; step <= 4; step++) {
        launch();
        assert_words(c, 1 + 10 * step);
        assert_words(step % 2 ? a : b, 0);
        assert_ok(aw_graph_rebind(graph, a, BYTES, step % 2 ? b : a));
        assert_ok(aw_graph_rebind(graph, b, BYTES, step % 2 ? a : b));
    }
}

/* CUDA refuses this in place. */
TEST(a_copy_moves_from_the_device_to_the_host) {
    uint32_t *a = array_of(7), *b = array_of(0);
    _Alignas(16) uint32_t host[WORDS] = {0};
    assert_ok(aw_capture_begin(stream));
    assert_ok(aw_copy(stream, b, a, BYTES));
    assert_ok(aw_capture_end(stream, &graph));
    assert_ok(aw_graph_rebind(graph, b, BYTES, host));
    launch();
    assert_words(b, 0);
    assert_int_equal(host[WORDS - 1], 7);
}

TEST(the_new_buffer_is_kept_and_the_old_one_let_go) {
    uint32_t *before = array_of(1), *after = array_of(2), *out = array_of(0), *seen = array_of(0);
    assert_ok(aw_capture_begin(stream));
    add_slowly(stream, out, before, 0);
    assert_ok(aw_capture_end(stream, &graph));
    release(before);
    assert_ok(aw_graph_launch(graph, other));
    assert_ok(aw_graph_rebind(graph, before, BYTES, after));
    assert_ptr_equal(array_of(9), before);
    release(after);
    assert_int_equal(pool_info().live_bytes, 4 * BYTES);
    add(stream, seen, out, 0);
    launch();
    assert_words(seen, 1);
    assert_words(out, 2);
}

TEST(a_convolution_takes_new_tensors_and_a_new_alpha) {
    conv_case conv = make_conv(1);
    void *y = allocate(conv.y_bytes), *next_x = conv_input(&conv, 5);
    void *next_y = allocate(conv.y_bytes);
    conv.desc.scaled = true;
    conv.desc.alpha = 2;
    assert_ok(aw_capture_begin(stream));
    assert_ok(run_conv(&conv, stream, conv.x_memory, y));
    assert_ok(aw_capture_end(stream, &graph));
    assert_ok(aw_graph_rebind(graph, conv.x_memory, conv.x_bytes, next_x));
    assert_ok(aw_graph_rebind(graph, y, conv.y_bytes, next_y));
    launch();
    assert_conv_result(&conv, next_x, next_y);

    conv.desc.alpha = 0.5;
    assert_ok(aw_capture_begin(stream));
    assert_ok(run_conv(&conv, stream, next_x, y));
    assert_ok(aw_capture_update(stream, graph, 0));
    launch();
    assert_conv_result(&conv, next_x, y);
}

typedef struct map_arguments {
    _Alignas(64) char map[AW_TENSOR_MAP_BYTES];
    char *out;
} map_arguments;

static const aw_kernel_desc map_kernels[] = {AW_KERNEL("show_map", map_arguments, )};

AW_MODULE(maps, map_kernels,
          .source = "struct alignas(64) arguments { char map[128]; char *out; };\n"
                    "extern \"C\" __global__ void show_map(arguments a) {\n"
                    "    a.out[threadIdx.x] = a.map[threadIdx.x];\n"
                    "}\n")

static void run_program(const aw_program *program, const void *tensor, void *out) {
    const void *slots[AW_SLOTS] = {[AW_SLOT_OPERAND] = tensor, out};
    assert_ok(aw_program_run(program, AW_ALL_STEPS, stream, slots));
}

/* The map's address lies outside the tensor's buffer, as it may where there is padding. */
TEST(tensor_maps_are_encoded_again) {
    if (strcmp(device->info.target, "sm_90") != 0)
        skip();
    const aw_tensor_map_desc desc = {.element_bytes = 4, .rank = 1, .box = {16}, .shape = {WORDS}};
    map_arguments arguments = {0};
    aw_step step = {.shape = {{1, 1, 1}, AW_TENSOR_MAP_BYTES},
                    .arguments = &arguments,
                    .argument_bytes = sizeof arguments};
    aw_entry *entry = NULL;
    aw_program program = {0};
    assert_ok(aw_registry_look_up("show_map", &entry));
    assert_ok(aw_image_function(entry, device, &step.function));
    aw_module_release(entry->module);
    aw_step_bind_map(&step, arguments.map, (aw_place){AW_SLOT_OPERAND, -64}, &desc);
    aw_step_bind(&step, &arguments.out, (aw_place){AW_SLOT_OPERAND + 1, 0});
    assert_ok(aw_program_add(&program, &step));

    char *out = allocate(3 * AW_TENSOR_MAP_BYTES), seen[3][AW_TENSOR_MAP_BYTES];
    uint32_t *first = array_of(0), *second = array_of(0);
    run_program(&program, first, out);
    run_program(&program, second, out + AW_TENSOR_MAP_BYTES);
    assert_ok(aw_capture_begin(stream));
    run_program(&program, first, out + 2 * AW_TENSOR_MAP_BYTES);
    assert_ok(aw_capture_end(stream, &graph));
    aw_program_free(&program);
    assert_ok(aw_graph_rebind(graph, first, BYTES, second));
    launch();
    assert_ok(aw_copy(stream, seen, out, sizeof seen));
    assert_ok(aw_stream_synchronize(stream));
    assert_memory_not_equal(seen[2], seen[0], AW_TENSOR_MAP_BYTES);
    assert_memory_equal(seen[2], seen[1], AW_TENSOR_MAP_BYTES);
}

static aw_status copy_by_call(aw_stream *on, const void *given) {
    const aw_transfer *transfer = given;
    return AW_DRIVER(on->device, copy, on->native, transfer->to, transfer->from, transfer->bytes);
}

TEST(a_library_call_is_replayed_with_its_new_pointers) {
    uint32_t *first = array_of(1), *second = array_of(2), *out = array_of(0);
    aw_transfer arguments = {.bytes = BYTES};
    aw_step step = {
        .call = copy_by_call, .arguments = &arguments, .argument_bytes = sizeof arguments};
    aw_program program = {0};
    aw_step_bind(&step, &arguments.from, (aw_place){AW_SLOT_OPERAND, 0});
    aw_step_bind(&step, &arguments.to, (aw_place){AW_SLOT_OPERAND + 1, 0});
    assert_ok(aw_program_add(&program, &step));
    assert_ok(aw_program_load(&program, device));
    assert_ok(aw_capture_begin(stream));
    run_program(&program, first, out);
    assert_ok(aw_capture_end(stream, &graph));
    aw_program_free(&program);
    assert_words(out, 0);
    assert_ok(aw_graph_rebind(graph, first, BYTES, second));
    launch();
    assert_words(out, 2);
}

/* graph/update: 32 nodes, and 100,000 updates of one node or another */
TEST(updates_take_no_memory) {
    enum { NODES = 32, UPDATES = 100000, WARM = 10000 };
    uint32_t *in[] = {array_of(0), array_of(1)}, *out = allocate(NODES * BYTES);
    size_t warm_bytes = 0;
    assert_ok(aw_capture_begin(stream));
    for (size_t node = 0; node < NODES; node++)
        add(stream, out + node * WORDS, in[0], 0);
    assert_ok(aw_capture_end(stream, &graph));
    for (uint32_t i = 0; i < UPDATES; i++) {
        size_t node = i % NODES;
        set_amount((int32_t)node, out + node * WORDS, in[0], i);
        if (i % 1000 == 999) {
            assert_ok(aw_graph_rebind(graph, in[0], BYTES, in[1]));
            launch();
            assert_words(out + node * WORDS, i + 1);
        }
        if (i == WARM)
            warm_bytes = host_bytes();
    }
    assert_in_range(host_bytes(), 0, warm_bytes + (64 << 10));
}

TEST(updates_that_allocate_reuse_their_memory) {
    uint32_t *a = array_of(0);
    for (uint32_t i = 0; i < 50; i++) {
        assert_ok(aw_capture_begin(stream));
        void *temporary = allocate(2 * MIB);
        add(stream, temporary, a, 1);
        add(stream, a, temporary, 0);
        release(temporary);
        assert_ok(i ? aw_capture_update(stream, graph, 0) : aw_capture_end(stream, &graph));
        launch();
    }
    assert_words(a, 50);
    assert_in_range(pool_info().peak_mapped_bytes, 0, 8 * MIB);
}

TEST(the_memory_of_a_replaced_update_outlasts_its_launch) {
    uint32_t *a = array_of(0);
    assert_ok(aw_capture_begin(stream));
    add(stream, a, a, 0);
    assert_ok(aw_capture_end(stream, &graph));
    assert_ok(aw_capture_begin(stream));
    void *temporary = allocate(BYTES);
    add_slowly(stream, temporary, a, 1);
    release(temporary);
    assert_ok(aw_capture_update(stream, graph, 0));
    allocate(2 * MIB - 2 * BYTES); /* leaves nothing else to take */
    assert_ok(aw_graph_launch(graph, other));
    set_amount(0, a, a, 0);
    assert_ptr_equal(array_of(7), temporary);
    assert_ok(aw_stream_synchronize(other));
    assert_words(temporary, 7);
}

#define UPDATE(name) cmocka_unit_test_setup_teardown(name, rig_set_up, tear_down)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        UPDATE(a_scalar_changes_for_later_launches_only),
        UPDATE(a_refused_update_changes_nothing),
        UPDATE(buffers_swap_in_kernels_copies_and_fills),
        UPDATE(a_copy_moves_from_the_device_to_the_host),
        UPDATE(the_new_buffer_is_kept_and_the_old_one_let_go),
        UPDATE(a_convolution_takes_new_tensors_and_a_new_alpha),
        UPDATE(tensor_maps_are_encoded_again),
        UPDATE(a_library_call_is_replayed_with_its_new_pointers),
        UPDATE(updates_take_no_memory),
        UPDATE(updates_that_allocate_reuse_their_memory),
        UPDATE(the_memory_of_a_replaced_update_outlasts_its_launch),
    };
    return RIG_RUN(tests, "native_graphs");
}
