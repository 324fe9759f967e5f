/* What the user has chosen. */
#ifndef AW_BASE_SETTINGS_H
#define AW_BASE_SETTINGS_H

#include "base/status.h"

typedef struct aw_settings {
    char device[16];  /* "" for the best one */
    char cpu_isa[16]; /* the best instruction set that may be used; "" for any */
    int32_t threads;  /* 0 for every core that the process may use */
    size_t workspace_limit;
} aw_settings;

/* A snapshot. A bad value fails, with a message that names the good ones. */
aw_status aw_settings_read(aw_settings *settings);

#endif
