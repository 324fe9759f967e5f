/* Registering kernels, and libraries that come and go. */
#include "base/memory.h"
#include "rig.h"
#include "runtime/compile.h"
#include "runtime/kernel.h"
#include "runtime/registry/target.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static aw_module *register_one(aw_kernel_desc kernel, const char *source, const aw_code_desc *code,
                               int32_t code_count) {
    const aw_module_desc desc = {sizeof desc, "under test", &kernel, 1, source, code, code_count};
    aw_module *module = NULL;
    assert_ok(aw_module_register(&desc, &module));
    return module;
}

static const aw_kernel_desc gpu_only = AW_KERNEL("test.gpu_only", add_arguments, .entry = "add");

/* registry/dlopen, registry/shared-lib: the rig links the same kernel directly. */
TEST(a_library_opened_after_the_first_launch_works) {
    uint32_t *a = array_of(0);
    add(stream, a, a, 10);
    assert_fails(add_with("plugin.1", stream, a, a, 0), AW_NOT_FOUND, "plugin.1");
    int64_t loads = registry_info().loads;
    void *plugin = open_plugin(1);
    assert_int_equal(registry_info().loads, loads);
    assert_ok(add_with("plugin.1", stream, a, a, 10));
    assert_ok(add_with("plugin.any", stream, a, a, 10));
    add(stream, a, a, 10);
    assert_words(a, 42);
    assert_int_equal(registry_info().loads, loads + (backend != AW_CPU));
    dlclose(plugin);
}

/* registry/dlopen */
TEST(a_thousand_kernels_load_nothing_until_one_is_used) {
    aw_registry_info before = registry_info();
    aw_kernel *kernel = NULL;
    void *plugin = open_plugin(1000);
    assert_ok(aw_kernel_find("many.765", &kernel));
    assert_int_equal(registry_info().kernels, before.kernels + 1000);
    assert_int_equal(registry_info().loads, before.loads);
    dlclose(plugin);
}

/* registry/dlclose */
TEST(a_handle_follows_its_name_from_library_to_library) {
    uint32_t *a = array_of(0);
    const aw_launch_desc launch = {sizeof launch, {1}, WORDS};
    const add_arguments arguments = {a, a, WORDS};
    aw_kernel *any = NULL;
    void *first = open_plugin(1);
    assert_ok(aw_kernel_find("plugin.any", &any));
    assert_ok(aw_kernel_launch(any, stream, &launch, &arguments, sizeof arguments));
    dlclose(first);
    assert_fails(aw_kernel_launch(any, stream, &launch, &arguments, sizeof arguments), AW_NOT_FOUND,
                 "plugin.any");
    void *second = open_plugin(2);
    first = open_plugin(1);
    assert_ok(aw_kernel_launch(any, stream, &launch, &arguments, sizeof arguments));
    assert_words(a, 3);
    dlclose(second);
    assert_ok(aw_kernel_launch(any, stream, &launch, &arguments, sizeof arguments));
    dlclose(first);
    assert_words(a, 4);
}

/* registry/dlclose. Each launch is still queued when its library closes. */
TEST(a_thousand_reloads_leave_nothing_behind) {
    uint32_t *a = array_of(0);
    add(stream, a, a, 0);
    aw_registry_info before = registry_info();
    for (int i = 0; i < 1000; i++) {
        void *plugin = open_plugin(1);
        assert_ok(add_with("plugin.1", stream, a, a, 0));
        dlclose(plugin);
    }
    add(stream, a, a, 1);
    assert_words(a, 1001);
    aw_registry_info after = registry_info();
    assert_int_equal(after.modules, before.modules);
    assert_int_equal(after.kernels, before.kernels);
    assert_in_range(after.loaded, 0, before.loaded + 1);
}

/* registry/arch */
TEST(a_module_with_no_code_for_the_device_harms_no_other) {
    uint32_t *a = array_of(0);
    const aw_code_desc foreign[] = {{sizeof *foreign, "sm_35", "?", 1},
                                    {sizeof *foreign, "gfx803", "?", 1}};
    aw_module *module = register_one(gpu_only, NULL, foreign, 2);
    void *plugin = open_plugin(2);
    assert_fails(add_with(gpu_only.name, stream, a, a, 1), AW_UNSUPPORTED,
                 backend == AW_CPU ? "no CPU function" : "it has: sm_35, gfx803");
    assert_non_null(strstr(aw_last_error(), "under test"));
    assert_ok(add_with("plugin.2", stream, a, a, 1));
    assert_words(a, 3);
    dlclose(plugin);
    assert_ok(aw_module_unregister(module));
}

TEST(code_objects_come_before_source_unless_the_driver_refuses_them) {
    if (backend == AW_CPU)
        skip();
    uint32_t *a = array_of(0);
    aw_blob blob;
    assert_ok(aw_source_compile(&device->info, ADD_SOURCE(1), "add", &blob));
    const aw_code_desc good = {sizeof good, aw_backend_name(backend), blob.bytes, blob.size};
    const aw_code_desc code[] = {{sizeof good, device->info.target, "no code at all", 15}, good};
    for (int32_t count = 1; count <= 2; count++) {
        aw_module *module = register_one(gpu_only, ADD_SOURCE(2), code, count);
        assert_ok(add_with(gpu_only.name, stream, a, a, 0));
        assert_words(a, count == 1 ? 2 : 3);
        assert_ok(aw_module_unregister(module));
    }
    aw_host_free(blob.bytes);
}

TEST(a_compile_error_is_reported_with_its_log) {
    if (backend == AW_CPU)
        skip();
    aw_kernel *kernel = NULL;
    aw_module *module = register_one(
        gpu_only, "extern \"C\" __global__ void add(int *a) { *a = misspelled; }", NULL, 0);
    assert_ok(aw_kernel_find(gpu_only.name, &kernel));
    assert_fails(aw_kernel_prepare(kernel, device), AW_COMPILE_ERROR, "misspelled");
    assert_ok(aw_module_unregister(module));
    module = register_one(gpu_only, ADD_SOURCE(0), NULL, 0);
    assert_ok(aw_kernel_prepare(kernel, device));
    assert_ok(aw_module_unregister(module));
}

typedef struct place_arguments {
    uint8_t base;
    uint32_t *out;
} place_arguments;

static void place_on_cpu(const void *given, const aw_cpu_block *block) {
    const place_arguments *a = given;
    const uint32_t *at = block->index;
    a->out[(at[2] * block->grid[1] + at[1]) * block->grid[0] + at[0]] =
        a->base + at[0] + 10 * at[1] + 100 * at[2];
}

TEST(a_kernel_may_take_separate_parameters_and_three_axes) {
    const size_t offsets[] = {offsetof(place_arguments, base), offsetof(place_arguments, out)};
    aw_module *module = register_one(
        (aw_kernel_desc)AW_KERNEL("place", place_arguments, .cpu = place_on_cpu,
                                  .parameter_offsets = offsets, .parameter_count = 2),
        "extern \"C\" __global__ void place(unsigned char base, unsigned *out) {\n"
        "    out[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] =\n"
        "        base + blockIdx.x + 10 * blockIdx.y + 100 * blockIdx.z + 0 * AW_WAVE_SIZE;\n"
        "}\n",
        NULL, 0);
    const place_arguments arguments = {5, array_of(0)};
    uint32_t seen[4][3][2];
    assert_ok(aw_launch("place", stream, &(aw_launch_desc){sizeof(aw_launch_desc), {2, 3, 4}},
                        &arguments, sizeof arguments));
    assert_ok(aw_copy(stream, seen, arguments.out, sizeof seen));
    assert_ok(aw_stream_synchronize(stream));
    for (int i = 0; i < 24; i++)
        assert_int_equal(seen[i / 6][i / 2 % 3][i % 2], 5 + i % 2 + i / 2 % 3 * 10 + i / 6 * 100);
    assert_ok(aw_module_unregister(module));
}

TEST(bad_descriptions_and_launches_are_refused) {
    uint32_t *a = array_of(0);
    const add_arguments arguments = {a, a, WORDS, 1};
    aw_launch_desc launch = {sizeof launch, {1}, WORDS};
    assert_fails(aw_launch("test.add", stream, &launch, &arguments, 8), AW_INVALID, "got 8");
    launch.shared_bytes = 1 << 30;
    assert_fails(aw_launch("test.add", stream, &launch, &arguments, sizeof arguments), AW_INVALID,
                 "shared_bytes");
    launch = (aw_launch_desc){sizeof launch, {1, UINT32_MAX}};
    assert_fails(aw_launch("test.add", stream, &launch, &arguments, sizeof arguments), AW_INVALID,
                 "grid[1]");
    launch = (aw_launch_desc){sizeof launch, {0}, WORDS};
    assert_ok(aw_launch("test.add", stream, &launch, &arguments, sizeof arguments));
    assert_words(a, 0);

    const aw_kernel_desc kernels[] = {gpu_only, AW_KERNEL("test.huge", char[5000], )};
    const aw_module_desc desc = {sizeof desc, "oversized", kernels, 2};
    aw_module *module = NULL;
    aw_kernel *kernel = NULL;
    assert_fails(aw_module_register(&desc, &module), AW_INVALID, "5000 bytes");
    assert_fails(aw_kernel_find(gpu_only.name, &kernel), AW_NOT_FOUND, "oversized");
}

TEST(our_own_kernels_are_modules_too) {
    if (backend == AW_CPU)
        skip();
    aw_kernel_spec spec = {"runtime/graph/probe.cu", "aw_graph_probe"};
    void *first = NULL, *second = NULL;
    aw_kernel_define(&spec, "VARIANT", backend);
    aw_registry_info before = registry_info();
    assert_false(aw_kernel_is_loaded(device, &spec));
    assert_ok(aw_kernel_load(device, &spec, &first));
    assert_ok(aw_kernel_load(device, &spec, &second));
    assert_true(aw_kernel_is_loaded(device, &spec));
    assert_ptr_equal(first, second);
    assert_int_equal(registry_info().modules, before.modules + 1);
    assert_int_equal(registry_info().loads, before.loads + 1);
}

/* For each device, targets from the best to the worst, then "|", then those that cannot run. */
TEST(targets_are_ranked) {
    const char *rows[][10] = {
        {"sm_90", "sm_90a", "sm_90", "cuda", "compute_90", "compute_70", "|", "sm_80", "gfx90a"},
        {"sm_89", "sm_86", "sm_80", "compute_80", "|", "sm_90", "sm_80a", "compute_90", "hip"},
        {"sm_103", "sm_100f", "sm_100", "compute_90", "|", "sm_100a", "compute_90a", "sm_120"},
        {"gfx90a:sramecc+:xnack-", "gfx90a:xnack-", "gfx90a", "hip", "|", "gfx90a:xnack+", "gfx90",
         "cuda"},
    };
    for (int row = 0; row < AW_COUNT(rows); row++) {
        aw_device_info info = {.backend = *rows[row][0] == 's' ? AW_CUDA : AW_HIP};
        snprintf(info.target, sizeof info.target, "%s", rows[row][0]);
        const char **target = rows[row] + 1;
        for (int last = INT32_MAX; **target != '|'; last = aw_target_suits(*target++, &info))
            assert_in_range(aw_target_suits(*target, &info), 1, last - 1);
        while (*++target)
            assert_int_equal(aw_target_suits(*target, &info), 0);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CASE(a_library_opened_after_the_first_launch_works),
        CASE(a_thousand_kernels_load_nothing_until_one_is_used),
        CASE(a_handle_follows_its_name_from_library_to_library),
        CASE(a_thousand_reloads_leave_nothing_behind),
        CASE(a_module_with_no_code_for_the_device_harms_no_other),
        CASE(code_objects_come_before_source_unless_the_driver_refuses_them),
        CASE(a_compile_error_is_reported_with_its_log),
        CASE(a_kernel_may_take_separate_parameters_and_three_axes),
        CASE(bad_descriptions_and_launches_are_refused),
        CASE(our_own_kernels_are_modules_too),
        CASE(targets_are_ranked),
    };
    return RIG_RUN(tests, NULL);
}
