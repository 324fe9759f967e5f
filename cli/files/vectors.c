#include "vectors.h"

#include "fail.h"
#include "npy.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

typedef enum framing { EACH_ROW, WHOLE_FILE, NUMPY } framing;

typedef struct format {
    const char *suffix;
    framing framing;
    number_type type;
} format;

static const format FORMATS[] = {
    {".fvecs", EACH_ROW, {'f', 4}},
    {".ivecs", EACH_ROW, {'i', 4}},
    {".bvecs", EACH_ROW, {'u', 1}},
    {".fbin", WHOLE_FILE, {'f', 4}},
    {".f16bin", WHOLE_FILE, {'f', 2}},
    {".ibin", WHOLE_FILE, {'i', 4}},
    {".u8bin", WHOLE_FILE, {'u', 1}},
    {".i8bin", WHOLE_FILE, {'i', 1}},
    {".npy", NUMPY},
    {NULL},
};

static const format *format_of(const char *path) {
    const format *each = FORMATS;
    while (each->suffix && !has_suffix(path, each->suffix))
        each++;
    return each->suffix ? each : NULL;
}

static uint32_t word_at(const stored_array *array, int64_t at) {
    uint32_t word = 0;
    array_require(array, at + (int64_t)sizeof word);
    memcpy(&word, array->file + at, sizeof word);
    return word;
}

static void frame_rows(stored_array *array) {
    int64_t length = (int32_t)word_at(array, 0);
    if (length < 1)
        fail(BAD_INPUT, "%s: byte 0 gives a dimension of %" PRId64, array->path, length);
    array->start = sizeof(int32_t);
    array->steps[0] = array->start + length * array->type.bytes;
    array->steps[1] = array->type.bytes;
    array->shape[0] = (array->file_bytes + array->steps[0] - 1) / array->steps[0];
    array->shape[1] = length;
    for (int64_t at = 0; at < array->file_bytes; at += array->steps[0])
        if (word_at(array, at) != length)
            fail(BAD_INPUT, "%s: byte %" PRId64 " gives a dimension of %d, after rows of %" PRId64,
                 array->path, at, (int32_t)word_at(array, at), length);
    array_require(array, array->shape[0] * array->steps[0]);
}

/* A file of true neighbours may go on with their distances. */
static void frame_file(stored_array *array) {
    array->start = 2 * sizeof(uint32_t);
    array->shape[0] = word_at(array, 0);
    array->shape[1] = word_at(array, sizeof(uint32_t));
    int64_t end = array_lay_out(array, false), rest = array->file_bytes - end;
    if (rest && !(has_suffix(array->path, ".ibin") && rest == end - array->start))
        fail(BAD_INPUT, "%s has %" PRId64 " bytes, but its header gives %" PRId64, array->path,
             array->file_bytes, end);
}

stored_array vectors_open(const char *path) {
    const format *kind = format_of(path);
    if (!kind)
        fail(BAD_INPUT,
             "%s must end in .fvecs, .bvecs, .ivecs, .fbin, .f16bin, .ibin, .u8bin, .i8bin or .npy",
             path);
    stored_array array = kind->framing == NUMPY ? npy_open(path) : array_open(path);
    if (kind->framing != NUMPY) {
        array.type = kind->type;
        array.rank = 2;
        (kind->framing == EACH_ROW ? frame_rows : frame_file)(&array);
    } else if (array.rank == 1) {
        array.rank = 2;
        array.shape[1] = array.shape[0];
        array.shape[0] = 1;
        array_lay_out(&array, false);
    }
    if (array.rank != 2)
        fail(BAD_INPUT, "%s has rank %d; vectors are [count, dimension]", path, array.rank);
    if (array.shape[1] < 1)
        fail(BAD_INPUT, "%s has vectors of no dimensions", path);
    return array;
}

void check_writable(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    if (access(path, F_OK) == 0 ? access(path, W_OK) : access(dirname(copy), W_OK))
        fail(FAILED, "cannot write %s: %s", path, strerror(errno));
}

void vectors_check_output(const char *path, bool ids) {
    const format *kind = format_of(path);
    if (!kind || (kind->framing != NUMPY &&
                  (kind->type.kind != (ids ? 'i' : 'f') || kind->type.bytes != sizeof(float))))
        fail(BAD_INPUT, "%s must end in %s or .npy", path, ids ? ".ivecs, .ibin" : ".fvecs, .fbin");
    check_writable(path);
}

void vectors_write(const char *path, bool ids, const void *values, int64_t rows, int64_t columns) {
    framing frame = format_of(path)->framing;
    bool narrows = ids && frame != NUMPY;
    for (int64_t i = 0; narrows && i < rows * columns; i++)
        if (((const int64_t *)values)[i] != (int32_t)((const int64_t *)values)[i])
            fail(BAD_INPUT, "%s cannot hold the id %" PRId64 "; write a .npy file", path,
                 ((const int64_t *)values)[i]);
    FILE *file = fopen(path, "wb");
    if (!file)
        fail(FAILED, "cannot write %s: %s", path, strerror(errno));
    const uint32_t sizes[] = {(uint32_t)rows, (uint32_t)columns};
    char shape[48];
    snprintf(shape, sizeof shape, "%" PRId64 ", %" PRId64, rows, columns);
    if (frame == NUMPY)
        npy_write_header(file, ids ? "<i8" : "<f4", shape);
    else if (frame == WHOLE_FILE)
        fwrite(sizes, sizeof sizes, 1, file);
    size_t step = ids ? sizeof(int64_t) : sizeof(float);
    for (int64_t i = 0; i < rows * columns; i++) {
        if (frame == EACH_ROW && i % columns == 0)
            fwrite(&sizes[1], sizeof *sizes, 1, file);
        fwrite((const char *)values + (size_t)i * step, narrows ? sizeof(int32_t) : step, 1, file);
    }
    if (ferror(file) || fclose(file) != 0)
        fail(FAILED, "cannot write %s: %s", path, strerror(errno));
}
