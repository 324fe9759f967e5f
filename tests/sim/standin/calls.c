/* What every entry point goes through: the lock, the counts and the failures that tests ask for. */
#include "standin/core.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FUNCTIONS = 256 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static struct {
    const char *function;
    long calls;
} counts[MOST_FUNCTIONS];

static struct {
    char function[64];
    int skip, error;
    const char *failed;
} planned;

void sim_fail(const char *function, int skip, int error) {
    SIM_LOCKED();
    snprintf(planned.function, sizeof planned.function, "%s", function ? function : "");
    planned.skip = skip;
    planned.error = error;
    planned.failed = NULL;
}

__attribute__((constructor)) static void plan_from_environment(void) {
    const char *text = getenv("SIM_FAIL");
    char function[64], *rest = NULL;
    if (!text)
        return;
    int length = (int)strcspn(text, ":");
    snprintf(function, sizeof function, "%.*s", length, text);
    long skip = strtol(text + length + (text[length] == ':'), &rest, 10);
    sim_fail(function, (int)skip,
             *rest == ':' ? (int)strtol(rest + 1, NULL, 10) : SIM_UNKNOWN_ERROR);
}

const char *sim_failed(void) {
    SIM_LOCKED();
    return planned.failed;
}

long sim_calls(const char *function) {
    SIM_LOCKED();
    long calls = 0;
    for (int i = 0; i < MOST_FUNCTIONS && counts[i].function; i++)
        if (!function || !strcmp(function, counts[i].function))
            calls += counts[i].calls;
    return calls;
}

int sim_call_begin(const char *function) {
    pthread_mutex_lock(&lock);
    if (!function)
        return 0;
    int i = 0;
    while (i < MOST_FUNCTIONS - 1 && counts[i].function && counts[i].function != function)
        i++;
    counts[i].function = function;
    counts[i].calls++;
    bool chosen = !*planned.function || !strcmp(planned.function, function);
    if (!planned.error || planned.failed || !chosen || planned.skip-- > 0)
        return 0;
    planned.failed = function;
    return planned.error;
}

void sim_call_end(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

int sim_refuse(int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("simulator: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return error;
}

const char *sim_error_text(int error) {
    switch (error) {
    case SIM_OUT_OF_MEMORY:
        return "out of memory";
    case SIM_NO_DEVICE:
        return "no device";
    case SIM_NO_BINARY_FOR_GPU:
        return "the code is for another GPU";
    case SIM_NOT_FOUND:
        return "not found";
    case SIM_LAUNCH_FAILED:
        return "a kernel faulted";
    default:
        return "refused by the simulator";
    }
}
