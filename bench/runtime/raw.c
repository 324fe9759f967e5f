#include "raw.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { CU_STREAM_NON_BLOCKING = 1 };

struct raw_functions raw_driver;
void *raw_context, *raw_stream;
int raw_device;

void raw_check(int result, const char *function) {
    if (!result)
        return;
    fprintf(stderr, "%s failed with error %d\n", function, result);
    exit(1);
}

void raw_open(int ordinal) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return;
#define BIND(name, parameters)                                                                     \
    raw_check(!(*(void **)&raw_driver.name = dlsym(library, #name)), #name);
    RAW_FUNCTIONS(BIND)
    raw_device = ordinal;
    RAW(cuDevicePrimaryCtxRetain, &raw_context, ordinal);
    RAW(cuCtxSetCurrent, raw_context);
    RAW(cuStreamCreate, &raw_stream, CU_STREAM_NON_BLOCKING);
}
