/* Whether the registry slows as it fills: look-ups among many kernels, and loads of many libraries.
 * The raw driver loads the same code, with no library around it. */
#include "bench.h"
#include "kernel.h"
#include "raw.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_KERNELS = 10000, LOOK_UPS = 100000, LIBRARIES = 100, SAMPLE = 11 };

static char names[MOST_KERNELS][16];
static int kernel_count, names_used;

static void require(bool worked, const char *what) {
    if (worked)
        return;
    perror(what);
    exit(1);
}

/* In an order that defeats the prefetcher. */
static void look_ups(int count) {
    aw_kernel *kernel = NULL;
    for (int i = 0; i < count; i++)
        CHECK(
            aw_kernel_find(names[(i * 7919L) % names_used * (kernel_count / names_used)], &kernel));
}

static void time_look_ups(void) {
    static aw_kernel_desc kernels[MOST_KERNELS];
    for (int i = 0; i < MOST_KERNELS; i++) {
        snprintf(names[i], sizeof names[i], "kernel_%05d", i);
        kernels[i] = (aw_kernel_desc)AW_KERNEL(names[i], store_arguments, .cpu = store_on_cpu);
    }
    for (kernel_count = 10; kernel_count <= MOST_KERNELS; kernel_count *= 10) {
        const aw_module_desc desc = {sizeof desc, "many", kernels, kernel_count};
        aw_module *module = NULL;
        char what[64];
        CHECK(aw_module_register(&desc, &module));
        snprintf(what, sizeof what, "a look-up of one of 10 names, among %d kernels", kernel_count);
        names_used = 10;
        bench_compare(what, look_ups, NULL, LOOK_UPS);
        names_used = kernel_count;
        bench_compare("  of every name in turn", look_ups, NULL, LOOK_UPS);
        CHECK(aw_module_unregister(module));
    }
}

/* The library lies beside this program. */
static size_t read_library(char *image, size_t capacity) {
    char self[PATH_MAX] = "", path[PATH_MAX + 32];
    require(readlink("/proc/self/exe", self, sizeof self - 1) > 0, "/proc/self/exe");
    snprintf(path, sizeof path, "%.*s/libbench_library.so", (int)(strrchr(self, '/') - self), self);
    FILE *file = fopen(path, "rb");
    require(file, path);
    size_t bytes = fread(image, 1, capacity, file);
    require(feof(file), path);
    fclose(file);
    return bytes;
}

static void write_file(const char *path, const char *image, size_t bytes) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(image, 1, bytes, file) == bytes && !fclose(file), path);
}

typedef struct costs {
    double open[LIBRARIES], first_launch[LIBRARIES], raw[LIBRARIES];
} costs;

static void time_library(const char *path, const char *name, store_arguments arguments,
                         costs *spent, int i) {
    double start = bench_seconds();
    require(dlopen(path, RTLD_NOW), path);
    double opened = bench_seconds();
    CHECK(aw_launch(name, stream, &one_thread, &arguments, sizeof arguments));
    CHECK(aw_stream_synchronize(stream));
    double launched = bench_seconds();
    if (raw_stream) {
        void *module = NULL, *function = NULL;
        RAW(cuModuleLoadData, &module, store_ptx);
        RAW(cuModuleGetFunction, &function, module, "store");
        RAW(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, raw_stream, (void *[]){&arguments},
            NULL);
        RAW(cuStreamSynchronize, raw_stream);
    }
    spent->open[i] = 1e6 * (opened - start);
    spent->first_launch[i] = 1e6 * (launched - opened);
    spent->raw[i] = raw_stream ? 1e6 * (bench_seconds() - launched) : NAN;
}

static void time_libraries(void) {
    static char image[1 << 20];
    static costs spent;
    char folder[] = "/tmp/anywave-bench-XXXXXX", path[64];
    size_t bytes = read_library(image, sizeof image);
    char *name = memmem(image, bytes, LIBRARY_KERNEL, sizeof LIBRARY_KERNEL);
    store_arguments arguments = {0};
    CHECK(aw_malloc(device, sizeof *arguments.to, (void **)&arguments.to));
    require(name && mkdtemp(folder), folder);
    for (int i = 0; i < LIBRARIES; i++) {
        snprintf(name + strlen(LIBRARY_KERNEL) - 3, 4, "%03d", i);
        snprintf(path, sizeof path, "%s/%d.so", folder, i);
        write_file(path, image, bytes);
        time_library(path, name, arguments, &spent, i);
        unlink(path);
    }
    rmdir(folder);
    for (int first = 0; first + SAMPLE <= LIBRARIES; first += LIBRARIES - SAMPLE) {
        printf("libraries %d to %d\n", first + 1, first + SAMPLE);
        bench_row("  dlopen", "us", bench_median(spent.open + first, SAMPLE), NAN);
        bench_row("  load and first launch", "us", bench_median(spent.first_launch + first, SAMPLE),
                  bench_median(spent.raw + first, SAMPLE));
    }
}

int main(int argc, char **argv) {
    bench_start(argc, argv);
    time_look_ups();
    time_libraries();
    return 0;
}
