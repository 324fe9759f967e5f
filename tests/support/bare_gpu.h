/* A GPU through its driver alone, with none of the runtime above it. */
#ifndef AW_TESTS_BARE_GPU_H
#define AW_TESTS_BARE_GPU_H

#include "driver/driver.h"

typedef struct bare_gpu {
    const aw_driver *driver;
    void *context;
    aw_device_info info;
} bare_gpu;

#define ON(gpu, function, ...) (gpu)->driver->function((gpu)->context, __VA_ARGS__)

aw_status bare_gpu_start(aw_backend backend, int32_t ordinal, bare_gpu *gpu);

/* Compiles the kernel named `kernel`, with tile/base.cuh before it. The caller unloads *module
 * whenever it is set. */
aw_status bare_gpu_load(const bare_gpu *gpu, const char *source, void **module, void **function);

/* Runs a function in a child process, and asserts that it returns true and exits cleanly. */
void assert_in_child(bool (*function)(void));

#endif
