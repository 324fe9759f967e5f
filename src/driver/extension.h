/* A group of a vendor's functions that the library can do without, bound on first use. */
#ifndef AW_DRIVER_EXTENSION_H
#define AW_DRIVER_EXTENSION_H

#include "driver/library.h"

typedef struct aw_extension {
    const aw_library *library;
    const char *const *symbols; /* ends with NULL */
    void *table;
    size_t table_bytes;
    atomic_bool bound;
} aw_extension;

/* Defines the table `name` of the functions in `list`, and `name_extension`, which fills it. */
#define AW_EXTENSION(name, library, list)                                                          \
    static struct { list(AW_SYMBOL_FIELD) }(name);                                                 \
    static aw_extension name##_extension = {                                                       \
        &(library), (const char *const[]){list(AW_SYMBOL_NAME) NULL}, &(name), sizeof(name)}

/* AW_UNSUPPORTED where the library lacks one of them. */
aw_status aw_extension_bind(aw_extension *extension);

#endif
