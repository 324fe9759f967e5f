/* Messages, JSON and progress. */
#include "cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Atomic bool progress_shown;

cli_exit cli_fail(cli_exit status, const char *format, ...) {
    cli_progress_clear();
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    fputs("anywave: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}

cli_exit cli_exit_of(aw_status status) {
    return status == AW_OK ? CLI_DONE : status == AW_INVALID ? CLI_BAD_INPUT : CLI_FAILED;
}

cli_exit cli_check(aw_status status) {
    return status == AW_OK ? CLI_DONE : cli_fail(cli_exit_of(status), "%s", aw_last_error());
}

void *cli_allocated(void *memory) {
    if (!memory)
        exit((int)cli_fail(CLI_FAILED, "out of memory"));
    return memory;
}

json_t *cli_json_text(const char *text) {
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    char *plain = cli_allocated(strdup(text));
    for (char *at = plain; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

void cli_write_json(FILE *file, const json_t *object) {
    json_dumpf(object, file, JSON_REAL_PRECISION(6));
    fputc('\n', file);
}

void cli_print_json(json_t *object) {
    cli_progress_clear();
    cli_write_json(stdout, cli_allocated(object));
    json_decref(object);
}

void cli_progress(const char *format, ...) {
    if (!isatty(STDERR_FILENO))
        return;
    cli_progress_clear();
    char text[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fputs(text, stderr);
    progress_shown = true;
}

void cli_progress_clear(void) {
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

double cli_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
