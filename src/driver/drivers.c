#include "driver/driver.h"

extern const aw_driver aw_cpu_driver, aw_cuda_driver, aw_hip_driver;

static const struct {
    const char *name;
    const aw_driver *driver;
} backends[] = {
    [AW_CPU] = {"cpu", &aw_cpu_driver},
    [AW_CUDA] = {"cuda", &aw_cuda_driver},
    [AW_HIP] = {"hip", &aw_hip_driver},
};

const aw_driver *aw_driver_of(aw_backend backend) {
    return (unsigned)backend < AW_COUNT(backends) ? backends[backend].driver : NULL;
}

const char *aw_backend_name(aw_backend backend) {
    return (unsigned)backend < AW_COUNT(backends) ? backends[backend].name : NULL;
}
