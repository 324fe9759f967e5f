#include "runtime/source.h"

#include <inttypes.h>
#include <string.h>

enum { DEEPEST_INCLUDE = 16 };

/* Every plan makes dozens, so the usual ones go without printf. */
void aw_kernel_define(aw_kernel_spec *spec, const char *name, int64_t value) {
    enum { LONGEST_NUMBER = 20 };
    size_t length = strlen(spec->defines);
    if (value < 0 || length + strlen(name) + LONGEST_NUMBER + sizeof "= " > sizeof spec->defines) {
        aw_append(spec->defines, sizeof spec->defines, "%s=%" PRId64 " ", name, value);
        return;
    }
    char number[LONGEST_NUMBER + sizeof "= "], *first = number + sizeof number - sizeof " ";
    memcpy(first, " ", sizeof " ");
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    *--first = '=';
    stpcpy(stpcpy(spec->defines + length, name), first);
}

static const aw_embedded_file *find_file(const char *path, size_t length) {
    for (const aw_embedded_file *file = aw_embedded_files; file->path; file++)
        if (!strncmp(file->path, path, length) && !file->path[length])
            return file;
    return NULL;
}

static aw_status append_file(aw_text *source, const char *path, size_t path_length, int depth) {
    static const char directive[] = "#include \"";
    const aw_embedded_file *file = find_file(path, path_length);
    if (!file || depth > DEEPEST_INCLUDE)
        return AW_FAIL(AW_COMPILE_ERROR, "the kernel source %.*s %s", (int)path_length, path,
                       file ? "includes itself" : "is not embedded in the library");
    aw_text_print(source, "#line 1 \"%s\"\n", file->path);
    int number = 1;
    for (const char *line = file->text; *line; number++) {
        size_t length = strcspn(line, "\n");
        length += line[length] != '\0';
        if (strncmp(line, directive, strlen(directive)) != 0) {
            aw_text_append(source, line, length);
        } else {
            const char *name = line + strlen(directive);
            AW_TRY(append_file(source, name, strcspn(name, "\""), depth + 1));
            aw_text_print(source, "#line %d \"%s\"\n", number + 1, file->path);
        }
        line += length;
    }
    return AW_OK;
}

aw_status aw_kernel_source(const aw_kernel_spec *spec, int32_t wave_size, aw_text *source) {
    if (strlen(spec->defines) + 1 == sizeof spec->defines)
        return AW_FAIL(AW_COMPILE_ERROR, "%s has too many defines: %s", spec->entry, spec->defines);
    aw_text_print(source, "#define AW_WAVE_SIZE %d\n", wave_size);
    for (const char *define = spec->defines; *define; define += strcspn(define, " ") + 1) {
        int name = (int)strcspn(define, "="), value = (int)strcspn(define + name + 1, " ");
        aw_text_print(source, "#define %.*s %.*s\n", name, define, value, define + name + 1);
    }
    AW_TRY(append_file(source, spec->file, strlen(spec->file), 0));
    return source->failed ? AW_OUT_OF_MEMORY : AW_OK;
}
