#include "driver/library.h"

#include "base/os.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum { MOST_SYMBOLS = 64 };

/* Where pip puts packages: around this library when it came in a wheel, then in the active
 * environment, the user's folder and the system's. */
static const char *const pip_folders[] = {
    "$ORIGIN/{..,../..}",
    "$VIRTUAL_ENV/lib/python3*/site-packages",
    "$CONDA_PREFIX/lib/python3*/site-packages",
    "$HOME/.local/lib/python3*/site-packages",
    "/usr/local/lib/python3*/*-packages",
    NULL,
};

typedef struct search {
    const aw_library_desc *desc;
    void *handle;
    void *functions[MOST_SYMBOLS];
    int function_count;
    char tried[AW_MESSAGE_BYTES / 2];
    char rejected[AW_MESSAGE_BYTES / 4]; /* why the files that do exist were no use */
} search;

static int folder_length(const char *file) {
    const char *slash = strrchr(file, '/');
    return slash ? (int)(slash - file) : 0;
}

static aw_status resolve(void *handle, const char *const *symbols, void **functions, int *count) {
    for (*count = 0; symbols[*count]; ++*count) {
        if (*count == MOST_SYMBOLS)
            return AW_FAIL(AW_UNSUPPORTED, "has more than %d functions to bind", MOST_SYMBOLS);
        functions[*count] = aw_os_library_symbol(handle, symbols[*count]);
        if (!functions[*count])
            return AW_FAIL(AW_UNSUPPORTED, "lacks %s", symbols[*count]);
    }
    return AW_OK;
}

/* Keeps an opened file if it has every symbol. */
static void consider(search *s, void *handle, const char *file) {
    if (resolve(handle, s->desc->symbols, s->functions, &s->function_count) == AW_OK) {
        s->handle = handle;
        return;
    }
    aw_append(s->rejected, sizeof s->rejected, "; %s %s", file, aw_last_error());
    aw_os_library_close(handle);
}

static void try_file(search *s, const char *file) {
    void *handle = aw_os_library_open(file);
    if (handle)
        consider(s, handle, file);
    else if (strncmp(aw_last_error(), file, strlen(file)) != 0 || strchr(file, '/'))
        aw_append(s->rejected, sizeof s->rejected, "; %s", aw_last_error());
}

static void try_folder(search *s, const char *folder) {
    aw_append(s->tried, sizeof s->tried, "%s, ", folder);
    for (const char *const *file = s->desc->files; *file && !s->handle; file++) {
        char pattern[AW_PATH_BYTES] = "";
        void *handle = NULL;
        aw_append(pattern, sizeof pattern, "%s/%s", folder, *file);
        aw_status status = aw_os_library_open_matching(pattern, &handle);
        if (status == AW_OK)
            consider(s, handle, pattern);
        else if (status != AW_NOT_FOUND)
            aw_append(s->rejected, sizeof s->rejected, "; %s", aw_last_error());
    }
}

/* Tries `head` followed by `tail`, unless `head` begins with a variable that is not set. */
static void try_expanded(search *s, const char *head, const char *tail) {
    char folder[AW_PATH_BYTES] = "";
    if (*head == '$') {
        char name[32];
        int length = (int)strcspn(head, "/");
        snprintf(name, sizeof name, "%.*s", length - 1, head + 1);
        head += length;
        if (!strcmp(name, "ORIGIN")) {
            aw_os_library_file(pip_folders, folder);
            folder[folder_length(folder)] = '\0';
        } else if (aw_os_variable(name)) {
            aw_append(folder, sizeof folder, "%s", aw_os_variable(name));
        }
        if (!*folder)
            return;
    }
    aw_append(folder, sizeof folder, "%s%s", head, tail);
    try_folder(s, folder);
}

static void try_everywhere(search *s, const aw_library *neighbour) {
    /* A second comgr would abort the process, as it registers LLVM's options again. */
    for (const char *const *file = s->desc->files; *file && !s->handle; file++) {
        void *loaded = aw_os_library_reopen(*file);
        if (loaded)
            consider(s, loaded, *file);
    }
    if (!s->handle && neighbour && neighbour->settled && neighbour->handle) {
        char folder[AW_PATH_BYTES];
        snprintf(folder, sizeof folder, "%.*s", folder_length(neighbour->file), neighbour->file);
        try_folder(s, folder);
    }
    for (const char *const *file = s->desc->files; *file && !s->handle; file++)
        try_file(s, *file);
    for (const char *const *folder = s->desc->folders; *folder && !s->handle; folder++) {
        if (strncmp(*folder, "$PIP", 4) != 0)
            try_expanded(s, *folder, "");
        else
            for (const char *const *pip = pip_folders; *pip && !s->handle; pip++)
                try_expanded(s, *pip, *folder + 4);
    }
}

static void explain(const search *s, bool named, char failure[AW_MESSAGE_BYTES]) {
    const aw_library_desc *desc = s->desc;
    if (named) {
        aw_append(failure, AW_MESSAGE_BYTES, "%s does not name %s%s", desc->variable, desc->title,
                  s->rejected);
        return;
    }
    aw_append(failure, AW_MESSAGE_BYTES, "%s was not found: %s, or set %s to its file. Looked for",
              desc->title, desc->cure, desc->variable);
    for (const char *const *file = desc->files; *file; file++)
        aw_append(failure, AW_MESSAGE_BYTES, " %s%s", *file, file[1] ? "," : "");
    aw_append(failure, AW_MESSAGE_BYTES, " in %sand the system's library path%s", s->tried,
              s->rejected);
}

/* The search holds no lock, because a library's constructor may call us while the dynamic loader
 * holds its own. Threads that race all search, and the first to finish settles the result. */
static void find(aw_library *library, const aw_library_desc *desc, const aw_library *neighbour) {
    static aw_mutex lock = AW_MUTEX_INIT;
    search s = {.desc = desc};
    char file[AW_PATH_BYTES] = "";
    const char *named = aw_os_variable(desc->variable);
    if (named)
        try_file(&s, named);
    else
        try_everywhere(&s, neighbour);
    if (s.handle)
        aw_os_library_file(s.functions[0], file);

    aw_lock(&lock);
    if (!library->settled) {
        library->handle = s.handle;
        memcpy(library->file, file, sizeof file);
        if (s.handle)
            memcpy(desc->table, s.functions, (size_t)s.function_count * sizeof(void *));
        else
            explain(&s, named != NULL, library->failure);
        library->settled = true;
    }
    aw_unlock(&lock);
}

aw_status aw_library_load(aw_library *library, const aw_library_desc *desc,
                          const aw_library *neighbour) {
    if (!library->settled)
        find(library, desc, neighbour);
    return library->handle ? AW_OK : AW_FAIL(AW_NO_DEVICE, "%s", library->failure);
}

aw_status aw_library_bind(const aw_library *library, const char *const *symbols, void *table) {
    void *functions[MOST_SYMBOLS];
    int count = 0;
    if (resolve(library->handle, symbols, functions, &count) != AW_OK)
        return AW_FAIL(AW_UNSUPPORTED, "%s %s", library->file, aw_last_error());
    memcpy(table, functions, (size_t)count * sizeof(void *));
    return AW_OK;
}

void aw_library_preload(const aw_library *library, const char *file) {
    char path[AW_PATH_BYTES] = "";
    aw_append(path, sizeof path, "%.*s/%s", folder_length(library->file), library->file, file);
    aw_os_library_open(path);
}
