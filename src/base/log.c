#include "base/log.h"

#include "base/arithmetic.h"
#include "base/seen.h"
#include "base/settings.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct sink {
    aw_log_fn callback;
    void *context;
} sink;

static aw_mutex lock = AW_MUTEX_INIT;
static sink hosts;
static _Atomic bool host_listens;

const char *aw_log_level_name(aw_log_level level) {
    static const char *const names[] = {"off", "error", "warning", "info", "debug", "trace"};
    return (unsigned)level < AW_COUNT(names) ? names[level] : "unknown";
}

aw_status aw_log_callback(aw_log_fn callback, void *context) {
    aw_lock(&lock);
    hosts = (sink){callback, context};
    host_listens = callback;
    aw_unlock(&lock);
    return AW_OK;
}

bool aw_log_enabled(aw_log_level level) {
    aw_settings settings;
    return aw_settings_read(&settings) == AW_OK && level <= settings.log &&
           (settings.log_given || host_listens);
}

/* Commands go out bare, so that they can be pasted into a shell. */
static void print(aw_log_level level, const char *line) {
    if (level == AW_LOG_INFO || level == AW_LOG_TRACE)
        fprintf(stderr, "%s\n", line);
    else
        fprintf(stderr, "anywave: %s: %s\n", aw_log_level_name(level), line);
}

static void deliver(aw_log_level level, const char *line) {
    aw_lock(&lock);
    sink to = hosts;
    aw_unlock(&lock);
    if (to.callback)
        to.callback(to.context, level, line);
    else
        print(level, line);
}

static void emit(aw_log_level level, const char *topic, const char *format, va_list arguments) {
    static aw_seen topics = AW_SEEN_INIT;
    char line[AW_MESSAGE_BYTES], message[AW_MESSAGE_BYTES] = "";
    aw_append(message, sizeof message, "%s", aw_last_error());
    vsnprintf(line, sizeof line, format, arguments);
    /* A path or a compiler's message must not pass for a line of its own. */
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    if (aw_log_enabled(level) &&
        (!topic || aw_seen_add(&topics, aw_hash(AW_HASH_START, topic, strlen(topic)))))
        deliver(level, line);
    aw_set_error("%s", message);
}

void aw_log(aw_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(level, NULL, format, arguments);
    va_end(arguments);
}

void aw_warn_once(const char *topic, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(AW_LOG_WARNING, topic, format, arguments);
    va_end(arguments);
}
