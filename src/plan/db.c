/* The public functions on whole databases. */
#include "base/os_file.h"
#include "plan/timing_table.h"
#include "runtime/kernel_table.h"

#include <stdio.h>

_Static_assert(AW_PATH_TEXT >= AW_STORE_PATH_BYTES, "aw_db_info holds a store's path");

static aw_status store_of(aw_source database, aw_store *store) {
    if (database != AW_SOURCE_USER_DB && database != AW_SOURCE_SYSTEM_DB)
        return AW_FAIL(AW_INVALID, "database is %d; use AW_SOURCE_USER_DB or AW_SOURCE_SYSTEM_DB",
                       database);
    *store = database == AW_SOURCE_USER_DB ? AW_USER_STORE : AW_SYSTEM_STORE;
    return AW_OK;
}

static aw_status check_part(aw_db_part part) {
    return (unsigned)part <= AW_DB_KERNELS
               ? AW_OK
               : AW_FAIL(AW_INVALID, "part is %d, which is no aw_db_part", part);
}

/* A store that does not exist is an empty one. */
static aw_status read_any(aw_store store, aw_database_fn work, void *context) {
    aw_status status = aw_store_read(store, work, context);
    return status == AW_NOT_FOUND ? AW_OK : status;
}

static aw_status take_counts(void *context, const aw_value *columns) {
    aw_db_info *info = context;
    info->rows = columns[0].integer;
    info->kernels = columns[1].integer;
    info->kernel_bytes = columns[2].integer;
    return AW_OK;
}

static aw_status count(aw_database *database, void *info) {
    return aw_query(database,
                    "SELECT (SELECT count(*) FROM problems), count(*), sum(length(code))"
                    " FROM kernels",
                    NULL, take_counts, info);
}

aw_status aw_db_describe(aw_source database, aw_db_info *info) {
    aw_store store = AW_USER_STORE;
    aw_db_info ours = {.size = sizeof ours};
    AW_TRY(store_of(database, &store));
    AW_TRY(aw_store_path(store, ours.path));
    AW_TRY(read_any(store, count, &ours));
    return aw_desc_write(info, &ours, sizeof ours, "info");
}

typedef struct listing {
    aw_source source;
    aw_db_row_fn visit;
    void *context;
} listing;

static aw_status list(aw_database *database, void *context) {
    const listing *l = context;
    return aw_timing_table_list(database, l->source, l->visit, l->context);
}

aw_status aw_db_list(aw_source database, aw_db_row_fn visit, void *context) {
    AW_REQUIRE(visit);
    aw_store store = AW_USER_STORE;
    AW_TRY(store_of(database, &store));
    return read_any(store, list, &(listing){database, visit, context});
}

typedef struct transfer {
    aw_database *from, *to;
    aw_db_part part;
    size_t kernel_limit;
    aw_db_info copied;
} transfer;

static aw_status copy(transfer *t) {
    if (t->from && t->part != AW_DB_KERNELS)
        AW_TRY(aw_timing_table_copy(t->from, t->to, &t->copied.rows));
    if (t->from && t->part != AW_DB_ROWS)
        AW_TRY(aw_kernel_table_copy(t->from, t->to, &t->copied.kernels, &t->copied.kernel_bytes));
    return aw_kernel_table_trim(t->to, t->kernel_limit);
}

static aw_status copy_from(aw_database *from, void *context) {
    transfer *t = context;
    t->from = from;
    return copy(t);
}

/* Each of these opens the second transaction inside the first. */
static aw_status fill_from_user(aw_database *to, void *context) {
    (void)to;
    return read_any(AW_USER_STORE, copy_from, context);
}

static aw_status fill_from_file(aw_database *user, void *context) {
    transfer *t = context;
    t->to = user;
    aw_status status = aw_database_read(t->from, copy_from, t);
    return status == AW_NOT_FOUND ? AW_INVALID : status; /* an empty file */
}

static aw_status prepare(const char *path, aw_db_part part, transfer *t) {
    char user[AW_STORE_PATH_BYTES];
    AW_TRY(check_part(part));
    AW_TRY(aw_store_path(AW_USER_STORE, user));
    if (aw_os_same_file(path, user))
        return AW_FAIL(AW_INVALID, "%s is the user database itself", path);
    *t = (transfer){.part = part, .kernel_limit = SIZE_MAX, .copied.size = sizeof t->copied};
    snprintf(t->copied.path, sizeof t->copied.path, "%s", path);
    return AW_OK;
}

/* A file of the wrong kind is the caller's mistake, and not a failure of the disk. */
static aw_status finish(aw_database *file, aw_status status, const transfer *t,
                        aw_db_info *copied) {
    if (status != AW_OK && aw_database_fault(file) == AW_FAULT_CORRUPT)
        status =
            AW_FAIL(AW_INVALID, "%s; expected a file from `anywave db export`", aw_last_error());
    aw_database_close(file);
    AW_TRY(status);
    return copied ? aw_desc_write(copied, &t->copied, sizeof t->copied, "copied") : AW_OK;
}

aw_status aw_db_export(const char *path, aw_db_part part, aw_db_info *copied) {
    AW_REQUIRE(path);
    transfer t;
    AW_TRY(prepare(path, part, &t));
    AW_TRY(aw_os_create(path));
    AW_TRY(aw_database_open(path, AW_READ_WRITE, &t.to));
    return finish(t.to, aw_database_write(t.to, fill_from_user, &t), &t, copied);
}

aw_status aw_db_import(const char *path, aw_db_part part, aw_db_info *copied) {
    AW_REQUIRE(path);
    transfer t;
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    AW_TRY(prepare(path, part, &t));
    t.kernel_limit = settings.kernel_cache_limit;
    if (!aw_os_exists(path))
        return AW_FAIL(AW_INVALID, "there is no file %s", path);
    AW_TRY(aw_database_open(path, AW_READ_ONLY, &t.from));
    aw_status status = aw_store_write(AW_USER_STORE, fill_from_file, &t);
    aw_settings_invalidate();
    return finish(t.from, status, &t, copied);
}

static aw_status clean(aw_database *database, void *context) {
    aw_db_part part = *(const aw_db_part *)context;
    if (part != AW_DB_KERNELS) {
        AW_TRY(aw_query(database, "DELETE FROM timings", NULL, NULL, NULL));
        AW_TRY(aw_query(database, "DELETE FROM problems", NULL, NULL, NULL));
    }
    if (part != AW_DB_ROWS) {
        AW_TRY(aw_query(database, "DELETE FROM kernels", NULL, NULL, NULL));
        AW_TRY(aw_query(database, "DELETE FROM layers", NULL, NULL, NULL));
    }
    return AW_OK;
}

aw_status aw_db_clean(aw_db_part part) {
    AW_TRY(check_part(part));
    for (aw_store store = AW_SPARE_STORE; store < AW_SYSTEM_STORE; store++) {
        aw_db_info held = {0};
        AW_TRY(read_any(store, count, &held));
        if (held.rows || held.kernels)
            AW_TRY(aw_store_write(store, clean, &part));
    }
    aw_settings_invalidate();
    return AW_OK;
}
