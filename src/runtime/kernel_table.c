#include "runtime/kernel_table.h"

#include "base/arithmetic.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "runtime/compression.h"

#include <string.h>

/* Code for a bare "gfx90a" also runs on "gfx90a:sramecc+:xnack-". */
#define SAME_TARGET "target IN (?1, substr(?1, 1, instr(?1 || ':', ':') - 1))"
#define SAME_KERNEL                                                                                \
    SAME_TARGET " AND entry = ?2 AND defines = ?3 AND source = ?4 AND compiler = ifnull(?5, "      \
                "compiler)"

/* Uses are dated by the day, so that loading a kernel seldom writes. */
#define TODAY "CAST(julianday('now') AS INTEGER)"

enum { TARGET, ENTRY, DEFINES, SOURCE, COMPILER, CHECKSUM, CODE, COLUMNS };

typedef struct request {
    aw_value row[COLUMNS];
    aw_blob code;
    int64_t found;
    bool damaged, due_for_dating;
    size_t limit;
} request;

static uint64_t hash_text(uint64_t hash, const char *text) {
    return aw_hash(hash, text, strlen(text) + 1);
}

uint64_t aw_kernel_key_hash(const aw_kernel_key *key) {
    return hash_text(hash_text(hash_text(key->source, key->target), key->entry), key->defines);
}

/* Covers the key too, so that code filed under another kernel's name fails it. */
static int64_t checksum(const aw_kernel_key *key, const void *code, size_t bytes) {
    return (int64_t)aw_hash(aw_kernel_key_hash(key), code, bytes);
}

static bool is_sound(const aw_value *row) {
    aw_kernel_key key = {row[TARGET].text, row[ENTRY].text, row[DEFINES].text,
                         (uint64_t)row[SOURCE].integer};
    return row[COMPILER].kind == AW_TEXT && row[CODE].kind == AW_BLOB &&
           checksum(&key, row[CODE].text, row[CODE].bytes) == row[CHECKSUM].integer;
}

static request request_for(const aw_kernel_key *key) {
    return (request){.row = {aw_string(key->target), aw_string(key->entry), aw_string(key->defines),
                             aw_integer((int64_t)key->source), aw_string(key->compiler)}};
}

static aw_status count_kernel(aw_database *database, void *context) {
    request *r = context;
    return aw_query(database, "SELECT count(*) FROM kernels WHERE " SAME_KERNEL, r->row,
                    aw_row_integer, &r->found);
}

bool aw_kernel_table_has(aw_store store, const aw_kernel_key *key) {
    request r = request_for(key);
    return aw_store_try_read(store, count_kernel, &r) && r.found;
}

static aw_status find_target(aw_database *database, void *context) {
    request *r = context;
    return aw_query(database, "SELECT 1 FROM kernels WHERE " SAME_TARGET " LIMIT 1", r->row,
                    aw_row_integer, &r->found);
}

bool aw_kernel_table_has_target(aw_store store, const char *target) {
    request r = {.row = {aw_string(target)}};
    return aw_store_try_read(store, find_target, &r) && r.found;
}

static aw_status take_code(void *context, const aw_value *columns) {
    request *r = context;
    if (r->code.bytes)
        return AW_OK;
    if (!is_sound(columns)) {
        r->damaged = true;
        return AW_OK;
    }
    r->code = (aw_blob){aw_host_copy(columns[CODE].text, columns[CODE].bytes), columns[CODE].bytes};
    r->due_for_dating = columns[COLUMNS].integer;
    return r->code.bytes ? AW_OK : AW_OUT_OF_MEMORY;
}

static aw_status select_code(aw_database *database, void *context) {
    request *r = context;
    return aw_query(database,
                    "SELECT target, entry, defines, source, compiler, checksum, code, used < " TODAY
                    " FROM kernels WHERE " SAME_KERNEL,
                    r->row, take_code, r);
}

static aw_status date_use(aw_database *database, void *context) {
    request *r = context;
    return aw_query(database, "UPDATE kernels SET used = " TODAY " WHERE " SAME_KERNEL, r->row,
                    NULL, NULL);
}

bool aw_kernel_table_fetch(aw_store store, const aw_kernel_key *key, aw_blob *code) {
    request r = request_for(key);
    aw_store_try_read(store, select_code, &r);
    if (r.damaged)
        aw_warn_once("damaged kernel", "the %s database's %s fails its checksum, and is not used",
                     store == AW_USER_STORE ? "user" : "system", key->entry);
    if (r.due_for_dating && store == AW_USER_STORE)
        aw_store_try_write(store, date_use, &r);
    *code = r.code;
    if (code->bytes)
        aw_expand(code);
    return code->bytes;
}

static aw_status insert(aw_database *database, const aw_value *row) {
    return aw_query(database,
                    "INSERT OR REPLACE INTO kernels VALUES(?, ?, ?, ?, ?, " TODAY ", ?, ?)", row,
                    NULL, NULL);
}

aw_status aw_kernel_table_trim(aw_database *database, size_t limit) {
    return aw_query(database,
                    "DELETE FROM kernels WHERE rowid IN (SELECT id FROM (SELECT rowid AS id,"
                    "  sum(length(code)) OVER (ORDER BY used DESC, rowid DESC) AS total"
                    "  FROM kernels) WHERE total > ?)",
                    (aw_value[]){aw_real((double)limit)}, NULL, NULL);
}

static aw_status insert_and_trim(aw_database *database, void *context) {
    request *r = context;
    AW_TRY(insert(database, r->row));
    return aw_kernel_table_trim(database, r->limit);
}

bool aw_kernel_table_add(const aw_kernel_key *key, const aw_blob *code) {
    aw_settings settings;
    if (aw_settings_read(&settings) != AW_OK || code->size > settings.kernel_cache_limit)
        return false;
    request r = request_for(key);
    r.limit = settings.kernel_cache_limit;
    aw_blob frame = aw_compressed(code);
    const aw_blob *stored = frame.bytes ? &frame : code;
    r.row[CODE] = (aw_value){AW_BLOB, .text = stored->bytes, .bytes = stored->size};
    r.row[CHECKSUM] = aw_integer(checksum(key, stored->bytes, stored->size));
    bool added = aw_store_try_write(AW_USER_STORE, insert_and_trim, &r);
    aw_host_free(frame.bytes);
    return added;
}

typedef struct copying {
    aw_database *to;
    int64_t *count, *bytes;
} copying;

static aw_status copy_row(void *context, const aw_value *columns) {
    copying *copy = context;
    if (!is_sound(columns))
        return AW_OK;
    ++*copy->count;
    *copy->bytes += (int64_t)columns[CODE].bytes;
    return insert(copy->to, columns);
}

aw_status aw_kernel_table_copy(aw_database *from, aw_database *to, int64_t *count, int64_t *bytes) {
    *count = *bytes = 0;
    return aw_query(from,
                    "SELECT target, entry, defines, source, compiler, checksum, code FROM kernels",
                    NULL, copy_row, &(copying){to, count, bytes});
}
