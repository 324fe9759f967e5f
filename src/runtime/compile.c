#include "runtime/compile.h"

#include "base/arithmetic.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/seen.h"
#include "base/settings.h"
#include "runtime/kernel_table.h"

#include <string.h>

enum { REMEMBERED_FILES = 64 };

/* Kernels by their key and the settings' generation, so that a change of database counts. */
static aw_seen compiled = AW_SEEN_INIT, lacking = AW_SEEN_INIT;

/* Hashing a file with its includes takes longer than planning may, so each is done once. */
static aw_status hash_file(const char *file, int32_t wave_size, uint64_t *hash) {
    static aw_mutex lock = AW_MUTEX_INIT;
    static struct { uint64_t name, hash; } known[REMEMBERED_FILES];
    uint64_t name =
        aw_hash(aw_hash(AW_HASH_START, &wave_size, sizeof wave_size), file, strlen(file));
    aw_status status = AW_OK;
    int at = 0;
    aw_lock(&lock);
    while (at < REMEMBERED_FILES - 1 && known[at].name && known[at].name != name)
        at++;
    if (known[at].name != name) {
        aw_text source = {0};
        status = aw_kernel_source(&(aw_kernel_spec){file, file}, wave_size, &source);
        known[at].name = status == AW_OK ? name : 0;
        known[at].hash = aw_hash(AW_HASH_START, source.chars, source.length);
        aw_host_free(source.chars);
    }
    *hash = known[at].hash;
    aw_unlock(&lock);
    return status;
}

static aw_status key_of(const aw_device_info *info, const aw_kernel_spec *spec,
                        aw_kernel_key *key) {
    *key = (aw_kernel_key){info->target, spec->entry, spec->defines};
    return hash_file(spec->file, info->wave_size, &key->source);
}

static uint64_t mark_of(const aw_kernel_key *key) {
    aw_settings settings = {0};
    aw_settings_read(&settings);
    return aw_hash(aw_kernel_key_hash(key), &settings.generation, sizeof settings.generation);
}

static const aw_compiler *compiler_of(const aw_device_info *info) {
    return aw_driver_of(info->backend)->compiler;
}

static void name_compiler(const aw_device_info *info, aw_kernel_key *key) {
    if (compiler_of(info)->version(&key->compiler) != AW_OK)
        key->compiler = NULL;
}

static aw_status fetch_or_compile(const aw_device_info *info, aw_kernel_key *key,
                                  const char *source, aw_blob *code) {
    name_compiler(info, key);
    if (aw_kernel_table_fetch(AW_USER_STORE, key, code))
        return AW_OK;
    double start = aw_os_seconds();
    aw_status status = compiler_of(info)->compile(source, key->entry, key->target, code);
    if (status == AW_COMPILE_ERROR && *key->defines)
        return AW_FAIL(status, "with %sdefined, %s", key->defines, aw_last_error());
    AW_TRY(status);
    aw_log(AW_LOG_DEBUG, "compiled %s %sfor %s in %.0f ms", key->entry, key->defines, key->target,
           1e3 * (aw_os_seconds() - start));
    aw_kernel_table_add(key, code);
    return AW_OK;
}

aw_status aw_source_compile(const aw_device_info *info, const char *source, const char *name,
                            aw_blob *code) {
    aw_kernel_key key = {info->target, name, "", aw_hash(AW_HASH_START, source, strlen(source))};
    return fetch_or_compile(info, &key, source, code);
}

aw_status aw_kernel_compile_here(const aw_device_info *info, const aw_kernel_spec *spec,
                                 aw_blob *code) {
    aw_kernel_key key;
    AW_TRY(key_of(info, spec, &key));
    aw_text source = {0};
    aw_status status = aw_kernel_source(spec, info->wave_size, &source);
    if (status == AW_OK)
        status = fetch_or_compile(info, &key, source.chars, code);
    if (status == AW_OK)
        aw_seen_add(&compiled, mark_of(&key));
    aw_host_free(source.chars);
    return status;
}

aw_status aw_kernel_compile(const aw_device_info *info, const aw_kernel_spec *spec, aw_blob *code) {
    aw_kernel_key key;
    AW_TRY(key_of(info, spec, &key));
    if (aw_kernel_table_fetch(AW_SYSTEM_STORE, &key, code))
        return AW_OK;
    return aw_kernel_compile_here(info, spec, code);
}

static bool is_stored(const aw_device_info *info, aw_kernel_key *key) {
    if (aw_kernel_table_has(AW_SYSTEM_STORE, key))
        return true;
    name_compiler(info, key);
    return aw_kernel_table_has(AW_USER_STORE, key);
}

aw_status aw_kernel_store(const aw_device_info *info, const aw_kernel_spec *spec) {
    aw_kernel_key key;
    aw_blob code;
    AW_TRY(key_of(info, spec, &key));
    AW_TRY(aw_kernel_compile(info, spec, &code));
    aw_host_free(code.bytes);
    if (!is_stored(info, &key))
        return AW_FAIL(AW_IO_ERROR,
                       "the user database did not take %s; see the settings "
                       "user_db_path and kernel_cache_limit",
                       spec->entry);
    return AW_OK;
}

bool aw_kernel_is_compiled(const aw_device_info *info, const aw_kernel_spec *spec) {
    aw_kernel_key key;
    if (key_of(info, spec, &key) != AW_OK)
        return false;
    uint64_t mark = mark_of(&key);
    if (aw_seen_has(&compiled, mark))
        return true;
    if (aw_seen_has(&lacking, mark))
        return false;
    bool stored = is_stored(info, &key);
    aw_seen_add(stored ? &compiled : &lacking, mark);
    return stored;
}

bool aw_kernels_prebuilt(const aw_device_info *info) {
    return aw_kernel_table_has_target(AW_SYSTEM_STORE, info->target);
}
