/* A library with one kernel, for bench_registry to load. */
#include "kernel.h"

STORE_MODULE(LIBRARY_KERNEL)
