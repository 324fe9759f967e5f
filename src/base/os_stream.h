/* Files that are too large to hold: read in pieces, or written in pieces and published whole. */
#ifndef AW_BASE_OS_STREAM_H
#define AW_BASE_OS_STREAM_H

#include "base/status.h"

#include <limits.h>
#include <stdio.h>

/* A regular file. It refers to `path`. */
typedef struct aw_input {
    FILE *stream;
    const char *path;
    int64_t size, position;
} aw_input;

aw_status aw_input_open(aw_input *file, const char *path);
void aw_input_close(aw_input *file);

/* AW_INVALID where the file ends too soon. */
aw_status aw_input_read(aw_input *file, void *to, int64_t bytes);
aw_status aw_input_seek(aw_input *file, int64_t position);

/* A file that is written beside its destination. It gets the permissions of the one that it
 * replaces, or else the usual ones. */
typedef struct aw_draft {
    FILE *stream;
    int error; /* of the first write that failed */
    char target[PATH_MAX], path[PATH_MAX + 32];
} aw_draft;

aw_status aw_draft_open(aw_draft *file, const char *path);
void aw_draft_write(aw_draft *file, const void *bytes, int64_t count);

/* Publishes the draft if `status` is AW_OK and all of it is on the disk, and else deletes it. */
aw_status aw_draft_close(aw_draft *file, aw_status status);

#endif
