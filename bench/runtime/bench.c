#include "bench.h"

#include "raw.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 31 };

aw_device *device;
aw_stream *stream;

void bench_check(aw_status status, const char *call) {
    if (status == AW_OK)
        return;
    fprintf(stderr, "%s: %s\n", call, aw_last_error());
    exit(1);
}

void bench_start(int argc, char **argv) {
    if (argc > 2) {
        fprintf(stderr, "usage: %s [cpu|cuda:N|hip:N]\n", argv[0]);
        exit(2);
    }
    aw_device_info info = {.size = sizeof info};
    CHECK(aw_device_open(argc > 1 ? argv[1] : NULL, &device));
    CHECK(aw_device_describe(device, &info));
    CHECK(aw_stream_create(device, &stream));
    if (info.backend == AW_CUDA)
        raw_open(info.ordinal);
    printf("%s: %s\n%-64s %10s %10s %9s\n", info.id, info.name, "", "anywave", "driver",
           "ours/raw");
}

double bench_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

static double microseconds_each(bench_fn run, int count) {
    double start = bench_seconds();
    run(count);
    return 1e6 * (bench_seconds() - start) / count;
}

void bench_compare(const char *what, bench_fn ours, bench_fn raw, int count) {
    double our_times[ROUNDS], raw_times[ROUNDS];
    bool both = raw && raw_stream;
    for (int round = 0; round < ROUNDS; round++) {
        our_times[round] = microseconds_each(ours, count);
        raw_times[round] = both ? microseconds_each(raw, count) : 0;
    }
    bench_row(what, "us", bench_median(our_times, ROUNDS),
              both ? bench_median(raw_times, ROUNDS) : NAN);
}

void bench_row(const char *what, const char *unit, double ours, double raw) {
    printf("%-59s %4s %10.3f", what, unit, ours);
    if (!isnan(raw))
        printf(" %10.3f", raw);
    if (raw > 0)
        printf(" %9.3f", ours / raw);
    printf("\n");
    fflush(stdout);
}
