/* The library's own GPU kernels, as source. The build embeds every .cu, .cuh and _args.h file. */
#ifndef AW_RUNTIME_SOURCE_H
#define AW_RUNTIME_SOURCE_H

#include "base/text.h"

/* One variant of a kernel. */
typedef struct aw_kernel_spec {
    const char *file;  /* below src/ */
    const char *entry; /* the extern "C" name */
    char defines[256]; /* "ROWS=128 COLUMNS=64 " */
} aw_kernel_spec;

void aw_kernel_define(aw_kernel_spec *spec, const char *name, int64_t value);

/* Appends a whole translation unit: AW_WAVE_SIZE, the defines, and the file with its includes in
 * place. Includes are written "tile/base.cuh", from src/; a file goes in wherever it is named, so
 * each header has a guard. */
aw_status aw_kernel_source(const aw_kernel_spec *spec, int32_t wave_size, aw_text *source);

typedef struct aw_embedded_file {
    const char *path;
    const char *text;
} aw_embedded_file;

/* Ends with a NULL path. */
extern const aw_embedded_file aw_embedded_files[];

#endif
