/* A file of vectors, under each suffix in turn. */
#include "fuzz.h"

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)bytes, (void)count, (void)path;
    static const char *const endings[] = {".fvecs", ".ivecs", ".bvecs", ".fbin", ".f16bin",
                                          ".ibin",  ".u8bin", ".i8bin", NULL};
    for (const char *const *ending = endings; *ending; ending++)
        fuzz_vectors(*ending);
}
