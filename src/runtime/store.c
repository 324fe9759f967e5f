#include "runtime/store.h"

#include "base/log.h"
#include "base/os.h"
#include "base/os_file.h"
#include "base/settings.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

#define FILE_NAME "/anywave.db"

enum { ASIDE_BYTES = AW_STORE_PATH_BYTES + 32 };

typedef struct connection {
    aw_mutex lock;
    uint64_t generation; /* of the settings that gave the path */
    char path[AW_STORE_PATH_BYTES];
    aw_database *database; /* NULL until the file exists */
    uint32_t closed;       /* databases so far */
} connection;

static connection connections[AW_STORES] = {{AW_MUTEX_INIT}, {AW_MUTEX_INIT}, {AW_MUTEX_INIT}};

static void disconnect(connection *to) {
    aw_database_close(to->database);
    to->database = NULL;
    to->closed++;
}

/* A fork waits for open transactions, and the child makes connections of its own. */
static void lock_all(void) {
    for (int i = 0; i < AW_STORES; i++)
        aw_lock(&connections[i].lock);
}

static void unlock_all(void) {
    for (int i = 0; i < AW_STORES; i++)
        aw_unlock(&connections[i].lock);
}

static void start_child(void) {
    connections[AW_USER_STORE].generation = connections[AW_SYSTEM_STORE].generation = 0;
    unlock_all();
}

static void watch_forks(void) {
    aw_os_at_fork(lock_all, unlock_all, start_child);
}

static void default_path(aw_store store, char path[AW_STORE_PATH_BYTES]) {
    if (store == AW_USER_STORE && aw_os_user_folder(AW_FOLDER_CACHE, path, AW_SETTING_TEXT))
        aw_append(path, AW_STORE_PATH_BYTES, FILE_NAME);
    else if (store == AW_SYSTEM_STORE && aw_os_library_folder(path, AW_SETTING_TEXT))
        aw_append(path, AW_STORE_PATH_BYTES, "/anywave-db" FILE_NAME);
    else
        path[0] = '\0';
}

aw_status aw_store_path(aw_store store, char path[AW_STORE_PATH_BYTES]) {
    aw_setting_info folder = {.size = sizeof folder};
    AW_TRY(
        aw_setting_describe(store == AW_SYSTEM_STORE ? "system_db_path" : "user_db_path", &folder));
    path[0] = '\0';
    if (!strcmp(folder.value, "off"))
        return AW_OK;
    snprintf(path, AW_STORE_PATH_BYTES, "%s" FILE_NAME, folder.value);
    /* A variable that is meant for MIOpen's own files must not hide our kernels. */
    bool miopens =
        store == AW_SYSTEM_STORE && folder.origin == AW_ORIGIN_MIOPEN && !aw_os_exists(path);
    if (miopens || !strcmp(folder.value, "auto"))
        default_path(store == AW_SYSTEM_STORE ? store : AW_USER_STORE, path);
    return AW_OK;
}

/* Locks a connection, and points it at the file that the settings name. The spare store stands in
 * for one user database, so it is dropped when that path changes. */
static aw_status acquire(aw_store store, connection **acquired) {
    static aw_once once = AW_ONCE_INIT;
    aw_call_once(&once, watch_forks);
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    connection *to = *acquired = &connections[store];
    aw_lock(&to->lock);
    if (to->generation == settings.generation)
        return AW_OK;
    aw_unlock(&to->lock);
    char path[AW_STORE_PATH_BYTES];
    AW_TRY(aw_store_path(store, path));
    aw_lock(&to->lock);
    if (store != AW_SPARE_STORE || strcmp(to->path, path) != 0)
        disconnect(to);
    memcpy(to->path, path, sizeof path);
    to->generation = settings.generation;
    return AW_OK;
}

static aw_status open_file(aw_store store, connection *to, bool create) {
    if (store == AW_SPARE_STORE)
        return create ? aw_database_open("memory", AW_IN_MEMORY, &to->database) : AW_NOT_FOUND;
    if (!*to->path)
        return AW_NOT_FOUND;
    if (create)
        AW_TRY(aw_os_create(to->path));
    else if (!aw_os_exists(to->path))
        return AW_NOT_FOUND;
    return aw_database_open(to->path, store == AW_USER_STORE ? AW_READ_WRITE : AW_READ_ONLY,
                            &to->database);
}

static aw_status attempt(aw_store store, bool writing, aw_database_fn work, void *context) {
    connection *to = &connections[store];
    if (!to->database)
        AW_TRY(open_file(store, to, writing));
    return writing ? aw_database_write(to->database, work, context)
                   : aw_database_read(to->database, work, context);
}

/* Renames a corrupt file, unless another process has just done so. False if it is still there. */
static bool set_aside(connection *to, char aside[ASIDE_BYTES]) {
    char name[ASIDE_BYTES];
    int lock = aw_os_lock_parent(to->path), number = 0;
    do
        snprintf(name, sizeof name, "%s.corrupt-%d", to->path, ++number);
    while (aw_os_exists(name));
    bool moved = aw_database_moved(to->database);
    if (!moved && aw_os_rename(to->path, name))
        memcpy(aside, name, sizeof name);
    aw_os_unlock_parent(lock);
    return moved || *aside;
}

static bool worth_another_attempt(connection *to, char aside[ASIDE_BYTES]) {
    aw_fault fault = to->database ? aw_database_fault(to->database) : AW_FAULT_OTHER;
    return fault == AW_FAULT_MOVED || (fault == AW_FAULT_CORRUPT && set_aside(to, aside));
}

static aw_status use(aw_store store, bool writing, bool warn, aw_database_fn work, void *context) {
    char path[AW_STORE_PATH_BYTES], aside[ASIDE_BYTES];
    connection *to = NULL;
    aside[0] = '\0';
    AW_TRY(acquire(store, &to));
    aw_status status = attempt(store, writing, work, context);
    if (status != AW_OK && store == AW_USER_STORE && worth_another_attempt(to, aside)) {
        disconnect(to);
        status = attempt(store, writing, work, context);
    }
    memcpy(path, to->path, strlen(to->path) + 1);
    aw_unlock(&to->lock);
    if (*aside)
        aw_warn_once(path, "%s is corrupt; it is kept as %s, and a new one will be started", path,
                     aside);
    if (warn && status != AW_OK && status != AW_NOT_FOUND)
        aw_warn_once(path, "%s; going on without it (%s chooses another folder)", aw_last_error(),
                     store == AW_SYSTEM_STORE ? "ANYWAVE_SYSTEM_DB_PATH" : "ANYWAVE_USER_DB_PATH");
    return status;
}

aw_status aw_store_read(aw_store store, aw_database_fn work, void *context) {
    return use(store, false, false, work, context);
}

aw_status aw_store_write(aw_store store, aw_database_fn work, void *context) {
    aw_status status = use(store, true, false, work, context);
    if (status == AW_NOT_FOUND)
        return AW_FAIL(AW_NOT_FOUND, "there is no user database; set user_db_path to a folder");
    return status;
}

bool aw_store_try_read(aw_store store, aw_database_fn work, void *context) {
    return use(store, false, true, work, context) == AW_OK;
}

bool aw_store_try_write(aw_store store, aw_database_fn work, void *context) {
    return use(store, true, true, work, context) == AW_OK;
}

uint64_t aw_store_stamp(aw_store store) {
    connection *to = NULL;
    if (acquire(store, &to) != AW_OK)
        return 0;
    int64_t changes = to->database ? aw_database_changes(to->database) : -1;
    uint64_t stamp = changes < 0 ? 0 : (uint64_t)to->closed << 32 | (uint64_t)changes;
    aw_unlock(&to->lock);
    return stamp;
}
