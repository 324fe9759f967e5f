#include "base/settings_table.h"

#include "base/os.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static void store(const aw_setting *setting, aw_settings *settings, const void *value,
                  size_t bytes) {
    if (setting->field)
        memcpy((char *)settings + setting->field, value, bytes);
}

/* The entry of a list that has `text` among its spellings, which end at any "=". */
static const char *find_entry(const char *list, const char *text, int *place) {
    *place = 0;
    for (const char *entry = list; *entry; ++*place) {
        for (const char *word = entry;; word++) {
            size_t length = strcspn(word, "|= ");
            if (length == strlen(text) && !strncasecmp(word, text, length))
                return entry;
            word += length;
            if (*word != '|')
                break;
        }
        entry += strcspn(entry, " ");
        entry += *entry == ' ';
    }
    return NULL;
}

static aw_status refuse_word(const char *list, const char *text) {
    char good[256] = "";
    for (const char *entry = list; *entry; entry += *entry == ' ') {
        const char *joint = entry == list ? "" : strchr(entry, ' ') ? ", " : " or ";
        aw_append(good, sizeof good, "%s%.*s", joint, (int)strcspn(entry, "|= "), entry);
        entry += strcspn(entry, " ");
    }
    return AW_FAIL(AW_INVALID, "\"%s\" is not one of %s", text, good);
}

static aw_status parse_word(const aw_setting *setting, const char *text, aw_settings *settings,
                            char plain[AW_SETTING_TEXT]) {
    int place = 0;
    const char *entry = find_entry(setting->words, text, &place);
    if (!entry)
        return refuse_word(setting->words, text);
    place += setting->first_word;
    store(setting, settings, &place, sizeof place);
    snprintf(plain, AW_SETTING_TEXT, "%.*s", (int)strcspn(entry, "| "), entry);
    return AW_OK;
}

static void store_name(const aw_setting *setting, aw_settings *settings, const char *plain) {
    char name[AW_SETTING_WORD] = "";
    aw_append(name, sizeof name, "%s", strcmp(plain, "auto") ? plain : "");
    store(setting, settings, name, sizeof name);
}

static aw_status parse_name(const aw_setting *setting, const char *text, aw_settings *settings,
                            char plain[AW_SETTING_TEXT]) {
    AW_TRY(parse_word(setting, text, settings, plain));
    store_name(setting, settings, plain);
    return AW_OK;
}

static bool is_number(const char *text, size_t most_digits) {
    return *text && strlen(text) <= most_digits && !text[strspn(text, DIGITS)];
}

static aw_status parse_device(const aw_setting *setting, const char *text, aw_settings *settings,
                              char plain[AW_SETTING_TEXT]) {
    char backend[AW_SETTING_WORD] = "";
    size_t length = strcspn(text, ":");
    aw_append(backend, sizeof backend, "%.*s", (int)length, text);
    if (parse_word(setting, backend, settings, plain) != AW_OK ||
        (text[length] && (!is_number(text + length + 1, 5) || !strcmp(plain, "auto"))))
        return AW_FAIL(AW_INVALID, "\"%s\" is not one of auto, cpu, cuda:N or hip:N", text);
    aw_append(plain, AW_SETTING_TEXT, "%s", text + length);
    store_name(setting, settings, plain);
    return AW_OK;
}

static aw_status parse_count(const aw_setting *setting, const char *text, aw_settings *settings,
                             char plain[AW_SETTING_TEXT]) {
    if (!is_number(text, 9))
        return AW_FAIL(AW_INVALID, "\"%s\" is not a whole number from 0 to 999999999", text);
    int32_t count = (int32_t)strtol(text, NULL, 10);
    store(setting, settings, &count, sizeof count);
    snprintf(plain, AW_SETTING_TEXT, "%d", count);
    return AW_OK;
}

/* By hand, because strtod follows the host's locale and rounds long integers. */
static bool read_bytes(const char *text, size_t *bytes) {
    size_t whole = 0;
    double fraction = 0, weight = 1;
    if (!isdigit((unsigned char)*text))
        return false;
    for (; isdigit((unsigned char)*text); text++)
        if (__builtin_mul_overflow(whole, 10, &whole) ||
            __builtin_add_overflow(whole, *text - '0', &whole))
            return false;
    bool pointed = *text == '.';
    for (text += pointed; isdigit((unsigned char)*text); text++) {
        weight /= 10;
        fraction += (*text - '0') * weight;
    }
    text += strspn(text, " \t");
    int power = 0;
    if (!find_entry("|b k|kb|kib m|mb|mib g|gb|gib t|tb|tib", text, &power) || (pointed && !power))
        return false;
    size_t unit = (size_t)1 << (10 * power);
    return !__builtin_mul_overflow(whole, unit, bytes) &&
           !__builtin_add_overflow(*bytes, (size_t)(fraction * (double)unit), bytes);
}

aw_status aw_size_parse(const char *text, size_t *bytes) {
    AW_REQUIRE(text);
    AW_REQUIRE(bytes);
    int place = 0;
    *bytes = SIZE_MAX;
    if (!find_entry("unlimited|-1", text, &place) && !read_bytes(text, bytes))
        return AW_FAIL(AW_INVALID,
                       "\"%s\" is not a size such as 0, 65536, 512M, 1.5G, 1GiB or unlimited",
                       text);
    return AW_OK;
}

static aw_status parse_bytes(const aw_setting *setting, const char *text, aw_settings *settings,
                             char plain[AW_SETTING_TEXT]) {
    size_t bytes = 0;
    AW_TRY(aw_size_parse(text, &bytes));
    store(setting, settings, &bytes, sizeof bytes);
    snprintf(plain, AW_SETTING_TEXT, bytes == SIZE_MAX ? "unlimited" : "%zu", bytes);
    return AW_OK;
}

static aw_status parse_folder(const aw_setting *setting, const char *text, aw_settings *settings,
                              char plain[AW_SETTING_TEXT]) {
    int place = 0;
    if (find_entry(setting->words, text, &place))
        return parse_word(setting, text, settings, plain);
    if (!*text || strpbrk(text, "\r\n"))
        return AW_FAIL(AW_INVALID, "\"%s\" is not a folder, auto or off", text);
    const char *home = strncmp(text, "~/", 2) ? NULL : aw_os_variable("HOME");
    if (snprintf(plain, AW_SETTING_TEXT, "%s%s", home ? home : "", home ? text + 1 : text) >=
        AW_SETTING_TEXT)
        return AW_FAIL(AW_INVALID, "the path is longer than %d bytes", AW_SETTING_TEXT - 1);
    return AW_OK;
}

#define FIELD(name) offsetof(aw_settings, name)
#define YES "1|on|yes|true|enable|enabled"
#define NO "0|off|no|false|disable|disabled"
#define SWITCH "auto on|" YES " off|" NO

const aw_setting aw_setting_table[AW_SETTING_COUNT] = {
    {"device", "auto", parse_device, FIELD(device), "auto cpu cuda hip",
     .help = "the device to use where none is named"},
    {"threads", "0", parse_count, FIELD(threads), .help = "CPU threads; 0 for one on each core"},
    {"cpu_isa", "auto", parse_name, FIELD(cpu_isa), "auto amx avx512bf16 avx512 avx2 neon portable",
     .help = "the best instruction set that the CPU may use"},
    {"find_mode", "fast", parse_word, FIELD(find_mode), "normal|1 fast|2 hybrid|3", AW_FIND_NORMAL,
     .miopen = {{"MIOPEN_FIND_MODE", "normal|1=normal fast|2=fast hybrid|3|fast_hybrid|4=hybrid "
                                     "dynamic_hybrid|5=hybrid trust_verify|6=hybrid "
                                     "trust_verify_full|7=hybrid"}},
     .help = "how a solver is chosen"},
    {"find_enforce", "none", parse_word, FIELD(find_enforce),
     "none|1 db_update|2 search|3 search_db_update|4 db_clean|5",
     .miopen = {{"MIOPEN_FIND_ENFORCE"}}, .help = "forces searches, or changes to stored rows"},
    {"search_budget", "1000", parse_count, FIELD(search_budget),
     .help = "milliseconds that hybrid mode may search one problem"},
    {"workspace_limit", "1GiB", parse_bytes, FIELD(workspace_limit),
     .miopen = {{"MIOPEN_CONVOLUTION_MAX_WORKSPACE"}},
     .help = "the most workspace that a plan may need"},
    {"gemm_backend", "builtin", parse_word, FIELD(gemm_backend),
     "builtin blas|cublas|rocblas blaslt|cublaslt|hipblaslt",
     .miopen = {{"MIOPEN_GEMM_ENFORCE_BACKEND", "1=blas 3=builtin 5=blaslt 0|2|4="}},
     .help = "a vendor's GEMM to compete with our own kernels"},
    {"user_db_path", "auto", parse_folder, 0, "auto off",
     .miopen = {{"MIOPEN_DEBUG_DISABLE_USER_DB", YES "=off " NO "="},
                {"MIOPEN_USER_DB_PATH"},
                {"MIOPEN_CUSTOM_CACHE_DIR"}},
     .help = "the folder for tuning rows and compiled kernels"},
    {"system_db_path", "auto", parse_folder, 0, "auto off",
     .miopen = {{"MIOPEN_DEBUG_DISABLE_SYSTEM_DB", YES "=off " NO "="}, {"MIOPEN_SYSTEM_DB_PATH"}},
     .help = "the folder of the read-only database"},
    {"kernel_cache_limit", "512MiB", parse_bytes, FIELD(kernel_cache_limit),
     .miopen = {{"MIOPEN_DISABLE_CACHE", YES "=0 " NO "="}},
     .help = "the most compiled code that the user database keeps"},
    {"pool_limit", "unlimited", parse_bytes, FIELD(pool_limit),
     .help = "the most memory that a device's pool may hold"},
    {"virtual_memory", "auto", parse_word, FIELD(virtual_memory), SWITCH,
     .help = "whether pools grow by mapping pages"},
    {"native_graphs", "auto", parse_word, FIELD(native_graphs), SWITCH,
     .help = "whether graphs are handed to the vendor's driver"},
    {"log", "warning", parse_word, FIELD(log),
     "off|" NO " error warning|warn info|" YES " debug trace",
     .miopen = {{"MIOPEN_ENABLE_LOGGING_CMD", YES "=info " NO "="},
                {"MIOPEN_ENABLE_LOGGING", YES "=info " NO "="},
                {"MIOPEN_LOG_LEVEL", "0= 1=off 2=error 3=error 4=warning 5=info 6=debug 7=trace"}},
     .help = "how much is logged"},
    {"disable", "off", parse_word, 0, "off|" NO " on|" YES,
     .help = "makes anywave.torch leave every call to PyTorch"},
};

aw_status aw_setting_find(const char *name, const aw_setting **setting) {
    static const char prefix[] = "anywave_";
    const char *bare = name + (strncasecmp(name, prefix, strlen(prefix)) ? 0 : strlen(prefix));
    for (*setting = aw_setting_table; *setting < aw_setting_table + AW_SETTING_COUNT; ++*setting)
        if (!strcasecmp((*setting)->name, bare))
            return AW_OK;
    char known[512] = "";
    for (int i = 0; i < AW_SETTING_COUNT; i++)
        aw_append(known, sizeof known, "%s%s", i ? ", " : "", aw_setting_table[i].name);
    return AW_FAIL(AW_INVALID, "\"%s\" is not a setting; they are %s", name, known);
}

aw_status aw_setting_translate(const aw_miopen_variable *variable, char text[AW_SETTING_TEXT]) {
    if (!variable->words || !*text)
        return AW_OK;
    int place = 0;
    const char *entry = find_entry(variable->words, text, &place);
    if (!entry)
        return refuse_word(variable->words, text);
    const char *ours = strchr(entry, '=') + 1;
    snprintf(text, AW_SETTING_TEXT, "%.*s", (int)strcspn(ours, " "), ours);
    return AW_OK;
}
