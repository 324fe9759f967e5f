/* One database file: its format, and queries on it. Not for two threads at once. */
#ifndef AW_RUNTIME_DATABASE_H
#define AW_RUNTIME_DATABASE_H

#include "base/status.h"

enum { AW_DATABASE_VERSION = 1 };

typedef struct aw_database aw_database;

typedef enum aw_access {
    AW_READ_ONLY,
    AW_READ_WRITE, /* a file that exists; reads what it cannot write */
    AW_IN_MEMORY,
} aw_access;

/* Why the latest call failed, where that matters to the caller. */
typedef enum aw_fault { AW_FAULT_OTHER, AW_FAULT_CORRUPT, AW_FAULT_MOVED } aw_fault;

/* Reads nothing yet. */
aw_status aw_database_open(const char *path, aw_access access, aw_database **database);
void aw_database_close(aw_database *database);

aw_fault aw_database_fault(const aw_database *database);

/* Whether the path has stopped leading to the file that is open. */
bool aw_database_moved(aw_database *database);

/* SQLite's count of the transactions that have changed the file, whoever made them. It takes no
 * lock, and so a tenth of a transaction's time. Negative where it cannot be read. */
int64_t aw_database_changes(aw_database *database);

typedef aw_status (*aw_database_fn)(aw_database *database, void *context);

/* Each runs `work` in one transaction, unless the file is another program's or a later release's.
 * Reading a file with no tables gives AW_NOT_FOUND; writing to it creates them. */
aw_status aw_database_read(aw_database *database, aw_database_fn work, void *context);
aw_status aw_database_write(aw_database *database, aw_database_fn work, void *context);

/* A parameter or a column. A column that is a number has both numeric forms, and "" as its text. */
typedef struct aw_value {
    enum { AW_NULL, AW_INTEGER, AW_REAL, AW_TEXT, AW_BLOB } kind;
    int64_t integer;
    double real;
    const char *text; /* or a blob's bytes */
    size_t bytes;
} aw_value;

static inline aw_value aw_integer(int64_t integer) {
    return (aw_value){AW_INTEGER, .integer = integer};
}

static inline aw_value aw_real(double real) {
    return (aw_value){AW_REAL, .real = real};
}

static inline aw_value aw_string(const char *text) {
    return text ? (aw_value){AW_TEXT, .text = text} : (aw_value){AW_NULL, .text = ""};
}

/* The columns last for the call. */
typedef aw_status (*aw_row_fn)(void *context, const aw_value *columns);

/* `sql` is one statement and a string literal, by whose address it is kept prepared. It takes as
 * many of `parameters` as it names. `row` may be NULL. */
aw_status aw_query(aw_database *database, const char *sql, const aw_value *parameters,
                   aw_row_fn row, void *context);

/* An aw_row_fn that stores the first column in an int64_t. */
aw_status aw_row_integer(void *integer, const aw_value *columns);

#endif
