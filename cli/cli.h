/* What the commands of `anywave` share: arguments, output and files of problems. */
#ifndef AW_CLI_H
#define AW_CLI_H

#include <anywave/anywave.h>

#include <jansson.h>

#define CLI_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Exit statuses. Of several, the highest counts. */
typedef enum cli_exit { CLI_DONE = 0, CLI_FAILED = 1, CLI_BAD_INPUT = 2 } cli_exit;

#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        cli_exit cli_tried = (call);                                                               \
        if (cli_tried != CLI_DONE)                                                                 \
            return cli_tried;                                                                      \
    } while (0)

static inline cli_exit cli_worse(cli_exit a, cli_exit b) {
    return a > b ? a : b;
}

/* A command's arguments. It takes out its options first, and then its operands. */
typedef struct cli_args {
    const char *command;
    char **words; /* those not yet taken */
    int count;
    const char *device; /* --device, or NULL */
    bool json;          /* --json */
} cli_args;

/* Takes out every `name`, and says whether there was one. */
bool cli_take_switch(cli_args *args, const char *name);

/* Takes out every `name VALUE` or `name=VALUE`. Gives the last value, or leaves *value alone. */
cli_exit cli_take_value(cli_args *args, const char *name, const char **value);
cli_exit cli_take_number(cli_args *args, const char *name, double *value); /* not negative */

/* Takes out the first word that is neither a flag nor a flag's value. `what` is for the message. */
cli_exit cli_take_operand(cli_args *args, const char *what, const char **operand);

/* Refuses any word that is left. */
cli_exit cli_no_more(const cli_args *args);

/* `first` and the words that are left, with spaces between; for the caller to free. */
char *cli_join(const char *first, const cli_args *args);

cli_exit cli_open_device(const cli_args *args, aw_device **device, aw_device_info *info);

/* Prints "anywave: message" on standard error, and gives `status`. */
cli_exit cli_fail(cli_exit status, const char *format, ...) CLI_PRINTF(2);

cli_exit cli_exit_of(aw_status status);

/* Prints the library's message if it failed. */
cli_exit cli_check(aw_status status);

/* Ends the program where a small allocation has failed. */
void *cli_allocated(void *memory);

/* A JSON string, or null for NULL. Bytes that are not UTF-8 become question marks. */
json_t *cli_json_text(const char *text);

/* Writes an object on one line. */
void cli_write_json(FILE *file, const json_t *object);

/* The same on standard output; and releases the object. */
void cli_print_json(json_t *object);

/* Replaces the line of progress on standard error, if that is a terminal. */
void cli_progress(const char *format, ...) CLI_PRINTF(1);
void cli_progress_clear(void);

double cli_seconds(void);

/* A command of a file. */
typedef struct cli_line {
    const char *path;
    int64_t number;
    char *text; /* with the flags that the user gave for the whole file */
    char *comment;
} cli_line;

typedef struct cli_lines {
    int64_t count;
    cli_line *line;
} cli_lines;

/* Reads a list or a log, and appends the words that are left in `args` to each command. */
cli_exit cli_lines_read(const char *path, const cli_args *args, cli_lines *lines);
void cli_lines_free(cli_lines *lines);

/* aw_line_parse, with a message that says where the line is. */
cli_exit cli_line_parse(const cli_line *line, aw_line *parsed);

cli_exit cli_devices(cli_args *args);
cli_exit cli_conv(cli_args *args);
cli_exit cli_bench(cli_args *args);
cli_exit cli_explain(cli_args *args);
cli_exit cli_selftest(cli_args *args);
cli_exit cli_tune(cli_args *args);
cli_exit cli_warm(cli_args *args);
cli_exit cli_db(cli_args *args);
cli_exit cli_config(cli_args *args);
cli_exit cli_log(cli_args *args);
cli_exit cli_kernels(cli_args *args);
cli_exit cli_decode(cli_args *args);
cli_exit cli_encode(cli_args *args);
cli_exit cli_knn(cli_args *args);
cli_exit cli_index(cli_args *args);

#endif
