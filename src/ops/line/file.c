/* Finds the commands in a list or a log. */
#include "base/memory.h"
#include "base/text_file.h"
#include "ops/line/words.h"

#include <anywave/line.h>

#include <string.h>

static const size_t LARGEST_FILE = (size_t)4 << 30;

static char *trim_end(const char *start, char *end) {
    while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return end;
}

/* Where a shell's continuation mark ends the line: sh's, or set apart, cmd's or PowerShell's. */
static char *continuation(const char *start, char *end) {
    end = trim_end(start, end);
    bool apart = end - start >= 2 && (end[-2] == ' ' || end[-2] == '\t');
    if (end > start && (end[-1] == '\\' || (apart && (end[-1] == '^' || end[-1] == '`'))))
        return end - 1;
    return NULL;
}

static aw_word last_word(const char *text) {
    aw_word word = aw_word_first(text);
    while (aw_word_next(word).length)
        word = aw_word_next(word);
    return word;
}

static bool has_comment(const char *line) {
    return *aw_word_next(last_word(line)).start == '#';
}

/* Ends the line at `text`, joined with its continuations, and gives the start of the next. */
static char *cut_line(char *text, int64_t *lines) {
    for (char *part = text;;) {
        char *end = part + strcspn(part, "\r\n");
        char *next = end + (*end != '\0') + !strncmp(end, "\r\n", 2);
        char *mark = continuation(part, end);
        ++*lines;
        *end = '\0';
        if (!mark || has_comment(text))
            return next;
        memset(mark, ' ', (size_t)(next - mark));
        part = next;
    }
}

static aw_status visit_command(char *command, int64_t number, aw_line_fn visit, void *context) {
    aw_line_tidy(command);
    aw_word last = last_word(command);
    char *comment = command + (aw_word_next(last).start - command);
    comment += strspn(comment, "# \t");
    *trim_end(comment, comment + strlen(comment)) = '\0';
    command[last.start + last.length - command] = '\0';
    return visit(context, number, command, comment);
}

static aw_status visit_lines(const char *path, char *text, aw_line_fn visit, void *context) {
    int64_t lines = 0, commands = 0;
    for (char *line = text, *next = NULL; *line; line = next) {
        int64_t number = lines + 1;
        next = cut_line(line, &lines);
        aw_word command = aw_line_command(line);
        if (!command.length)
            continue;
        commands++;
        AW_TRY(visit_command(line + (command.start - line), number, visit, context));
    }
    if (!commands)
        return AW_FAIL(AW_INVALID, "%s holds no command, such as \"conv -n 1 -c 64 -k 64\"", path);
    return AW_OK;
}

aw_status aw_lines_read(const char *path, aw_line_fn visit, void *context) {
    AW_REQUIRE(path);
    AW_REQUIRE(visit);
    aw_text text = {0};
    aw_status status = aw_text_load(strcmp(path, "-") ? path : "/dev/stdin", LARGEST_FILE, &text);
    if (status == AW_OK)
        status = visit_lines(path, text.chars, visit, context);
    aw_host_free(text.chars);
    return status;
}
