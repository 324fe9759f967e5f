/* Finding the vendors' libraries, and using the real ones where they are installed. */
#include "base/memory.h"
#include "base/text.h"
#include "driver/cuda/api.h"
#include "driver/hip/api.h"
#include "support/bare_gpu.h"
#include "support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCRATCH BUILD_DIR "/test-libraries"
#define PACKAGES SCRATCH "/lib/python3.12/site-packages"

static struct { double (*cbrt)(double); } found;

/* The C library's own libm, under another name, plays the vendor's library. */
static const aw_library_desc toy = {
    .title = "Toy",
    .cure = "install it",
    .variable = "TOY_LIBRARY",
    .files = (const char *const[]){"libtoy.so.2", "libtoy.so.1", NULL},
    .folders = (const char *const[]){"$TOY_HOME/lib", SCRATCH "/toy-*", "$PIP/toy", NULL},
    .symbols = (const char *const[]){"cbrt", NULL},
    .table = &found,
};

static int clear_scratch(void **state) {
    (void)state;
    found.cbrt = NULL;
    unsetenv("TOY_LIBRARY");
    setenv("TOY_HOME", SCRATCH "/home", 1);
    setenv("VIRTUAL_ENV", SCRATCH, 1);
    return system("rm -rf '" SCRATCH "'");
}

static void install(const void *function, const char *folder, const char *name) {
    char file[AW_PATH_BYTES], command[4 * AW_PATH_BYTES] = "";
    aw_os_library_file(function, file);
    aw_append(command, sizeof command, "mkdir -p '%s' && cp '%s' '%s/%s'", folder, file, folder,
              name);
    assert_int_equal(system(command), 0);
}

static const void *libm(void) {
    return aw_os_library_symbol(aw_os_library_open("libm.so.6"), "cbrt");
}

static void a_failure_lists_what_was_tried(void **state) {
    (void)state;
    static aw_library library;
    install((const void *)_cmocka_run_group_tests, SCRATCH "/toy-1", "libtoy.so.1");
    assert_int_equal(system("echo text > '" SCRATCH "/toy-1/libtoy.so.2'"), 0);
    const char *wanted[] = {"install it, or set TOY_LIBRARY",
                            "libtoy.so.2, libtoy.so.1",
                            SCRATCH "/home/lib",
                            SCRATCH "/lib/python3*/site-packages/toy",
                            "toy-1/libtoy.so.2: ",
                            "libtoy.so.1 lacks cbrt"};
    for (int i = 0; i < AW_COUNT(wanted); i++)
        assert_fails(aw_library_load(&library, &toy, NULL), AW_NO_DEVICE, wanted[i]);
    assert_null(found.cbrt);
}

static void places_are_tried_in_order(void **state) {
    (void)state;
    static aw_library pip, newest, beside, named;
    install(libm(), PACKAGES "/toy", "libtoy.so.1");
    assert_ok(aw_library_load(&pip, &toy, NULL));
    assert_non_null(strstr(pip.file, "site-packages/toy"));
    assert_true(fabs(found.cbrt(27) - 3) < 1e-12);

    install(libm(), SCRATCH "/toy-9", "libtoy.so.1");
    install(libm(), SCRATCH "/toy-10", "libtoy.so.1");
    assert_ok(aw_library_load(&newest, &toy, NULL));
    assert_non_null(strstr(newest.file, "toy-10"));

    assert_ok(aw_library_load(&beside, &toy, &pip));
    assert_string_equal(beside.file, pip.file);

    setenv("TOY_LIBRARY", SCRATCH "/absent.so", 1);
    assert_fails(aw_library_load(&named, &toy, NULL), AW_NO_DEVICE, "absent.so");

    void *more[2] = {0};
    assert_fails(aw_library_bind(&pip, (const char *[]){"erf", "absent", NULL}, more),
                 AW_UNSUPPORTED, "lacks absent");
    assert_null(more[0]);
}

static void a_loaded_library_comes_first(void **state) {
    (void)state;
    static aw_library neighbour, library;
    aw_library_desc desc = toy;
    desc.files = (const char *const[]){"libm.so.6", NULL};
    install(libm(), SCRATCH "/toy-3", "libtoy.so.1");
    install(libm(), SCRATCH "/toy-3", "libm.so.6");
    assert_ok(aw_library_load(&neighbour, &toy, NULL));
    assert_ok(aw_library_load(&library, &desc, &neighbour));
    assert_ptr_equal((const void *)found.cbrt, libm());
}

static bool says(aw_status status, aw_status wanted, const char *text) {
    return status == wanted && strstr(aw_last_error(), text);
}

static bool falls_back_to_the_cpu(void) {
    const char *variables[] = {"ANYWAVE_CUDA_LIBRARY", "ANYWAVE_NVRTC_LIBRARY",
                               "ANYWAVE_HIP_LIBRARY", "ANYWAVE_HIPRTC_LIBRARY"};
    for (int i = 0; i < AW_COUNT(variables); i++)
        setenv(variables[i], SCRATCH "/absent.so", 1);
    aw_device *best = NULL, *cpu = NULL;
    const char *version = NULL;
    return says(aw_device_open("cuda", &best), AW_NO_DEVICE, variables[0]) &&
           says(aw_nvrtc.version(&version), AW_NO_DEVICE, variables[1]) &&
           says(aw_device_open("hip", &best), AW_NO_DEVICE, variables[2]) &&
           says(aw_hiprtc.version(&version), AW_NO_DEVICE, variables[3]) &&
           aw_device_open(NULL, &best) == AW_OK && aw_device_open("cpu", &cpu) == AW_OK &&
           best == cpu;
}

static void the_cpu_works_with_no_library(void **state) {
    (void)state;
    assert_in_child(falls_back_to_the_cpu);
}

/* A library that is present but lacks a symbol is a failure, and no reason to skip. */
static void skip_if_absent(aw_status status) {
    if (status == AW_NO_DEVICE && !strstr(aw_last_error(), " lacks "))
        skip();
    assert_ok(status);
}

static void the_real_hip_has_every_symbol(void **state) {
    (void)state;
    int32_t count = -1;
    skip_if_absent(aw_hip_load());
    aw_status status = aw_device_count(AW_HIP, &count);
    if (access("/dev/kfd", F_OK) != 0) {
        assert_fails(status, AW_NO_DEVICE, "hipErrorNoDevice");
        assert_int_equal(count, 0);
    }
}

/* The toolkit has a stub of the driver, with all of its symbols, for linking. */
static void the_real_cuda_has_every_symbol(void **state) {
    (void)state;
    static const char stub[] = "/usr/local/cuda/lib64/stubs/libcuda.so";
    static aw_library library = {.file = "the stub"};
    aw_cuda_functions functions;
    library.handle = aw_os_library_open(stub);
    if (!library.handle)
        skip();
    assert_ok(aw_library_bind(&library, (const char *[]){AW_CUDA_FUNCTIONS(AW_SYMBOL_NAME) NULL},
                              &functions));
}

/* Gives AW_OK if the code holds `mark`. */
static aw_status compile(const aw_compiler *compiler, const char *target, const char *body,
                         const char *mark) {
    char source[256] = "";
    aw_blob code;
    aw_append(source, sizeof source, "extern \"C\" __global__ void k(int *x) { %s; }", body);
    AW_TRY(compiler->compile(source, "k", target, &code));
    bool marked = memmem(code.bytes, code.size, mark, strlen(mark));
    aw_host_free(code.bytes);
    return marked ? AW_OK : AW_FAIL(AW_NOT_FOUND, "the code lacks %s", mark);
}

static void the_real_hiprtc_is_kept_from_crashing(void **state) {
    (void)state;
    const char *version = NULL;
    skip_if_absent(aw_hiprtc.version(&version));
    assert_ok(compile(&aw_hiprtc, "gfx90a:sramecc+:xnack-", "*x = threadIdx.x", "sramecc+:xnack-"));
    assert_fails(compile(&aw_hiprtc, "gfx1100", "oops", ""), AW_COMPILE_ERROR, "'oops'");
    assert_fails(compile(&aw_hiprtc, "gfx9999", "", ""), AW_UNSUPPORTED, "gfx9999");
    assert_fails(compile(&aw_hiprtc, "gfx1100:xnack+", "", ""), AW_UNSUPPORTED, "xnack");
}

static void the_real_nvrtc_makes_cubins_or_ptx(void **state) {
    (void)state;
    const char *version = NULL;
    skip_if_absent(aw_nvrtc.version(&version));
    assert_ok(compile(&aw_nvrtc, "sm_90", "asm(\"wgmma.fence.sync.aligned;\")", "\177ELF"));
    assert_ok(compile(&aw_nvrtc, "sm_990", "*x = 1", ".entry k"));
    assert_fails(compile(&aw_nvrtc, "sm_80", "oops", ""), AW_COMPILE_ERROR, "\"oops\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_failure_lists_what_was_tried, clear_scratch),
        cmocka_unit_test_setup(places_are_tried_in_order, clear_scratch),
        cmocka_unit_test_setup(a_loaded_library_comes_first, clear_scratch),
        cmocka_unit_test(the_cpu_works_with_no_library),
        cmocka_unit_test(the_real_hip_has_every_symbol),
        cmocka_unit_test(the_real_hiprtc_is_kept_from_crashing),
        cmocka_unit_test(the_real_nvrtc_makes_cubins_or_ptx),
        cmocka_unit_test(the_real_cuda_has_every_symbol),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
