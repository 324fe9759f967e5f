/* What the fuzz targets share. Each of targets/NAME.c defines fuzz(). */
#ifndef AW_TESTS_FUZZ_H
#define AW_TESTS_FUZZ_H

#include <anywave/anywave.h>

/* `path` is a file that holds the same bytes, which are followed by a zero. */
void fuzz(const char *bytes, size_t count, const char *path);

/* Ends the run with the library's message, unless the claim holds. */
#define REQUIRE(claim) fuzz_require(claim, #claim)
void fuzz_require(bool holds, const char *claim);

/* Printed with a broken claim. */
extern const char *fuzz_subject;

/* Another name for the input file, for readers that go by the ending. It lasts until the next. */
const char *fuzz_path_with(const char *ending);

/* A problem that was accepted must survive its own spelling, and get only sound offers. */
void fuzz_problem(const aw_problem *problem);

/* Reads the input as the command reads vectors from a file with that ending. */
void fuzz_vectors(const char *ending);

#endif
