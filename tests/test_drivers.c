/* The CUDA and HIP drivers. This runs under the stand-ins, and also plays the host program. */
#include "driver/cuda/api.h"
#include "driver/hip/api.h"
#include "models/tensor_map.h"
#include "standin/standin.h"
#include "support/bare_gpu.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 128, GPUS = 4 };

static bare_gpu gpus[GPUS];
static bare_gpu *const sm_90 = &gpus[0], *const sm_80 = &gpus[1], *const gfx90a = &gpus[2];

static const char add_last_lane[] =
    "KERNEL(128, 1) kernel(u32 *data, u32 scale) {\n"
    "    data[thread_id()] += scale * shuffle(lane_id(), AW_WAVE_SIZE - 1);\n"
    "}\n";

static const aw_launch_shape one_block = {{1, 1, 1}, THREADS, .early_start = true};

static int start_all(void **state) {
    (void)state;
    for (int i = 0; i < GPUS; i++)
        assert_ok(bare_gpu_start(i < 2 ? AW_CUDA : AW_HIP, i % 2, &gpus[i]));
    return 0;
}

typedef struct job {
    void *memory, *stream, *start, *end, *module, *function;
} job;

static aw_status job_prepare(const bare_gpu *gpu, job *j) {
    AW_TRY(ON(gpu, allocate, THREADS * sizeof(uint32_t), &j->memory));
    AW_TRY(ON(gpu, stream_create, &j->stream));
    AW_TRY(ON(gpu, event_create, &j->start));
    AW_TRY(ON(gpu, event_create, &j->end));
    return bare_gpu_load(gpu, add_last_lane, &j->module, &j->function);
}

static aw_status job_launch(const bare_gpu *gpu, job *j, uint32_t scale) {
    return ON(gpu, launch, j->stream, j->function, &one_block, (void *[]){&j->memory, &scale});
}

/* Every lane must have added `times` the number of its wave's last lane. */
static aw_status job_check(const bare_gpu *gpu, const job *j, uint32_t times) {
    uint32_t data[THREADS];
    AW_TRY(ON(gpu, copy, j->stream, data, j->memory, sizeof data));
    AW_TRY(ON(gpu, stream_synchronize, j->stream));
    for (int i = 0; i < THREADS; i++)
        if (data[i] != times * (uint32_t)(gpu->info.wave_size - 1))
            return AW_FAIL(AW_INVALID, "element %d is %u", i, data[i]);
    return AW_OK;
}

static aw_status job_run(const bare_gpu *gpu, job *j) {
    bool capturing = true, done = false;
    double milliseconds = -1;
    AW_TRY(ON(gpu, stream_capturing, j->stream, &capturing));
    AW_TRY(ON(gpu, fill, NULL, j->memory, 0, THREADS * sizeof(uint32_t)));
    AW_TRY(ON(gpu, event_record, j->start, NULL));
    AW_TRY(ON(gpu, stream_wait, j->stream, j->start));
    AW_TRY(job_launch(gpu, j, 3));
    AW_TRY(ON(gpu, event_record, j->end, j->stream));
    AW_TRY(ON(gpu, event_synchronize, j->end));
    AW_TRY(ON(gpu, event_done, j->end, &done));
    AW_TRY(ON(gpu, event_elapsed, j->start, j->end, &milliseconds));
    if (capturing || !done || milliseconds <= 0)
        return AW_FAIL(AW_INVALID, "capturing %d, done %d, %g ms", capturing, done, milliseconds);
    return job_check(gpu, j, 3);
}

#define RELEASE(function, handle)                                                                  \
    do {                                                                                           \
        AW_TRY((handle) ? ON(gpu, function, handle) : AW_OK);                                      \
        (handle) = NULL;                                                                           \
    } while (0)

static aw_status job_release(const bare_gpu *gpu, job *j) {
    RELEASE(module_unload, j->module);
    RELEASE(event_destroy, j->end);
    RELEASE(event_destroy, j->start);
    RELEASE(stream_destroy, j->stream);
    RELEASE(release, j->memory);
    return AW_OK;
}

static aw_status whole_life(aw_backend backend, int32_t ordinal, job *j) {
    bare_gpu gpu;
    AW_TRY(bare_gpu_start(backend, ordinal, &gpu));
    AW_TRY(job_prepare(&gpu, j));
    AW_TRY(job_run(&gpu, j));
    return job_release(&gpu, j);
}

/* Whether the thread has no context, HIP's first device, no error and the strictest capture mode.
 * It has them afterwards. */
static bool thread_was_untouched(void) {
    void *context = NULL;
    int device = 0, mode = 0, error = aw_hip.hipGetLastError();
    aw_cuda.cuCtxGetCurrent(&context);
    if (context)
        aw_cuda.cuCtxPopCurrent_v2(&context);
    aw_hip.hipGetDevice(&device);
    aw_hip.hipSetDevice(0);
    aw_hip.hipThreadExchangeStreamCaptureMode(&mode);
    return !context && !device && !mode && !error;
}

static void devices_describe_themselves(void **state) {
    (void)state;
    assert_string_equal(sm_90->info.target, "sm_90");
    assert_int_equal(sm_90->info.shared_bytes, 227 << 10);
    assert_int_equal(sm_90->info.bytes_per_second, 1920000000000);
    assert_string_equal(sm_80->info.name, "Simulated sm_80");
    assert_string_equal(gfx90a->info.target, "gfx90a:sramecc+:xnack-");
    assert_int_equal(gfx90a->info.shared_bytes, 64 << 10);
    assert_true(gfx90a->info.max_grid[0] * gfx90a->info.max_threads <= UINT32_MAX);
    for (int i = 0; i < GPUS; i++)
        assert_int_equal(gpus[i].info.wave_size, &gpus[i] == gfx90a ? 64 : 32);
}

static void *live_whole_life(void *argument) {
    const aw_device_info *info = argument;
    for (int i = 0; i < 5; i++)
        if (whole_life(info->backend, info->ordinal, &(job){0}) != AW_OK)
            return NULL;
    return thread_was_untouched() ? argument : NULL;
}

static void both_vendors_and_wave_sizes_work_at_once(void **state) {
    (void)state;
    pthread_t threads[2 * GPUS];
    for (int i = 0; i < AW_COUNT(threads); i++)
        pthread_create(&threads[i], NULL, live_whole_life, &gpus[i % GPUS].info);
    for (int i = 0; i < AW_COUNT(threads); i++) {
        void *passed = NULL;
        pthread_join(threads[i], &passed);
        assert_non_null(passed);
    }
    assert_int_equal(sim_live(NULL), 0);
}

/* These only tidy up after the work is done, so a driver has no use for their failure. */
static bool tidies_up(const char *function) {
    return strstr("cuCtxPopCurrent_v2 cuThreadExchangeStreamCaptureMode nvrtcDestroyProgram "
                  "hipSetDevice hipThreadExchangeStreamCaptureMode hiprtcDestroyProgram "
                  "amd_comgr_destroy_metadata",
                  function);
}

static void fail_each_call(const bare_gpu *gpu) {
    int skip = 0;
    for (const char *failed = ""; failed; skip++) {
        job j = {0};
        int live = sim_live(NULL);
        sim_fail(NULL, skip, SIM_UNKNOWN_ERROR);
        aw_status status = whole_life(gpu->info.backend, gpu->info.ordinal, &j);
        failed = sim_failed();
        sim_fail(NULL, 0, 0);
        if (failed && status == AW_OK && tidies_up(failed)) {
            thread_was_untouched();
            continue;
        }
        if (!failed)
            assert_ok(status);
        else if (!strcmp(failed, "amd_comgr_get_isa_metadata"))
            assert_fails(status, AW_UNSUPPORTED, "does not know");
        else if (status == AW_OK || !strstr(aw_last_error(), failed))
            fail_msg("%s failed, but the message is: %s", failed, aw_last_error());
        assert_true(thread_was_untouched());
        assert_ok(job_release(gpu, &j));
        assert_int_equal(sim_live(NULL), live);
    }
    assert_true(skip > 100);
}

static void each_call_may_fail(void **state) {
    (void)state;
    fail_each_call(sm_80);
    fail_each_call(&gpus[3]);
}

static void a_current_context_is_kept_and_not_pushed_again(void **state) {
    (void)state;
    job j = {0};
    void *hosts = ((aw_cuda_context *)sm_80->context)->primary, *after = NULL;
    aw_cuda.cuCtxPushCurrent_v2(hosts);
    long pushes = sim_calls("cuCtxPushCurrent_v2");
    assert_ok(job_prepare(sm_80, &j));
    long calls = sim_calls(NULL);
    assert_ok(job_launch(sm_80, &j, 1));
    assert_int_equal(sim_calls(NULL), calls + 2); /* the question, and the launch */
    assert_ok(job_release(sm_80, &j));
    assert_int_equal(sim_calls("cuCtxPushCurrent_v2"), pushes);

    assert_ok(whole_life(AW_CUDA, 0, &j));
    aw_cuda.cuCtxPopCurrent_v2(&after);
    assert_ptr_equal(after, hosts);
    assert_true(thread_was_untouched());
}

static void the_hosts_capture_survives(void **state) {
    (void)state;
    for (const bare_gpu *gpu = gpus; gpu < gpus + GPUS; gpu++) {
        job captured = {0}, aside = {0};
        bool capturing = false;
        assert_ok(job_prepare(gpu, &captured));
        assert_ok(ON(gpu, fill, captured.stream, captured.memory, 0, THREADS * sizeof(uint32_t)));
        assert_int_equal(sim_capture_begin(captured.stream), 0);
        assert_ok(job_prepare(gpu, &aside));
        assert_ok(job_run(gpu, &aside));
        assert_ok(ON(gpu, stream_capturing, captured.stream, &capturing));
        assert_true(capturing);
        assert_ok(job_launch(gpu, &captured, 1));
        assert_int_equal(sim_capture_end(captured.stream, 5), 0);
        assert_ok(job_check(gpu, &captured, 5));
        assert_ok(job_release(gpu, &aside));
        assert_ok(job_release(gpu, &captured));
    }
}

static void queued_work_is_waited_for(void **state) {
    (void)state;
    sim_defer(true);
    for (const bare_gpu *gpu = gpus; gpu < gpus + GPUS; gpu++) {
        job j = {0};
        bool done = true;
        assert_ok(job_prepare(gpu, &j));
        assert_ok(job_run(gpu, &j));
        assert_ok(job_launch(gpu, &j, 1));
        assert_ok(ON(gpu, event_record, j.end, j.stream));
        assert_ok(ON(gpu, event_done, j.end, &done));
        assert_false(done);
        assert_ok(ON(gpu, module_unload, j.module));
        j.module = NULL;
        assert_ok(job_check(gpu, &j, 4));
        assert_ok(job_release(gpu, &j));
    }
    sim_defer(false);
}

static void limits_are_reported_with_their_numbers(void **state) {
    (void)state;
    for (const bare_gpu *gpu = gpus; gpu < gpus + GPUS; gpu++) {
        job j = {0};
        void *none = NULL, *parameters[] = {&j.memory, &(uint32_t){0}};
        assert_fails(ON(gpu, allocate, (size_t)1 << 40, &none), AW_OUT_OF_MEMORY, "1099511627776");
        assert_ok(job_prepare(gpu, &j));
        assert_fails(ON(gpu, module_function, j.module, "absent", &none), AW_NOT_FOUND, "absent");
        aw_launch_shape shape = {{1, 1, 1}, THREADS, (uint32_t)gpu->info.shared_bytes};
        assert_ok(ON(gpu, launch, NULL, j.function, &shape, parameters));
        shape.shared_bytes++;
        assert_fails(ON(gpu, launch, NULL, j.function, &shape, parameters), AW_DRIVER_ERROR,
                     "1 x 1 x 1 blocks of 128 threads");
        shape = (aw_launch_shape){{1 << 25, 1, 1}, THREADS};
        if (gpu->info.backend == AW_HIP)
            assert_fails(ON(gpu, launch, NULL, j.function, &shape, parameters), AW_INVALID, "2^32");
        assert_ok(job_release(gpu, &j));
    }
}

static aw_status load_for(const bare_gpu *gpu, const char *target, const char *source) {
    bare_gpu other = *gpu;
    void *module = NULL, *function = NULL;
    memcpy(other.info.target, target, strlen(target) + 1);
    AW_TRY(bare_gpu_load(&other, source, &module, &function));
    return ON(gpu, module_unload, module);
}

static void compilers_explain_themselves(void **state) {
    (void)state;
    assert_fails(load_for(sm_80, "sm_80", "\nint x = oops;"), AW_COMPILE_ERROR, "test:2");
    assert_fails(load_for(gfx90a, "gfx90a", "int x = oops;"), AW_COMPILE_ERROR, "'oops'");
    assert_fails(load_for(gfx90a, "gfx9999", ""), AW_UNSUPPORTED, "does not know gfx9999");
    assert_fails(load_for(gfx90a, "gfx11-generic", ""), AW_INVALID, "not an AMD GPU");
    assert_fails(load_for(sm_80, "sm_52", ""), AW_UNSUPPORTED, "too old");
    assert_fails(load_for(sm_80, "sm_80x", ""), AW_INVALID, "not an NVIDIA target");
}

static void code_suits_its_target(void **state) {
    (void)state;
    static const char wants_90a[] = "static_assert(__CUDA_ARCH_FEAT_SM90_ALL);"
                                    "KERNEL(32, 1) kernel() {}";
    assert_ok(load_for(sm_90, "sm_90", wants_90a));
    assert_fails(load_for(sm_80, "sm_90", wants_90a), AW_DRIVER_ERROR, "another GPU");
    assert_fails(load_for(&gpus[3], "gfx90a", add_last_lane), AW_DRIVER_ERROR, "another GPU");
    /* The compiler does not know sm_88, so it makes PTX, which a later card loads. */
    assert_ok(load_for(sm_90, "sm_88",
                       "static_assert(__CUDA_ARCH__ == 860);"
                       "KERNEL(32, 1) kernel() {}"));
}

static void tensor_maps_pass_their_layout_on(void **state) {
    (void)state;
    _Alignas(64) union {
        char bytes[AW_TENSOR_MAP_BYTES];
        sim_tensor_map seen;
    } map;
    void *memory = NULL;
    aw_tensor_map_desc desc = {.element_bytes = 2,
                               .rank = 3,
                               .swizzle_bytes = 64,
                               .box = {32, 8, 4},
                               .steps = {[2] = 2},
                               .shape = {40, 9, 7},
                               .strides = {0, 80, 720}};
    assert_ok(ON(sm_90, allocate, 5040, &memory));
    assert_ok(ON(sm_90, tensor_map, &desc, memory, &map));
    assert_ptr_equal(map.seen.address, memory);
    assert_memory_equal(map.seen.shape, desc.shape, sizeof desc.shape);
    assert_memory_equal(map.seen.strides, ((uint64_t[5]){2, 80, 720}), sizeof desc.strides);
    assert_memory_equal(map.seen.steps, ((uint8_t[]){1, 1, 2}), 3);
    assert_int_equal(map.seen.swizzle_bytes, 64);
    desc.strides[1] = 88;
    assert_fails(ON(sm_90, tensor_map, &desc, memory, &map), AW_DRIVER_ERROR, "cuTensorMap");
    assert_ok(ON(sm_90, release, memory));
}

static job inherited[GPUS];

static bool child_is_told_about_the_fork(void) {
    long calls = sim_calls(NULL);
    for (int i = 0; i < GPUS; i++) {
        int32_t count = 0;
        if (gpus[i].driver->count(&count) != AW_NO_DEVICE ||
            job_launch(&gpus[i], &inherited[i], 1) != AW_NO_DEVICE ||
            !strstr(aw_last_error(), "forked") || job_release(&gpus[i], &inherited[i]) != AW_OK)
            return false;
    }
    return sim_calls(NULL) == calls;
}

static void a_child_never_calls_its_parents_runtime(void **state) {
    (void)state;
    for (int i = 0; i < GPUS; i++)
        assert_ok(job_prepare(&gpus[i], &inherited[i]));
    assert_in_child(child_is_told_about_the_fork);
}

/* Runs after the runtimes' own exit handlers, as the destructor of a host's global object does. */
static void release_at_exit(void) {
    for (int i = 0; i < GPUS; i++)
        if (job_release(&gpus[i], &inherited[i]) != AW_OK ||
            gpus[i].driver->allocate(gpus[i].context, 1, &inherited[i].memory) == AW_OK)
            _Exit(EXIT_FAILURE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_describe_themselves),
        cmocka_unit_test(both_vendors_and_wave_sizes_work_at_once),
        cmocka_unit_test(each_call_may_fail),
        cmocka_unit_test(a_current_context_is_kept_and_not_pushed_again),
        cmocka_unit_test(the_hosts_capture_survives),
        cmocka_unit_test(queued_work_is_waited_for),
        cmocka_unit_test(limits_are_reported_with_their_numbers),
        cmocka_unit_test(compilers_explain_themselves),
        cmocka_unit_test(code_suits_its_target),
        cmocka_unit_test(tensor_maps_pass_their_layout_on),
        cmocka_unit_test(a_child_never_calls_its_parents_runtime),
    };
    atexit(release_at_exit);
    return cmocka_run_group_tests(tests, start_all, NULL);
}
