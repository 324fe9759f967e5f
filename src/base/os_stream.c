#include "base/os_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

aw_status aw_input_open(aw_input *file, const char *path) {
    *file = (aw_input){.path = path};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would wait */
    if (descriptor < 0)
        return AW_FAIL(AW_IO_ERROR, "cannot open %s: %m", path);
    struct stat facts;
    if (fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode))
        file->stream = fdopen(descriptor, "rb");
    if (!file->stream) {
        close(descriptor);
        return AW_FAIL(AW_IO_ERROR, "cannot read %s: it is not a regular file", path);
    }
    file->size = facts.st_size;
    return AW_OK;
}

void aw_input_close(aw_input *file) {
    fclose(file->stream);
}

aw_status aw_input_read(aw_input *file, void *to, int64_t bytes) {
    if (!bytes ||
        (bytes <= file->size - file->position && fread(to, (size_t)bytes, 1, file->stream))) {
        file->position += bytes;
        return AW_OK;
    }
    if (ferror(file->stream))
        return AW_FAIL(AW_IO_ERROR, "cannot read %s: %m", file->path);
    return AW_FAIL(AW_INVALID, "%s ends at byte %" PRId64 ", but must reach byte %" PRId64,
                   file->path, file->size, file->position + bytes);
}

aw_status aw_input_seek(aw_input *file, int64_t position) {
    if (fseeko(file->stream, position, SEEK_SET) != 0)
        return AW_FAIL(AW_IO_ERROR, "cannot read %s: %m", file->path);
    file->position = position;
    return AW_OK;
}

aw_status aw_draft_open(aw_draft *file, const char *path) {
    static _Atomic unsigned drafts;
    *file = (aw_draft){0};
    if (!realpath(path, file->target)) /* so that a link stays a link */
        snprintf(file->target, sizeof file->target, "%s", path);
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    if (replaces && !S_ISREG(old.st_mode))
        return AW_FAIL(AW_IO_ERROR, "cannot replace %s: it is not a regular file", path);
    mode_t mode = replaces ? old.st_mode & 0777 : 0666;
    int descriptor = -1;
    do {
        snprintf(file->path, sizeof file->path, "%s.%d-%u.part", file->target, getpid(), drafts++);
        descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0)
        return AW_FAIL(AW_IO_ERROR, "cannot write %s: %m", path);
    if (replaces)
        fchmod(descriptor, mode); /* whatever the umask took away */
    file->stream = fdopen(descriptor, "wb");
    if (file->stream)
        return AW_OK;
    close(descriptor);
    unlink(file->path);
    return AW_FAIL(AW_OUT_OF_MEMORY, "out of host memory for writing %s", path);
}

static void note(aw_draft *file, bool done) {
    if (!done && !file->error)
        file->error = errno ? errno : EIO;
}

void aw_draft_write(aw_draft *file, const void *bytes, int64_t count) {
    if (count && !file->error)
        note(file, fwrite(bytes, (size_t)count, 1, file->stream));
}

aw_status aw_draft_close(aw_draft *file, aw_status status) {
    if (status == AW_OK)
        note(file, fflush(file->stream) == 0 && fsync(fileno(file->stream)) == 0);
    note(file, fclose(file->stream) == 0);
    if (status == AW_OK && !file->error)
        note(file, rename(file->path, file->target) == 0);
    if (status == AW_OK && file->error) {
        errno = file->error;
        status = AW_FAIL(AW_IO_ERROR, "cannot write %s: %m", file->target);
    }
    if (status != AW_OK)
        unlink(file->path);
    return status;
}
