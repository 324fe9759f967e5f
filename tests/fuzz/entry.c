/* libFuzzer's entry point: puts each input in a file of a private folder. */
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INPUT "input"

static char folder[64];
const char *fuzz_subject = "";

void fuzz_require(bool holds, const char *claim) {
    if (holds)
        return;
    fprintf(stderr, "broken: %s\n%s\nthe last error: %s\n", claim, fuzz_subject, aw_last_error());
    abort();
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_path_with(const char *ending) {
    static char path[128];
    snprintf(path, sizeof path, "%s/" INPUT "%s", folder, ending);
    REQUIRE(!*ending || !access(path, F_OK) || !symlink(INPUT, path));
    return path;
}

static void start(void) {
    snprintf(folder, sizeof folder, "%s/anywave-fuzz-XXXXXX",
             access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
    REQUIRE(mkdtemp(folder));
    atexit(remove_folder);
    setenv("ANYWAVE_USER_DB_PATH", folder, 1);
    setenv("ANYWAVE_SYSTEM_DB_PATH", "off", 1);
    setenv("ANYWAVE_SETTINGS_FILE", "off", 1);
    setenv("ANYWAVE_DEVICE", "cpu", 1);
    setenv("ANYWAVE_THREADS", "1", 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t count) {
    if (!*folder)
        start();
    char *path = strdup(fuzz_path_with("")), *bytes = calloc(count + 1, 1);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(bytes && write(file, data, count) == (ssize_t)count && !close(file));
    fuzz(memcpy(bytes, data, count), count, path);
    free(bytes);
    free(path);
    return 0;
}
