/* Prints the f32 GFLOP/s that so many threads reach with nothing but fused multiply-adds, which is
 * the yardstick of search.py. It is built for the processor that builds it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

enum { CHAINS = 12, TURNS = 20000000, ROUNDS = 5, MOST_THREADS = 1024 };

typedef float vec __attribute__((vector_size(4 * LANES)));

static void *work(void *given) {
    volatile float *seed = given;
    vec sums[CHAINS], factor = *seed + (vec){0}, term = *seed + (vec){0};
    for (int i = 0; i < CHAINS; i++)
        sums[i] = factor * (float)i;
    for (int turn = 0; turn < TURNS; turn++)
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + term;
    for (int i = 0; i < CHAINS; i++)
        for (int lane = 0; lane < LANES; lane++)
            *seed = sums[i][lane];
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv) {
    long threads = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MOST_THREADS) {
        fputs("usage: fma_peak THREADS\n", stderr);
        return 2;
    }
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t workers[MOST_THREADS];
        float seeds[MOST_THREADS];
        double start = now();
        for (long i = 0; i < threads; i++) {
            seeds[i] = 0.5F;
            if (pthread_create(&workers[i], NULL, work, &seeds[i]))
                return 1;
        }
        for (long i = 0; i < threads; i++)
            pthread_join(workers[i], NULL);
        double rate = 2e-9 * LANES * CHAINS * TURNS * (double)threads / (now() - start);
        best = rate > best ? rate : best;
    }
    printf("%.0f\n", best);
    return 0;
}
