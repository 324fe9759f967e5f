#include "runtime/database.h"

#include "base/memory.h"
#include "base/text.h"

#include <sqlite3.h>
#include <string.h>

enum { APPLICATION_ID = 0x61776462, KEPT_STATEMENTS = 32, MOST_COLUMNS = 12 };

/* How long to wait for another process's lock. Once that has failed, nothing waits again until a
 * transaction has gone through. */
enum { PATIENCE_MILLISECONDS = 4000 };

/* Entry i takes a file from version i to the next. docs/tuning.md describes the columns. */
static const char *const migrations[AW_DATABASE_VERSION] = {
    "PRAGMA application_id = 0x61776462;"
    "CREATE TABLE kernels(target TEXT NOT NULL, entry TEXT NOT NULL, defines TEXT NOT NULL,"
    "  source INTEGER NOT NULL, compiler TEXT NOT NULL, used INTEGER NOT NULL,"
    "  checksum INTEGER NOT NULL, code BLOB NOT NULL,"
    "  UNIQUE(target, entry, defines, source, compiler));"
    "CREATE TABLE layers(target TEXT NOT NULL, layer TEXT NOT NULL,"
    "  PRIMARY KEY(target, layer)) WITHOUT ROWID;"
    "CREATE TABLE problems(id INTEGER PRIMARY KEY, device TEXT NOT NULL, line TEXT NOT NULL,"
    "  layer TEXT NOT NULL, size REAL NOT NULL, UNIQUE(device, line));"
    "CREATE INDEX problems_by_layer ON problems(device, layer, size);"
    "CREATE TABLE timings(problem INTEGER NOT NULL, solver TEXT NOT NULL, config TEXT NOT NULL,"
    "  revision INTEGER NOT NULL, microseconds REAL, estimate REAL NOT NULL,"
    "  workspace INTEGER NOT NULL, PRIMARY KEY(problem, solver, config)) WITHOUT ROWID;"
    "PRAGMA user_version = 1;",
};

struct aw_database {
    sqlite3 *handle;
    aw_fault fault;
    bool locked_out, write_locked_out;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } kept[KEPT_STATEMENTS];
    char path[];
};

static aw_status checked(aw_database *database, int code) {
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return AW_OK;
    int kind = code & 0xff;
    /* Our statements are sound, so a plain error means that a table is not as we made it. */
    if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || kind == SQLITE_ERROR)
        database->fault = AW_FAULT_CORRUPT;
    else
        database->fault = code == SQLITE_READONLY_DBMOVED ? AW_FAULT_MOVED : AW_FAULT_OTHER;
    database->locked_out |= kind == SQLITE_BUSY;
    return AW_FAIL(kind == SQLITE_NOMEM ? AW_OUT_OF_MEMORY : AW_IO_ERROR, "%s: %s%s",
                   database->path, database->fault == AW_FAULT_CORRUPT ? "corrupt: " : "",
                   sqlite3_errmsg(database->handle));
}

static aw_status execute(aw_database *database, const char *sql) {
    return checked(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

/* A file may be a stranger's, so it gets to run nothing of its own. The journal stays SQLite's
 * default, because a write-ahead log does not work on network file systems. */
static aw_status configure(aw_database *database) {
    sqlite3_extended_result_codes(database->handle, 1);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    return execute(database, "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON");
}

aw_status aw_database_open(const char *path, aw_access access, aw_database **database) {
    static const int flags[] = {[AW_READ_ONLY] = SQLITE_OPEN_READONLY,
                                [AW_READ_WRITE] = SQLITE_OPEN_READWRITE,
                                [AW_IN_MEMORY] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_MEMORY};
    size_t capacity = strlen(path) + sizeof "./";
    aw_database *fresh = aw_host_new(sizeof *fresh + capacity);
    *database = NULL;
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    /* SQLite would take these for a URI and for ":memory:". */
    bool special = !strncmp(path, "file:", strlen("file:")) || *path == ':';
    aw_append(fresh->path, capacity, "%s%s", special ? "./" : "", path);
    aw_status status = checked(fresh, sqlite3_open_v2(fresh->path, &fresh->handle,
                                                      flags[access] | SQLITE_OPEN_NOMUTEX, NULL));
    if (status == AW_OK)
        status = configure(fresh);
    if (status == AW_OK)
        *database = fresh;
    else
        aw_database_close(fresh);
    return status;
}

void aw_database_close(aw_database *database) {
    if (!database)
        return;
    for (int i = 0; i < KEPT_STATEMENTS; i++)
        sqlite3_finalize(database->kept[i].statement);
    sqlite3_close(database->handle);
    aw_host_free(database);
}

aw_fault aw_database_fault(const aw_database *database) {
    return database->fault;
}

bool aw_database_moved(aw_database *database) {
    int moved = 0;
    sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

int64_t aw_database_changes(aw_database *database) {
    enum { WRITE_VERSION = 18, CHANGE_COUNTER = 24, ROLLBACK_JOURNAL = 1 }; /* in the header */
    sqlite3_file *file = NULL;
    uint8_t header[CHANGE_COUNTER + 4];
    sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (!file || !file->pMethods ||
        file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK ||
        header[WRITE_VERSION] != ROLLBACK_JOURNAL) /* a write-ahead log does not count there */
        return -1;
    int64_t changes = 0;
    for (size_t i = CHANGE_COUNTER; i < sizeof header; i++)
        changes = changes << 8 | header[i];
    return changes;
}

static aw_status prepare(aw_database *database, const char *sql, sqlite3_stmt **statement) {
    int at = 0;
    while (at < KEPT_STATEMENTS && database->kept[at].sql && database->kept[at].sql != sql)
        at++;
    if (at == KEPT_STATEMENTS)
        return AW_FAIL(AW_UNSUPPORTED, "more than %d kinds of statement", KEPT_STATEMENTS);
    if (!database->kept[at].sql)
        AW_TRY(checked(database, sqlite3_prepare_v2(database->handle, sql, -1,
                                                    &database->kept[at].statement, NULL)));
    database->kept[at].sql = sql;
    *statement = database->kept[at].statement;
    return AW_OK;
}

static int bind(sqlite3_stmt *statement, int number, const aw_value *value) {
    switch (value->kind) {
    case AW_INTEGER:
        return sqlite3_bind_int64(statement, number, value->integer);
    case AW_REAL:
        return sqlite3_bind_double(statement, number, value->real);
    case AW_TEXT:
        return sqlite3_bind_text(statement, number, value->text, -1, SQLITE_STATIC);
    case AW_BLOB:
        return sqlite3_bind_blob64(statement, number, value->text, value->bytes, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, number);
    }
}

static aw_value column(sqlite3_stmt *statement, int at) {
    int type = sqlite3_column_type(statement, at);
    aw_value value = {AW_NULL, .text = ""};
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        value.kind = type == SQLITE_INTEGER ? AW_INTEGER : AW_REAL;
        value.integer = sqlite3_column_int64(statement, at);
        value.real = sqlite3_column_double(statement, at);
    } else if (type != SQLITE_NULL) {
        const char *text = (const char *)sqlite3_column_text(statement, at);
        value.kind = type == SQLITE_TEXT ? AW_TEXT : AW_BLOB;
        value.text = text ? text : "";
        value.bytes = text ? (size_t)sqlite3_column_bytes(statement, at) : 0;
    }
    return value;
}

static aw_status run(aw_database *database, sqlite3_stmt *statement, const aw_value *parameters,
                     aw_row_fn row, void *context) {
    for (int i = 0; parameters && i < sqlite3_bind_parameter_count(statement); i++)
        AW_TRY(checked(database, bind(statement, i + 1, &parameters[i])));
    aw_value columns[MOST_COLUMNS] = {0};
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(statement) && i < MOST_COLUMNS; i++)
            columns[i] = column(statement, i);
        if (row)
            AW_TRY(row(context, columns));
    }
    return checked(database, code);
}

aw_status aw_query(aw_database *database, const char *sql, const aw_value *parameters,
                   aw_row_fn row, void *context) {
    sqlite3_stmt *statement = NULL;
    AW_TRY(prepare(database, sql, &statement));
    aw_status status = run(database, statement, parameters, row, context);
    sqlite3_reset(statement);
    return status;
}

aw_status aw_row_integer(void *integer, const aw_value *columns) {
    *(int64_t *)integer = columns[0].integer;
    return AW_OK;
}

/* Checked in every transaction, because a later release may convert the file at any time. */
static aw_status read_version(aw_database *database, int64_t *version) {
    int64_t owner = 0, tables = 0;
    AW_TRY(aw_query(database, "PRAGMA user_version", NULL, aw_row_integer, version));
    AW_TRY(aw_query(database, "PRAGMA application_id", NULL, aw_row_integer, &owner));
    if (owner != APPLICATION_ID)
        AW_TRY(aw_query(database, "SELECT count(*) FROM sqlite_master", NULL, aw_row_integer,
                        &tables));
    if (*version < 0 || (owner != APPLICATION_ID && (owner || tables || *version)))
        return AW_FAIL(AW_INVALID, "%s is not anywave's database", database->path);
    if (*version > AW_DATABASE_VERSION)
        return AW_FAIL(AW_UNSUPPORTED, "%s has format %d, and anywave %s reads only up to %d",
                       database->path, (int)*version, AW_VERSION, AW_DATABASE_VERSION);
    return AW_OK;
}

/* Has a new file give freed pages back. This takes effect only before its first transaction. */
static aw_status shrink_if_new(aw_database *database) {
    int64_t pages = 0;
    AW_TRY(aw_query(database, "PRAGMA page_count", NULL, aw_row_integer, &pages));
    return pages ? AW_OK : execute(database, "PRAGMA auto_vacuum = FULL");
}

static aw_status attempt(aw_database *database, bool writing, aw_database_fn work, void *context) {
    int64_t version = 0;
    if (writing)
        AW_TRY(shrink_if_new(database));
    AW_TRY(aw_query(database, writing ? "BEGIN IMMEDIATE" : "BEGIN", NULL, NULL, NULL));
    AW_TRY(read_version(database, &version));
    if (!version && !writing)
        return AW_FAIL(AW_NOT_FOUND, "%s is empty", database->path);
    for (; version < AW_DATABASE_VERSION; version++)
        AW_TRY(execute(database, migrations[version]));
    AW_TRY(work(database, context));
    return aw_query(database, "COMMIT", NULL, NULL, NULL);
}

static aw_status transact(aw_database *database, bool writing, aw_database_fn work, void *context) {
    bool impatient = database->locked_out || (writing && database->write_locked_out);
    sqlite3_busy_timeout(database->handle, impatient ? 0 : PATIENCE_MILLISECONDS);
    database->fault = AW_FAULT_OTHER;
    database->locked_out = false;
    aw_status status = attempt(database, writing, work, context);
    if (!sqlite3_get_autocommit(database->handle))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    if (writing)
        database->write_locked_out = database->locked_out;
    return status;
}

aw_status aw_database_read(aw_database *database, aw_database_fn work, void *context) {
    return transact(database, false, work, context);
}

aw_status aw_database_write(aw_database *database, aw_database_fn work, void *context) {
    return transact(database, true, work, context);
}
