/* Shared libraries, and the two events after which a vendor's library must not be called. */
#ifndef AW_BASE_OS_LIBRARY_H
#define AW_BASE_OS_LIBRARY_H

#include "base/status.h"

enum { AW_PATH_BYTES = 1024 };

/* Opens a file by path, or by name wherever the system looks. NULL comes with the message set. */
void *aw_os_library_open(const char *file);

/* Opens a library only if one of that name is in the process already. */
void *aw_os_library_reopen(const char *name);

/* Opens the last file, in version order, that matches a shell pattern and can be opened.
 * AW_NOT_FOUND means that none matches. */
aw_status aw_os_library_open_matching(const char *pattern, void **library);

void aw_os_library_close(void *library);
void *aw_os_library_symbol(void *library, const char *name);

/* The file that holds a loaded address, with links resolved; "" if that is unknown. */
void aw_os_library_file(const void *address, char path[AW_PATH_BYTES]);

/* The forks that lie between this process and the one that first called this function. */
int aw_os_fork_depth(void);

/* Has `function` called at exit, before the destructors of every library loaded so far. */
void aw_os_at_exit(void (*function)(void));

#endif
