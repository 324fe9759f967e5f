/* Finds a vendor's shared library at run time, and fills a table with its functions.
 *
 * A library's functions are listed once, as X(result, name, (parameters)). The list gives the
 * table's fields through AW_SYMBOL_FIELD, and their names through AW_SYMBOL_NAME.
 */
#ifndef AW_DRIVER_LIBRARY_H
#define AW_DRIVER_LIBRARY_H

#include "base/os_library.h"

#include <stdatomic.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define AW_SYMBOL_FIELD(result, name, parameters) result(*name) parameters;
#define AW_SYMBOL_NAME(result, name, parameters) #name,

/* The lists end with NULL. */
typedef struct aw_library_desc {
    const char *title;    /* "NVRTC" */
    const char *cure;     /* what to install */
    const char *variable; /* names the file outright, and then nothing else is tried */
    const char *const *files;
    /* Shell patterns, tried after the system's own search. One may begin with a variable, as in
     * "$CUDA_HOME/lib64", or with "$PIP", which is each folder of Python packages. */
    const char *const *folders;
    const char *const *symbols;
    void *table; /* a function pointer for each symbol */
} aw_library_desc;

/* Start from {0}. A library is looked for once, and never closed. */
typedef struct aw_library {
    atomic_bool settled;
    void *handle;
    char file[AW_PATH_BYTES]; /* with links resolved */
    char failure[AW_MESSAGE_BYTES];
} aw_library;

/* Prefers a copy that the process has loaded, and then one in the folder of `neighbour`, so that
 * the parts of a toolkit come from one release. Fails with AW_NO_DEVICE, and a message that lists
 * what was tried. */
aw_status aw_library_load(aw_library *library, const aw_library_desc *desc,
                          const aw_library *neighbour);

/* Fills a further table from a loaded library. A missing symbol gives AW_UNSUPPORTED. */
aw_status aw_library_bind(const aw_library *library, const char *const *symbols, void *table);

/* Opens a file that the library will ask for by name, and that lies beside it, if it does. */
void aw_library_preload(const aw_library *library, const char *file);

#endif
