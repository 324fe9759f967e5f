/* Files of vectors, told apart by their suffixes.
 *
 *     .fvecs .ivecs .bvecs               each row is its length as an i32, then its values
 *     .fbin .f16bin .ibin .u8bin .i8bin  the rows and their length as two u32, then the values
 *     .npy                               a matrix, or one vector
 */
#ifndef AW_CLI_VECTORS_H
#define AW_CLI_VECTORS_H

#include "array.h"

/* The array is [vectors, dimension]. */
stored_array vectors_open(const char *path);

/* So that long work does not end in finding that it cannot be saved. */
void check_writable(const char *path);

/* Ends the program unless results of that kind can go there. */
void vectors_check_output(const char *path, bool ids);

/* `values` are i64 ids, or else floats. */
void vectors_write(const char *path, bool ids, const void *values, int64_t rows, int64_t columns);

#endif
