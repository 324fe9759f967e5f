/* Settings and the log.
 *
 * A setting takes its value from the first of: aw_setting_set, its ANYWAVE_ variable, MIOpen's
 * variable, the settings file, and its default. docs/settings.md lists them.
 */
#ifndef ANYWAVE_SETTINGS_H
#define ANYWAVE_SETTINGS_H

#include <anywave/core.h>

typedef enum aw_origin {
    AW_ORIGIN_DEFAULT = 0,
    AW_ORIGIN_FILE = 1,
    AW_ORIGIN_MIOPEN = 2,
    AW_ORIGIN_ENVIRONMENT = 3,
    AW_ORIGIN_API = 4,
} aw_origin;

AW_API const char *aw_origin_name(aw_origin origin);

#define AW_SETTING_TEXT 1024

typedef struct aw_setting_info {
    size_t size;
    const char *name;
    const char *help;
    aw_origin origin;
    char place[AW_SETTING_TEXT]; /* the variable or the file that gave the value, or "" */
    char value[AW_SETTING_TEXT]; /* a word, a path, or a plain number of bytes or milliseconds */
} aw_setting_info;

/* "find_mode", "workspace_limit" and so on; NULL past the last setting. */
AW_API const char *aw_setting_name(int32_t index);

/* The caller sets info->size. */
AW_API aw_status aw_setting_describe(const char *name, aw_setting_info *info);

/* Sets a value for this process; NULL withdraws it. Existing plans keep their choices. */
AW_API aw_status aw_setting_set(const char *name, const char *value);

/* Writes a value to the settings file; NULL removes it. Other lines stay as they are. */
AW_API aw_status aw_setting_save(const char *name, const char *value);

/* Reads the variables and the file again. Otherwise they are read at the first use of a setting,
 * and after each of the two calls above. */
AW_API aw_status aw_settings_reload(void);

/* Reads a size as the settings do: "65536", "512M", "1.5GiB", or "unlimited", which is SIZE_MAX. */
AW_API aw_status aw_size_parse(const char *text, size_t *bytes);

typedef enum aw_log_level {
    AW_LOG_OFF = 0,
    AW_LOG_ERROR = 1,
    AW_LOG_WARNING = 2, /* something was worked around; each is said once */
    AW_LOG_INFO = 3,    /* a command for each distinct problem, with its solver */
    AW_LOG_DEBUG = 4,   /* each compilation, and each candidate of a search */
    AW_LOG_TRACE = 5,   /* a command for each run, with its measured time; runs then wait */
} aw_log_level;

AW_API const char *aw_log_level_name(aw_log_level level);

/* May be called from several threads at once. `line` has no newline and lasts for the call. */
typedef void (*aw_log_fn)(void *context, aw_log_level level, const char *line);

/* Sends the log, up to the level of the `log` setting, to a callback. With none, or NULL, it goes
 * to standard error, and only if `log` has been set. */
AW_API aw_status aw_log_callback(aw_log_fn callback, void *context);

#endif
