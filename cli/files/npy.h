/* NumPy's .npy files. */
#ifndef AW_CLI_NPY_H
#define AW_CLI_NPY_H

#include "array.h"

#include <stdio.h>

/* Of floats or integers, in either byte order and either order of axes. */
stored_array npy_open(const char *path);

/* For row-major data. `descr` is such as "<f4", and `shape` such as "2, 3". */
void npy_write_header(FILE *file, const char *descr, const char *shape);

#endif
