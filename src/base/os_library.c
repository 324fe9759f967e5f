#include "base/os_library.h"

#include "base/os.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *aw_os_library_open(const char *file) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        aw_set_error("%s", dlerror());
    return library;
}

void *aw_os_library_reopen(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
}

static int newest_first(const void *a, const void *b) {
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

aw_status aw_os_library_open_matching(const char *pattern, void **library) {
    glob_t found;
    *library = NULL;
    if (glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found) != 0)
        return AW_FAIL(AW_NOT_FOUND, "no file matches %s", pattern);
    qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
    for (size_t i = 0; i < found.gl_pathc && !*library; i++)
        *library = aw_os_library_open(found.gl_pathv[i]);
    globfree(&found);
    return *library ? AW_OK : AW_IO_ERROR;
}

void aw_os_library_close(void *library) {
    dlclose(library);
}

void *aw_os_library_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

void aw_os_library_file(const void *address, char path[AW_PATH_BYTES]) {
    Dl_info info;
    char resolved[PATH_MAX];
    bool known = dladdr(address, &info) && realpath(info.dli_fname, resolved);
    if (!known || snprintf(path, AW_PATH_BYTES, "%s", resolved) >= AW_PATH_BYTES)
        *path = '\0';
}

static int fork_depth; /* written only in a new child, which has one thread */

static void note_fork(void) {
    fork_depth++;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

int aw_os_fork_depth(void) {
    static aw_once once = AW_ONCE_INIT;
    aw_call_once(&once, watch_forks);
    return fork_depth;
}

void aw_os_at_exit(void (*function)(void)) {
    atexit(function);
}
