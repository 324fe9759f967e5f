#include "base/text_file.h"

#include "base/memory.h"
#include "base/os_file.h"

#include <iconv.h>
#include <string.h>

static bool begins(const aw_text *text, const char *mark) {
    return !strncmp(text->chars, mark, strlen(mark));
}

static aw_status convert_utf16(const char *path, aw_text *text) {
    size_t unread = text->length, capacity = 2 * text->length, room = capacity - 1;
    char *chars = aw_host_new(capacity), *from = text->chars, *to = chars;
    if (!chars)
        return AW_OUT_OF_MEMORY;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    bool converted = opened && iconv(converter, &from, &unread, &to, &room) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    aw_host_free(text->chars);
    *text = (aw_text){chars, (size_t)(to - chars), capacity};
    return converted ? AW_OK
                     : AW_FAIL(AW_INVALID, "cannot read %s as UTF-16; save it as UTF-8", path);
}

aw_status aw_text_load(const char *path, size_t limit, aw_text *text) {
    static const char utf8_mark[] = "\xef\xbb\xbf";
    AW_TRY(aw_os_read(path, limit, text));
    if (begins(text, "\xff\xfe") || begins(text, "\xfe\xff"))
        AW_TRY(convert_utf16(path, text));
    size_t marks = 0; /* each conversion of a file may have added one */
    while (!strncmp(text->chars + marks, utf8_mark, strlen(utf8_mark)))
        marks += strlen(utf8_mark);
    text->length -= marks;
    memmove(text->chars, text->chars + marks, text->length + 1);
    if (strlen(text->chars) != text->length)
        return AW_FAIL(AW_INVALID, "%s holds a zero byte, so it is not text; save it as UTF-8",
                       path);
    return AW_OK;
}
