/* A NumPy file. */
#include "fuzz.h"

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)bytes, (void)count, (void)path;
    fuzz_vectors(".npy");
}
