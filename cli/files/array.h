/* An array of numbers in a mapped file, of any type, order and alignment. */
#ifndef AW_CLI_ARRAY_H
#define AW_CLI_ARRAY_H

#include <anywave/core.h>

typedef struct number_type {
    char kind; /* 'f', 'i' or 'u', as in NumPy */
    int bytes;
    bool big_endian;
} number_type;

typedef struct stored_array {
    const char *path;
    const char *file;
    int64_t file_bytes;

    int64_t start; /* of element 0 */
    number_type type;
    int rank;
    int64_t shape[AW_MAX_RANK], steps[AW_MAX_RANK]; /* the steps are in bytes */
} stored_array;

/* Whatever their case. */
bool has_suffix(const char *path, const char *suffix);

/* Maps a file, for the caller to say what it holds. */
stored_array array_open(const char *path);
void array_close(stored_array *array);

/* Ends the program unless the file has so many bytes. */
void array_require(const stored_array *array, int64_t bytes);

/* Gives the array dense steps, checks that the file holds it, and returns where it ends. */
int64_t array_lay_out(stored_array *array, bool column_major);

/* These convert `count` elements, from number `first` in row-major order. */
void array_floats(const stored_array *array, int64_t first, int64_t count, float *to);
void array_integers(const stored_array *array, int64_t first, int64_t count, int64_t *to);

#endif
