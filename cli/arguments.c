/* Taking options and operands out of a command's arguments. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

static void remove_words(cli_args *args, int at, int count) {
    args->count -= count;
    memmove(args->words + at, args->words + at + count,
            (size_t)(args->count - at) * sizeof *args->words);
}

bool cli_take_switch(cli_args *args, const char *name) {
    int before = args->count;
    for (int i = args->count - 1; i >= 0; i--)
        if (!strcmp(args->words[i], name))
            remove_words(args, i, 1);
    return args->count < before;
}

cli_exit cli_take_value(cli_args *args, const char *name, const char **value) {
    size_t length = strlen(name);
    for (int i = 0; i < args->count;) {
        const char *word = args->words[i];
        if (strncmp(word, name, length) != 0 || (word[length] && word[length] != '=')) {
            i++;
            continue;
        }
        if (!word[length] && i + 1 == args->count)
            return cli_fail(CLI_BAD_INPUT, "%s needs a value", name);
        *value = word[length] ? word + length + 1 : args->words[i + 1];
        remove_words(args, i, word[length] ? 1 : 2);
    }
    return CLI_DONE;
}

cli_exit cli_take_number(cli_args *args, const char *name, double *value) {
    const char *text = NULL;
    CLI_TRY(cli_take_value(args, name, &text));
    if (!text)
        return CLI_DONE;
    char *end = NULL;
    *value = strtod(text, &end);
    if (end == text || *end || !(*value >= 0 && *value <= 0x1p53))
        return cli_fail(CLI_BAD_INPUT, "%s is \"%s\"; it takes a number from 0 to 2^53", name,
                        text);
    return CLI_DONE;
}

cli_exit cli_take_operand(cli_args *args, const char *what, const char **operand) {
    for (int i = 0; i < args->count; i += 2) {
        if (args->words[i][0] != '-' || !args->words[i][1]) {
            *operand = args->words[i];
            remove_words(args, i, 1);
            return CLI_DONE;
        }
    }
    return cli_fail(CLI_BAD_INPUT, "%s needs %s; see `anywave %s --help`", args->command, what,
                    args->command);
}

cli_exit cli_no_more(const cli_args *args) {
    if (args->count)
        return cli_fail(CLI_BAD_INPUT, "%s does not take \"%s\"; see `anywave %s --help`",
                        args->command, args->words[0], args->command);
    return CLI_DONE;
}

char *cli_join(const char *first, const cli_args *args) {
    size_t length = strlen(first) + 1;
    for (int i = 0; i < args->count; i++)
        length += strlen(args->words[i]) + 1;
    char *text = cli_allocated(malloc(length)), *end = stpcpy(text, first);
    for (int i = 0; i < args->count; i++)
        end = stpcpy(stpcpy(end, " "), args->words[i]);
    return text;
}

cli_exit cli_open_device(const cli_args *args, aw_device **device, aw_device_info *info) {
    CLI_TRY(cli_check(aw_device_open(args->device, device)));
    info->size = sizeof *info;
    return cli_check(aw_device_describe(*device, info));
}
