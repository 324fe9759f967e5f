#include "base/os.h"

#include <stdlib.h>
#include <time.h>

double aw_os_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *aw_os_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
