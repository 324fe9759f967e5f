#include "base/settings.h"

#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>

aw_status aw_settings_read(aw_settings *settings) {
    const char *device = aw_os_variable("ANYWAVE_DEVICE");
    const char *isa = aw_os_variable("ANYWAVE_CPU_ISA");
    const char *threads = aw_os_variable("ANYWAVE_THREADS");
    *settings = (aw_settings){.workspace_limit = (size_t)1 << 30};
    snprintf(settings->device, sizeof settings->device, "%s", device ? device : "");
    snprintf(settings->cpu_isa, sizeof settings->cpu_isa, "%s", isa ? isa : "");
    settings->threads = threads ? (int32_t)strtol(threads, NULL, 10) : 0;
    return AW_OK;
}
