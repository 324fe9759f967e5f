#include "base/os_file.h"

#include "base/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static aw_status failure(const char *verb, const char *path) {
    return AW_FAIL(AW_IO_ERROR, "cannot %s %s: %m", verb, path);
}

static bool fits(int length, size_t capacity) {
    return length >= 0 && (size_t)length < capacity;
}

bool aw_os_user_folder(aw_folder kind, char *path, size_t capacity) {
    bool cache = kind == AW_FOLDER_CACHE;
    const char *base = aw_os_variable(cache ? "XDG_CACHE_HOME" : "XDG_CONFIG_HOME");
    const char *home = aw_os_variable("HOME");
    if (base && *base == '/')
        return fits(snprintf(path, capacity, "%s/anywave", base), capacity);
    return home &&
           fits(snprintf(path, capacity, "%s/.%s/anywave", home, cache ? "cache" : "config"),
                capacity);
}

bool aw_os_library_folder(char *path, size_t capacity) {
    static const char landmark = 0;
    Dl_info found;
    char real[PATH_MAX];
    return dladdr(&landmark, &found) && realpath(found.dli_fname, real) &&
           fits(snprintf(path, capacity, "%s", dirname(real)), capacity);
}

bool aw_os_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool aw_os_matches(const char *pattern) {
    glob_t found = {0};
    bool matches = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return matches;
}

bool aw_os_same_file(const char *a, const char *b) {
    struct stat first, second;
    return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

aw_status aw_os_read(const char *path, size_t limit, aw_text *bytes) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        aw_status status = aw_os_exists(path) ? AW_IO_ERROR : AW_NOT_FOUND;
        return AW_FAIL(status, "cannot open %s: %m", path);
    }
    char chunk[4096];
    size_t count = 0, total = 0;
    do {
        count = fread(chunk, 1, sizeof chunk, file);
        aw_text_append(bytes, chunk, count);
        total += count;
    } while (count && total <= limit && !bytes->failed);
    aw_status status = bytes->failed ? AW_OUT_OF_MEMORY : AW_OK;
    if (ferror(file))
        status = failure("read", path);
    else if (total > limit)
        status = AW_FAIL(AW_INVALID, "%s is larger than %zu bytes", path, limit);
    fclose(file);
    return status;
}

aw_status aw_os_make_parents(const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!aw_os_exists(folder) && mkdir(folder, 0700) != 0 && errno != EEXIST)
            return failure("create", folder);
    }
    return AW_OK;
}

/* mknod opens nothing: closing a descriptor would drop the locks that SQLite holds on the file. */
aw_status aw_os_create(const char *path) {
    AW_TRY(aw_os_make_parents(path));
    if (mknod(path, S_IFREG | 0600, 0) == 0 || aw_os_exists(path))
        return AW_OK;
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return errno == EEXIST ? AW_OK : failure("create", path);
    close(file);
    return AW_OK;
}

aw_status aw_os_replace(const char *path, const void *bytes, size_t count) {
    char real[PATH_MAX], draft[PATH_MAX + 8];
    const char *target = realpath(path, real) ? real : path; /* so that a link stays a link */
    snprintf(draft, sizeof draft, "%s.XXXXXX", target);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return failure("write", path);
    errno = ENOSPC; /* what a short write means */
    bool written = (!count || write(file, bytes, count) == (ssize_t)count) && fsync(file) == 0;
    aw_status status = written && rename(draft, target) == 0 ? AW_OK : failure("write", path);
    close(file);
    if (status != AW_OK)
        unlink(draft);
    return status;
}

bool aw_os_rename(const char *from, const char *to) {
    return rename(from, to) == 0;
}

int aw_os_lock_parent(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        flock(folder, LOCK_EX);
    return folder;
}

void aw_os_unlock_parent(int lock) {
    if (lock < 0)
        return;
    flock(lock, LOCK_UN); /* a child forked meanwhile shares the descriptor */
    close(lock);
}

void aw_os_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}
