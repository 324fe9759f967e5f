/* A safetensors file is a 64-bit length, a JSON header of that length, and then the data, all
 * little-endian like the processors that anywave runs on. SQLite, which the databases need anyway,
 * parses the JSON. */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "base/memory.h"
#include "base/os.h"

#include <anywave/safetensors.h>

#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_HEADER = 100 << 20, CHUNK = 2048 };

typedef struct entry {
    char *key;
    char type[16];
    int32_t rank; /* -1 where the shape is no list of at most AW_MAX_RANK sizes */
    int64_t shape[AW_MAX_RANK];
    int64_t begin, end; /* in the file */
} entry;

struct aw_safetensors {
    char *path;
    FILE *stream;
    aw_mutex lock; /* of the stream's position */
    int64_t bytes, data_start, count;
    entry *entries; /* sorted by key */
};

static const char QUERY[] =
    "SELECT key, json_extract(value, '$.dtype'), json_extract(value, '$.shape'),"
    " json_extract(value, '$.data_offsets[0]'), json_extract(value, '$.data_offsets[1]')"
    " FROM json_each(?) WHERE type = 'object' AND key <> '__metadata__' ORDER BY key";
enum { KEY, TYPE, SHAPE, BEGIN, END };

static const char *column(sqlite3_stmt *row, int index) {
    const char *text = (const char *)sqlite3_column_text(row, index);
    return text ? text : "";
}

/* Gives the rank of "[2,3]". */
static int32_t parse_shape(const char *text, int64_t *shape) {
    if (!strcmp(text, "[]"))
        return 0;
    for (int32_t rank = 0; rank < AW_MAX_RANK && *text == (rank ? ',' : '['); rank++) {
        char *end = NULL;
        shape[rank] = strtoll(text + 1, &end, 10);
        if (end == text + 1 || shape[rank] < 0)
            break;
        if (*end == ']')
            return rank + 1;
        text = end;
    }
    return -1;
}

static aw_status add_entry(aw_safetensors *file, sqlite3_stmt *row) {
    const char *key = column(row, KEY);
    int64_t begin = sqlite3_column_int64(row, BEGIN), end = sqlite3_column_int64(row, END);
    if (begin < 0 || end < begin)
        return AW_FAIL(AW_INVALID, "%s: %s has the data_offsets %" PRId64 " and %" PRId64,
                       file->path, key, begin, end);
    if (end > file->bytes - file->data_start)
        return AW_FAIL(AW_INVALID, "%s ends at byte %" PRId64 ", but %s runs to byte %" PRIu64,
                       file->path, file->bytes, key, (uint64_t)end + (uint64_t)file->data_start);
    if (!(file->count & (file->count + 1))) { /* at 0, 1, 3, 7... */
        entry *more = aw_host_resize(file->entries, (size_t)(2 * file->count + 1) * sizeof *more);
        if (!more)
            return AW_OUT_OF_MEMORY;
        file->entries = more;
    }
    entry *added = &file->entries[file->count++];
    *added = (entry){.begin = file->data_start + begin, .end = file->data_start + end};
    snprintf(added->type, sizeof added->type, "%s", column(row, TYPE));
    added->rank = parse_shape(column(row, SHAPE), added->shape);
    added->key = aw_host_copy(key, strlen(key) + 1);
    return added->key ? AW_OK : AW_OUT_OF_MEMORY;
}

static aw_status add_entries(aw_safetensors *file, sqlite3_stmt *rows) {
    int code = 0;
    while ((code = sqlite3_step(rows)) == SQLITE_ROW)
        AW_TRY(add_entry(file, rows));
    if (code != SQLITE_DONE)
        return AW_FAIL(code == SQLITE_NOMEM ? AW_OUT_OF_MEMORY : AW_INVALID,
                       "%s: the header, from byte 8 to byte %" PRId64 ": %s", file->path,
                       file->data_start, sqlite3_errmsg(sqlite3_db_handle(rows)));
    return AW_OK;
}

static aw_status parse_header(aw_safetensors *file, const char *json) {
    sqlite3 *db = NULL;
    sqlite3_stmt *rows = NULL;
    bool ready = sqlite3_open(":memory:", &db) == SQLITE_OK &&
                 sqlite3_prepare_v2(db, QUERY, -1, &rows, NULL) == SQLITE_OK &&
                 sqlite3_bind_text(rows, 1, json, -1, SQLITE_STATIC) == SQLITE_OK;
    aw_status status =
        ready ? add_entries(file, rows)
              : AW_FAIL(AW_UNSUPPORTED, "SQLite cannot parse JSON: %s", sqlite3_errmsg(db));
    sqlite3_finalize(rows);
    sqlite3_close(db);
    return status;
}

static aw_status read_at(aw_safetensors *file, int64_t at, void *to, size_t bytes) {
    aw_lock(&file->lock);
    bool whole = !fseek(file->stream, at, SEEK_SET) && fread(to, 1, bytes, file->stream) == bytes;
    aw_unlock(&file->lock);
    if (!whole)
        return AW_FAIL(AW_IO_ERROR, "cannot read %zu bytes at byte %" PRId64 " of %s", bytes, at,
                       file->path);
    return AW_OK;
}

static aw_status read_header(aw_safetensors *file) {
    file->stream = fopen(file->path, "rbe");
    if (!file->stream || fseek(file->stream, 0, SEEK_END) != 0)
        return AW_FAIL(AW_IO_ERROR, "cannot open %s: %m", file->path);
    file->bytes = ftell(file->stream);
    char start[9] = {0};
    uint64_t length = 0;
    AW_TRY(read_at(file, 0, start, (size_t)aw_min(file->bytes, sizeof start)));
    memcpy(&length, start, sizeof length);
    if (start[8] != '{' || length > LONGEST_HEADER)
        return AW_FAIL(AW_INVALID, "%s is not a safetensors file: no header begins at byte 8",
                       file->path);
    file->data_start = (int64_t)(sizeof length + length);
    if (file->data_start > file->bytes)
        return AW_FAIL(AW_INVALID, "%s ends at byte %" PRId64 ", inside its header", file->path,
                       file->bytes);
    char *json = aw_host_new(length + 1);
    aw_status status = json ? read_at(file, sizeof length, json, length) : AW_OUT_OF_MEMORY;
    if (status == AW_OK)
        status = parse_header(file, json);
    aw_host_free(json);
    return status;
}

aw_status aw_safetensors_open(const char *path, aw_safetensors **file) {
    AW_REQUIRE(file);
    *file = NULL;
    AW_REQUIRE(path);
    aw_safetensors *fresh = aw_host_new(sizeof *fresh);
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    *fresh = (aw_safetensors){.path = aw_host_copy(path, strlen(path) + 1), .lock = AW_MUTEX_INIT};
    aw_status status = fresh->path ? read_header(fresh) : AW_OUT_OF_MEMORY;
    if (status == AW_OK)
        *file = fresh;
    else
        aw_safetensors_close(fresh);
    return status;
}

aw_status aw_safetensors_close(aw_safetensors *file) {
    if (!file)
        return AW_OK;
    if (file->stream)
        fclose(file->stream);
    for (int64_t i = 0; i < file->count; i++)
        aw_host_free(file->entries[i].key);
    aw_host_free(file->entries);
    aw_host_free(file->path);
    aw_host_free(file);
    return AW_OK;
}

const char *aw_safetensors_key(const aw_safetensors *file, int64_t index) {
    return file && index >= 0 && index < file->count ? file->entries[index].key : NULL;
}

static int compare_key(const void *key, const void *candidate) {
    return strcmp(key, ((const entry *)candidate)->key);
}

/* Types and shapes are checked only here: a checkpoint may hold anything under other keys. */
static aw_status find(const aw_safetensors *file, const char *key, const entry **found,
                      aw_dtype *dtype) {
    static const char *const types[] = {
        [AW_F32] = "F32", [AW_F16] = "F16", [AW_BF16] = "BF16", [AW_F64] = "F64"};
    const entry *it = NULL;
    if (file->count)
        it = bsearch(key, file->entries, (size_t)file->count, sizeof *it, compare_key);
    if (!it)
        return AW_FAIL(AW_NOT_FOUND, "%s has no %s", file->path, key);
    int type = 0;
    while (type < AW_COUNT(types) && strcmp(types[type], it->type) != 0)
        type++;
    if (type == AW_COUNT(types))
        return AW_FAIL(AW_INVALID, "%s: %s is %s; it must be F32, F16, BF16 or F64", file->path,
                       key, it->type);
    int64_t bytes = (int64_t)aw_dtype_size((aw_dtype)type);
    bool fits = it->rank >= 0;
    for (int axis = 0; fits && axis < it->rank; axis++)
        fits = !__builtin_mul_overflow(bytes, it->shape[axis], &bytes);
    if (!fits || bytes != it->end - it->begin)
        return AW_FAIL(AW_INVALID, "%s: the shape of %s does not fit its data_offsets", file->path,
                       key);
    *found = it;
    *dtype = (aw_dtype)type;
    return AW_OK;
}

aw_status aw_safetensors_describe(const aw_safetensors *file, const char *key,
                                  aw_tensor_desc *tensor) {
    AW_REQUIRE(file);
    AW_REQUIRE(key);
    AW_REQUIRE(tensor);
    const entry *found = NULL;
    aw_dtype dtype = AW_F32;
    AW_TRY(find(file, key, &found, &dtype));
    return aw_tensor_init(tensor, tensor->size, dtype, found->rank, found->shape,
                          AW_CHANNELS_FIRST);
}

aw_status aw_safetensors_read(aw_safetensors *file, const char *key, float *values, size_t count) {
    AW_REQUIRE(file);
    AW_REQUIRE(key);
    if (count)
        AW_REQUIRE(values);
    const entry *found = NULL;
    aw_dtype dtype = AW_F32;
    AW_TRY(find(file, key, &found, &dtype));
    int64_t size = (int64_t)aw_dtype_size(dtype), stored = (found->end - found->begin) / size;
    if ((size_t)stored != count)
        return AW_FAIL(AW_INVALID, "%s: %s has %" PRId64 " elements, not %zu", file->path, key,
                       stored, count);
    if (dtype == AW_F32)
        return read_at(file, found->begin, values, count * sizeof *values);
    for (int64_t done = 0; done < stored; done += CHUNK) {
        double chunk[CHUNK];
        int64_t part = aw_min(CHUNK, stored - done);
        AW_TRY(read_at(file, found->begin + done * size, chunk, (size_t)(part * size)));
        for (int64_t i = 0; i < part; i++)
            values[done + i] = (float)aw_element(dtype, chunk, i);
    }
    return AW_OK;
}
