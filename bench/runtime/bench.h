/* What the runtime's benchmarks share: a device, a clock and a table. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <anywave/anywave.h>

#define MIB ((size_t)1 << 20)

/* Ends the program with the library's message if the call fails. */
#define CHECK(call) bench_check(call, #call)
void bench_check(aw_status status, const char *call);

extern aw_device *device;
extern aw_stream *stream;

/* Opens the device that the arguments name, or the best, and the raw driver if it is CUDA's. */
void bench_start(int argc, char **argv);

double bench_seconds(void);
double bench_median(double *values, int count);

/* Does something `count` times, and waits for the device. */
typedef void (*bench_fn)(int count);

/* Prints the median microseconds for each time, over rounds in which the two take turns. `raw` may
 * be NULL, and is left out where there is no raw driver. */
void bench_compare(const char *what, bench_fn ours, bench_fn raw, int count);

/* A `raw` that is NAN is left blank. */
void bench_row(const char *what, const char *unit, double ours, double raw);

#endif
