/* What the user has chosen. settings_table.c has a row for each field. */
#ifndef AW_BASE_SETTINGS_H
#define AW_BASE_SETTINGS_H

#include "base/status.h"

#include <anywave/plan.h>
#include <anywave/settings.h>

typedef enum aw_switch { AW_SWITCH_AUTO, AW_SWITCH_ON, AW_SWITCH_OFF } aw_switch;

typedef enum aw_enforce {
    AW_ENFORCE_NONE,
    AW_ENFORCE_DB_UPDATE,
    AW_ENFORCE_SEARCH,
    AW_ENFORCE_SEARCH_DB_UPDATE,
    AW_ENFORCE_DB_CLEAN,
} aw_enforce;

typedef enum aw_gemm_backend { AW_GEMM_BUILTIN, AW_GEMM_BLAS, AW_GEMM_BLASLT } aw_gemm_backend;

enum { AW_SETTING_WORD = 16 };

/* Paths are too long to copy on a hot path: aw_setting_describe gives them. */
typedef struct aw_settings {
    uint64_t generation;           /* never 0; changes whenever any setting may have */
    char device[AW_SETTING_WORD];  /* "" for the best one */
    char cpu_isa[AW_SETTING_WORD]; /* the best instruction set that may be used; "" for any */
    int32_t threads;               /* 0 for every core that the process may use */
    aw_find_mode find_mode;
    aw_enforce find_enforce;
    int32_t search_budget; /* milliseconds */
    aw_gemm_backend gemm_backend;
    aw_switch virtual_memory, native_graphs;
    size_t workspace_limit, kernel_cache_limit, pool_limit; /* SIZE_MAX for unlimited */
    aw_log_level log;
    bool log_given;
} aw_settings;

/* A snapshot, for the price of one copy. A bad value fails, and the message names the good ones. */
aw_status aw_settings_read(aw_settings *settings);

/* Starts a new generation, which drops whatever has been cached on the strength of the last. */
void aw_settings_invalidate(void);

#endif
