/* The one list of settings, and the reading of their values. */
#ifndef AW_BASE_SETTINGS_TABLE_H
#define AW_BASE_SETTINGS_TABLE_H

#include "base/settings.h"

typedef struct aw_setting aw_setting;

/* Stores `text` in the setting's field, and spells it in its plain form. */
typedef aw_status (*aw_setting_parser)(const aw_setting *setting, const char *text,
                                       aw_settings *settings, char plain[AW_SETTING_TEXT]);

/* One of MIOpen's variables. `words` is "theirs=ours ...", where an empty `ours` asks for nothing;
 * without it the values are our own. */
typedef struct aw_miopen_variable {
    const char *name;
    const char *words;
} aw_miopen_variable;

struct aw_setting {
    const char *name;
    const char *initial;
    aw_setting_parser parse;
    size_t field; /* offset in aw_settings; 0 where the library needs only the text */
    /* "first second|synonym ...": the field gets the word's place, counted from `first_word`. */
    const char *words;
    int first_word;
    aw_miopen_variable miopen[3];
    const char *help;
};

enum { AW_SETTING_COUNT = 16 };

extern const aw_setting aw_setting_table[AW_SETTING_COUNT];

/* Takes any letter case, with or without ANYWAVE_ in front. */
aw_status aw_setting_find(const char *name, const aw_setting **setting);

/* Turns the value of one of MIOpen's variables into ours, or into "" if it asks for nothing. */
aw_status aw_setting_translate(const aw_miopen_variable *variable, char text[AW_SETTING_TEXT]);

#endif
