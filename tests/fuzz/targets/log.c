/* A list or a log, as `anywave log` reads and prints it. */
#include "cli.h"
#include "fuzz.h"

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)bytes;
    char *words[] = {(char *)path, (char *)path};
    cli_log(&(cli_args){"log", words, 1 + (int)(count & 1), .json = count & 2});
}
