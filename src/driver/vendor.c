#include "driver/vendor.h"

#include "base/memory.h"
#include "base/os_library.h"

aw_status aw_owner_claim(aw_owner *owner, const char *runtime) {
    int ours = aw_os_fork_depth() + 1, theirs = owner->depth;
    if (!theirs)
        owner->depth = ours;
    else if (theirs != ours)
        return AW_FAIL(AW_NO_DEVICE,
                       "%s was started before this process forked, and a child cannot use it; fork "
                       "first, or spawn the child",
                       runtime);
    return AW_OK;
}

aw_status aw_compile_failure(void *program, int (*size)(void *, size_t *),
                             int (*read)(void *, char *), const char *name, const char *target) {
    size_t bytes = 0;
    char *log = size(program, &bytes) == 0 ? aw_host_new(bytes + 1) : NULL;
    bool logged = log && read(program, log) == 0 && *log;
    aw_set_error("%s does not compile for %s: %s\n%s", name, target, aw_last_error(),
                 logged ? log : "There is no log; check that TMPDIR can be written to.");
    aw_host_free(log);
    return AW_COMPILE_ERROR;
}

aw_status aw_launch_failure(aw_status status, const aw_launch_shape *shape) {
    return AW_FAIL(status,
                   "%s, for %u x %u x %u blocks of %u threads with %u bytes of shared memory",
                   aw_last_error(), shape->grid[0], shape->grid[1], shape->grid[2], shape->threads,
                   shape->shared_bytes);
}
