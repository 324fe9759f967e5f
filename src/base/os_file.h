/* Files and folders. Whatever is created here is private to its user. */
#ifndef AW_BASE_OS_FILE_H
#define AW_BASE_OS_FILE_H

#include "base/text.h"

typedef enum aw_folder { AW_FOLDER_CONFIG, AW_FOLDER_CACHE } aw_folder;

/* anywave's own folder of that kind, which need not exist. False for a user with no home. */
bool aw_os_user_folder(aw_folder kind, char *path, size_t capacity);

/* The folder that this library was loaded from. */
bool aw_os_library_folder(char *path, size_t capacity);

bool aw_os_exists(const char *path);

/* Whether any file matches a shell pattern, which may hold braces. */
bool aw_os_matches(const char *pattern);

/* Whether both paths lead to one file. */
bool aw_os_same_file(const char *a, const char *b);

/* Appends a file's bytes. AW_NOT_FOUND if there is none; AW_INVALID beyond `limit` bytes. */
aw_status aw_os_read(const char *path, size_t limit, aw_text *bytes);

aw_status aw_os_make_parents(const char *path);

/* Creates an empty file and its folders. One that exists is left alone. */
aw_status aw_os_create(const char *path);

/* Gives a file new contents in one step, so that no reader and no crash finds half of them. */
aw_status aw_os_replace(const char *path, const void *bytes, size_t count);

bool aw_os_rename(const char *from, const char *to);

/* Keeps out other threads and processes that lock the folder of `path`, if its file system can. */
int aw_os_lock_parent(const char *path);
void aw_os_unlock_parent(int lock);

/* Calls these around each fork, as pthread_atfork does. */
void aw_os_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#endif
