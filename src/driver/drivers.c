#include "driver/driver.h"

extern const aw_driver aw_cpu_driver;

static const struct {
    const char *name;
    const aw_driver *driver;
} backends[] = {
    [AW_CPU] = {"cpu", &aw_cpu_driver},
};

const aw_driver *aw_driver_of(aw_backend backend) {
    return (unsigned)backend < AW_COUNT(backends) ? backends[backend].driver : NULL;
}

const char *aw_backend_name(aw_backend backend) {
    return (unsigned)backend < AW_COUNT(backends) ? backends[backend].name : NULL;
}
