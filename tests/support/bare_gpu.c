#include "support/bare_gpu.h"

#include "base/memory.h"
#include "runtime/source.h"
#include "support/testing.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

aw_status bare_gpu_start(aw_backend backend, int32_t ordinal, bare_gpu *gpu) {
    int32_t count = 0;
    *gpu = (bare_gpu){aw_driver_of(backend), .info = {.backend = backend, .ordinal = ordinal}};
    AW_TRY(gpu->driver->count(&count));
    AW_TRY(gpu->driver->describe(ordinal, &gpu->info));
    return gpu->driver->start(ordinal, &gpu->context);
}

aw_status bare_gpu_load(const bare_gpu *gpu, const char *source, void **module, void **function) {
    aw_text text = {0};
    aw_blob code;
    assert_ok(aw_kernel_source(&(aw_kernel_spec){"tile/base.cuh"}, gpu->info.wave_size, &text));
    aw_text_print(&text, "#line 1 \"test\"\n%s", source);
    aw_status status =
        gpu->driver->compiler->compile(text.chars, "kernel", gpu->info.target, &code);
    aw_host_free(text.chars);
    AW_TRY(status);
    status = ON(gpu, module_load, code.bytes, code.size, module);
    aw_host_free(code.bytes);
    AW_TRY(status);
    return ON(gpu, module_function, *module, "kernel", function);
}

void assert_in_child(bool (*function)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        signal(SIGSEGV, SIG_DFL); /* cmocka's handler would go on to the next test */
        bool passed = function();
        if (!passed)
            fprintf(stderr, "the child's last error: %s\n", aw_last_error());
        exit(!passed);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
