#include "base/os_text.h"

#include "base/memory.h"
#include "base/os.h"

#include <errno.h>
#include <float.h>
#include <iconv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static aw_status read_bytes(const char *path, aw_text *text) {
    FILE *file = strcmp(path, "-") ? fopen(path, "rbe") : stdin;
    if (!file)
        return AW_FAIL(AW_IO_ERROR, "cannot open %s: %s", path, strerror(errno));
    char block[4096];
    size_t count = 0;
    do {
        count = fread(block, 1, sizeof block, file);
        aw_text_append(text, block, count);
    } while (count == sizeof block && !text->failed);
    int error = ferror(file) ? errno : 0;
    if (file != stdin)
        fclose(file);
    if (error)
        return AW_FAIL(AW_IO_ERROR, "cannot read %s: %s", path, strerror(error));
    return text->failed ? AW_OUT_OF_MEMORY : AW_OK;
}

static aw_status decode_utf16(const char *path, aw_text *text) {
    size_t capacity = 2 * text->length, in_left = text->length, out_left = capacity - 1;
    char *decoded = aw_host_new(capacity), *in = text->chars, *out = decoded;
    if (!decoded)
        return AW_OUT_OF_MEMORY;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    int error = opened && iconv(converter, &in, &in_left, &out, &out_left) != SIZE_MAX ? 0 : errno;
    if (opened)
        iconv_close(converter);
    aw_host_free(text->chars);
    *text = (aw_text){decoded, (size_t)(out - decoded), capacity};
    return error ? AW_FAIL(AW_INVALID, "cannot read %s as UTF-16: %s", path, strerror(error))
                 : AW_OK;
}

aw_status aw_os_read_text(const char *path, aw_text *text) {
    AW_TRY(read_bytes(path, text));
    /* Windows PowerShell writes UTF-16 when output is redirected. */
    if (!strncmp(text->chars, "\xff\xfe", 2) || !strncmp(text->chars, "\xfe\xff", 2))
        AW_TRY(decode_utf16(path, text));
    if (strlen(text->chars) != text->length)
        return AW_FAIL(AW_INVALID, "%s is not text: byte %zu is zero; save it as UTF-8", path,
                       strlen(text->chars));
    return AW_OK;
}

static aw_once locale_made = AW_ONCE_INIT;
static locale_t c_locale;

static void make_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", NULL);
}

/* Switches this thread alone, and gives the locale to go back to. */
static locale_t use_c_locale(void) {
    aw_call_once(&locale_made, make_locale);
    return uselocale(c_locale);
}

bool aw_os_parse_real(const char *word, double *value) {
    locale_t before = use_c_locale();
    char *end = NULL;
    *value = strtod(word, &end);
    uselocale(before);
    return end != word && !*end;
}

aw_real_text aw_os_spell_real(double value) {
    locale_t before = use_c_locale();
    aw_real_text real;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(real.text, sizeof real.text, "%.*g", digits, value);
        if (strtod(real.text, NULL) == value)
            break;
    }
    uselocale(before);
    return real;
}
