/* NVIDIA's driver, called directly: the peer of these benchmarks. */
#ifndef BENCH_RAW_H
#define BENCH_RAW_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#define RAW_FUNCTIONS(X)                                                                           \
    X(cuDevicePrimaryCtxRetain, (void **context, int device))                                      \
    X(cuCtxSetCurrent, (void *context))                                                            \
    X(cuMemGetInfo_v2, (size_t *free, size_t *total))                                              \
    X(cuStreamCreate, (void **stream, unsigned flags))                                             \
    X(cuStreamSynchronize, (void *stream))                                                         \
    X(cuDeviceGetDefaultMemPool, (void **pool, int device))                                        \
    X(cuMemPoolSetAttribute, (void *pool, int attribute, void *value))                             \
    X(cuMemPoolGetAttribute, (void *pool, int attribute, void *value))                             \
    X(cuMemPoolTrimTo, (void *pool, size_t keep))                                                  \
    X(cuMemAllocAsync, (void **memory, size_t bytes, void *stream))                                \
    X(cuMemFreeAsync, (void *memory, void *stream))                                                \
    X(cuModuleLoadData, (void **module, const void *code))                                         \
    X(cuModuleGetFunction, (void **function, void *module, const char *name))                      \
    X(cuLaunchKernel, (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,          \
                       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,      \
                       void *stream, void **parameters, void **extra))                             \
    X(cuStreamBeginCapture_v2, (void *stream, int mode))                                           \
    X(cuStreamEndCapture, (void *stream, void **graph))                                            \
    X(cuGraphInstantiateWithFlags, (void **executable, void *graph, unsigned long long flags))     \
    X(cuGraphLaunch, (void *executable, void *stream))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define RAW_FIELD(name, parameters) int(*name) parameters;

extern struct raw_functions { RAW_FUNCTIONS(RAW_FIELD) } raw_driver;

/* NULL unless the driver is open. */
extern void *raw_context, *raw_stream;
extern int raw_device;

/* Makes the device's context current, as in any program that uses CUDA itself. */
void raw_open(int ordinal);

/* Ends the program if the call fails. */
#define RAW(function, ...) raw_check(raw_driver.function(__VA_ARGS__), #function)
void raw_check(int result, const char *function);

#endif
