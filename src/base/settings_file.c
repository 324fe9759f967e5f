#include "base/settings_file.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/os_file.h"
#include "base/text_file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { LARGEST_FILE = 1 << 20 };

/* Leaves "" where there is to be no file. */
static void file_path(char path[AW_SETTING_TEXT]) {
    const char *chosen = aw_os_variable("ANYWAVE_SETTINGS_FILE");
    path[0] = '\0';
    if (chosen && strcasecmp(chosen, "off") != 0)
        aw_append(path, AW_SETTING_TEXT, "%s", chosen);
    else if (!chosen && aw_os_user_folder(AW_FOLDER_CONFIG, path, AW_SETTING_TEXT))
        aw_append(path, AW_SETTING_TEXT, "/settings.conf");
}

static bool is_quote(char c) {
    return c == '"' || c == '\'';
}

aw_status aw_setting_trim(const char *text, size_t length, char value[AW_SETTING_TEXT]) {
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (length >= 2 && is_quote(*text) && text[length - 1] == *text) {
        text++;
        length -= 2;
    }
    if (length >= AW_SETTING_TEXT)
        return AW_FAIL(AW_INVALID, "the value is longer than %d bytes", AW_SETTING_TEXT - 1);
    snprintf(value, AW_SETTING_TEXT, "%.*s", (int)length, text);
    return AW_OK;
}

/* A comment begins at a # that follows a blank, outside a quoted value. */
static size_t without_comment(const char *value, size_t length) {
    size_t at = strspn(value, " \t");
    const char *closing =
        at < length && is_quote(value[at]) ? memchr(value + at + 1, value[at], length - at - 1) : 0;
    for (at = closing ? (size_t)(closing - value) : at; at < length; at++)
        if (value[at] == '#' && at && isblank((unsigned char)value[at - 1]))
            return at;
    return length;
}

/* Leaves `name` empty for a blank line or a comment. */
static aw_status split_line(const char *line, size_t length, char name[AW_SETTING_TEXT],
                            char value[AW_SETTING_TEXT]) {
    size_t blanks = strspn(line, " \t");
    name[0] = '\0';
    if (blanks == length || line[blanks] == '#')
        return AW_OK;
    const char *equals = memchr(line, '=', length);
    if (!equals || equals == line + blanks)
        return AW_FAIL(AW_INVALID, "expected \"name = value\", got \"%.*s\"", (int)length, line);
    size_t before = (size_t)(equals - line);
    AW_TRY(aw_setting_trim(line, before, name));
    return aw_setting_trim(equals + 1, without_comment(equals + 1, length - before - 1), value);
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\r\n");
    line += *line == '\r';
    return line + (*line == '\n');
}

static aw_status load(const char *path, aw_text *text) {
    aw_status status = *path ? aw_text_load(path, LARGEST_FILE, text) : AW_NOT_FOUND;
    if (status != AW_NOT_FOUND)
        return status;
    aw_text_append(text, "", 0);
    return text->failed ? AW_OUT_OF_MEMORY : AW_OK;
}

static aw_status read_lines(const char *text, aw_settings_file *file) {
    int number = 1;
    for (const char *line = text; *line; line = next_line(line), number++) {
        char name[AW_SETTING_TEXT], value[AW_SETTING_TEXT];
        const aw_setting *setting = NULL;
        if (split_line(line, strcspn(line, "\r\n"), name, value) != AW_OK)
            return AW_FAIL(AW_INVALID, "%s:%d: %s", file->path, number, aw_last_error());
        if (!*name)
            continue;
        if (aw_setting_find(name, &setting) == AW_OK) {
            file->line[setting - aw_setting_table] = number;
            memcpy(file->value[setting - aw_setting_table], value, sizeof value);
        } else if (!*file->complaint) {
            aw_append(file->complaint, sizeof file->complaint, "%s:%d: %s", file->path, number,
                      aw_last_error());
        }
    }
    return AW_OK;
}

aw_status aw_settings_file_read(aw_settings_file *file) {
    memset(file, 0, sizeof *file);
    file_path(file->path);
    aw_text text = {0};
    aw_status status = load(file->path, &text);
    if (status == AW_OK)
        status = read_lines(text.chars, file);
    aw_host_free(text.chars);
    return status;
}

static bool mentions(const char *line, size_t length, const aw_setting *setting) {
    char name[AW_SETTING_TEXT], value[AW_SETTING_TEXT];
    const aw_setting *found = NULL;
    return split_line(line, length, name, value) == AW_OK &&
           aw_setting_find(name, &found) == AW_OK && found == setting;
}

static void print_line(aw_text *text, const aw_setting *setting, const char *value) {
    const char *quote = !strpbrk(value, " \t#\"'") ? "" : strchr(value, '"') ? "'" : "\"";
    aw_text_print(text, "%s = %s%s%s\n", setting->name, quote, value, quote);
}

static void edit(const char *before, const aw_setting *setting, const char *value, aw_text *after) {
    for (const char *line = before; *line; line = next_line(line)) {
        size_t length = strcspn(line, "\r\n");
        if (!mentions(line, length, setting)) {
            aw_text_print(after, "%.*s\n", (int)length, line);
        } else if (value) {
            print_line(after, setting, value);
            value = NULL;
        }
    }
    if (value)
        print_line(after, setting, value);
}

aw_status aw_settings_file_write(const aw_setting *setting, const char *value) {
    char path[AW_SETTING_TEXT];
    file_path(path);
    if (!*path)
        return AW_FAIL(AW_INVALID, "there is no settings file; name one in ANYWAVE_SETTINGS_FILE");
    AW_TRY(aw_os_make_parents(path));
    int lock = aw_os_lock_parent(path);
    aw_text before = {0}, after = {0};
    aw_status status = load(path, &before);
    if (status == AW_OK) {
        edit(before.chars, setting, value, &after);
        status = after.failed ? AW_OUT_OF_MEMORY : aw_os_replace(path, after.chars, after.length);
    }
    aw_os_unlock_parent(lock);
    aw_host_free(before.chars);
    aw_host_free(after.chars);
    return status;
}
