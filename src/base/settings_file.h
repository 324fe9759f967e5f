/* The settings file: lines of "name = value", and comments that begin with #. */
#ifndef AW_BASE_SETTINGS_FILE_H
#define AW_BASE_SETTINGS_FILE_H

#include "base/settings_table.h"

typedef struct aw_settings_file {
    char path[AW_SETTING_TEXT];
    int line[AW_SETTING_COUNT]; /* of each setting's last mention; 0 for none */
    char value[AW_SETTING_COUNT][AW_SETTING_TEXT];
    /* A name that we lack may be a later release's, so it earns a warning and not a failure. */
    char complaint[AW_MESSAGE_BYTES];
} aw_settings_file;

/* A file that does not exist is an empty one. */
aw_status aw_settings_file_read(aw_settings_file *file);

/* Replaces the setting's lines with one, or with none where `value` is NULL. */
aw_status aw_settings_file_write(const aw_setting *setting, const char *value);

/* Copies a value without the blanks and the quotes around it. */
aw_status aw_setting_trim(const char *text, size_t length, char value[AW_SETTING_TEXT]);

#endif
