/* Entry points that are one expression, in which `device` is the current one. */
#ifndef SIM_ENTRY_POINTS_H
#define SIM_ENTRY_POINTS_H

#include "standin/core.h"

#define CUDA(name, parameters, call)                                                               \
    int name parameters {                                                                          \
        SIM_CUDA_ENTRY();                                                                          \
        return call;                                                                               \
    }

#define HIP(name, parameters, call)                                                                \
    int name parameters {                                                                          \
        SIM_HIP_ENTRY();                                                                           \
        return device ? sim_hip_result(call) : SIM_NO_DEVICE;                                      \
    }

#endif
