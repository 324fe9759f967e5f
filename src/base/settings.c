/* Finds each setting's value among its origins, and keeps the result. */
#include "base/settings.h"

#include "base/log.h"
#include "base/os.h"
#include "base/settings_file.h"
#include "base/text.h"

#include <string.h>

static aw_mutex lock = AW_MUTEX_INIT;
static _Atomic uint64_t generation = 1;
static char from_api[AW_SETTING_COUNT][AW_SETTING_TEXT];

/* These hold while current.generation is the latest. */
static aw_settings current;
static aw_setting_info infos[AW_SETTING_COUNT];
static aw_settings_file file;

const char *aw_origin_name(aw_origin origin) {
    static const char *const names[] = {
        [AW_ORIGIN_DEFAULT] = "default",         [AW_ORIGIN_FILE] = "file",
        [AW_ORIGIN_MIOPEN] = "miopen",           [AW_ORIGIN_API] = "api",
        [AW_ORIGIN_ENVIRONMENT] = "environment",
    };
    return (unsigned)origin < AW_COUNT(names) ? names[origin] : "unknown";
}

const char *aw_setting_name(int32_t index) {
    return (unsigned)index < AW_SETTING_COUNT ? aw_setting_table[index].name : NULL;
}

static aw_status read_variable(const char *name, aw_origin origin, aw_setting_info *info,
                               char text[AW_SETTING_TEXT]) {
    const char *value = aw_os_variable(name);
    info->origin = origin;
    info->place[0] = text[0] = '\0';
    aw_append(info->place, sizeof info->place, "%s", name);
    return value ? aw_setting_trim(value, strlen(value), text) : AW_OK;
}

/* Finds the text that wins, and notes in `info` where it is from. */
static aw_status find_text(int index, aw_setting_info *info, char text[AW_SETTING_TEXT]) {
    const aw_setting *setting = &aw_setting_table[index];
    info->origin = AW_ORIGIN_API;
    memcpy(text, from_api[index], AW_SETTING_TEXT);
    if (*text)
        return AW_OK;

    char variable[64] = "ANYWAVE_";
    for (const char *letter = setting->name; *letter; letter++)
        aw_append(variable, sizeof variable, "%c", *letter == '_' ? '_' : *letter - 'a' + 'A');
    AW_TRY(read_variable(variable, AW_ORIGIN_ENVIRONMENT, info, text));
    for (int i = 0; !*text && i < AW_COUNT(setting->miopen) && setting->miopen[i].name; i++) {
        AW_TRY(read_variable(setting->miopen[i].name, AW_ORIGIN_MIOPEN, info, text));
        AW_TRY(aw_setting_translate(&setting->miopen[i], text));
    }
    if (*text)
        return AW_OK;

    bool filed = *file.value[index];
    info->origin = filed ? AW_ORIGIN_FILE : AW_ORIGIN_DEFAULT;
    info->place[0] = '\0';
    if (filed)
        aw_append(info->place, sizeof info->place, "%s:%d", file.path, file.line[index]);
    aw_append(text, AW_SETTING_TEXT, "%s", filed ? file.value[index] : setting->initial);
    return AW_OK;
}

static aw_status resolve_all(void) {
    AW_TRY(aw_settings_file_read(&file));
    for (int i = 0; i < AW_SETTING_COUNT; i++) {
        const aw_setting *setting = &aw_setting_table[i];
        aw_setting_info *info = &infos[i];
        char text[AW_SETTING_TEXT];
        *info = (aw_setting_info){sizeof *info, setting->name, setting->help};
        if (find_text(i, info, text) != AW_OK ||
            setting->parse(setting, text, &current, info->value) != AW_OK)
            return AW_FAIL(AW_INVALID, "%s: bad %s: %s", info->place, setting->name,
                           aw_last_error());
        if (setting->field == offsetof(aw_settings, log))
            current.log_given = info->origin != AW_ORIGIN_DEFAULT;
    }
    current.generation = generation;
    return AW_OK;
}

/* Copies out the snapshot, and the description of one setting if `info` is given. */
static aw_status fetch(aw_settings *settings, const aw_setting *setting, aw_setting_info *info) {
    char complaint[AW_MESSAGE_BYTES] = "";
    aw_status status = AW_OK;
    aw_lock(&lock);
    if (current.generation != generation && (status = resolve_all()) == AW_OK)
        memcpy(complaint, file.complaint, sizeof complaint);
    if (status == AW_OK)
        *settings = current;
    if (info)
        *info = infos[setting - aw_setting_table];
    aw_unlock(&lock);
    if (*complaint)
        aw_warn_once(complaint, "%s", complaint);
    return status;
}

aw_status aw_settings_read(aw_settings *settings) {
    static _Thread_local aw_settings mine;
    if (mine.generation != generation)
        AW_TRY(fetch(&mine, NULL, NULL));
    *settings = mine;
    return AW_OK;
}

aw_status aw_setting_describe(const char *name, aw_setting_info *info) {
    AW_REQUIRE(name);
    const aw_setting *setting = NULL;
    aw_settings settings;
    aw_setting_info ours;
    AW_TRY(aw_setting_find(name, &setting));
    AW_TRY(fetch(&settings, setting, &ours));
    return aw_desc_write(info, &ours, sizeof ours, "info");
}

/* Leaves `text` empty for a NULL value. */
static aw_status check(const char *name, const char *value, const aw_setting **setting,
                       char text[AW_SETTING_TEXT]) {
    aw_settings unused;
    char plain[AW_SETTING_TEXT];
    text[0] = '\0';
    AW_TRY(aw_setting_find(name, setting));
    if (value && (aw_setting_trim(value, strlen(value), text) != AW_OK ||
                  (*setting)->parse(*setting, text, &unused, plain) != AW_OK))
        return AW_FAIL(AW_INVALID, "bad %s: %s", (*setting)->name, aw_last_error());
    return AW_OK;
}

void aw_settings_invalidate(void) {
    aw_lock(&lock);
    generation++;
    aw_unlock(&lock);
}

aw_status aw_setting_set(const char *name, const char *value) {
    AW_REQUIRE(name);
    const aw_setting *setting = NULL;
    char text[AW_SETTING_TEXT];
    AW_TRY(check(name, value, &setting, text));
    aw_lock(&lock);
    memcpy(from_api[setting - aw_setting_table], text, sizeof text);
    generation++;
    aw_unlock(&lock);
    return AW_OK;
}

aw_status aw_setting_save(const char *name, const char *value) {
    AW_REQUIRE(name);
    const aw_setting *setting = NULL;
    char text[AW_SETTING_TEXT];
    AW_TRY(check(name, value, &setting, text));
    AW_TRY(aw_settings_file_write(setting, value ? text : NULL));
    aw_settings_invalidate();
    return AW_OK;
}

aw_status aw_settings_reload(void) {
    aw_settings settings;
    aw_settings_invalidate();
    return aw_settings_read(&settings);
}
