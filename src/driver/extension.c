#include "driver/extension.h"

#include "base/memory.h"
#include "base/os.h"

#include <string.h>

aw_status aw_extension_bind(aw_extension *extension) {
    static aw_mutex lock = AW_MUTEX_INIT;
    if (extension->bound)
        return AW_OK;
    /* Looking symbols up waits for the dynamic loader, so no lock of ours is held meanwhile. */
    void *table = aw_host_new(extension->table_bytes);
    if (!table)
        return AW_OUT_OF_MEMORY;
    aw_status status = aw_library_bind(extension->library, extension->symbols, table);
    aw_lock(&lock);
    if (status == AW_OK && !extension->bound) {
        memcpy(extension->table, table, extension->table_bytes);
        extension->bound = true;
    }
    aw_unlock(&lock);
    aw_host_free(table);
    return status;
}
