#include "engine/trace.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

enum { DEEPEST_STACK = 16 };

static void print_frame(const char *library, long offset) {
    char command[2048], line[512];
    snprintf(command, sizeof command, "LD_PRELOAD= addr2line -i -s -e '%s' %lx", library, offset);
    FILE *lines = popen(command, "r");
    while (lines && fgets(line, sizeof line, lines))
        if (!strstr(line, "dialect.h") && !strstr(line, "entry.h"))
            fprintf(stderr, "    at %s", line);
    if (lines)
        pclose(lines);
}

void sim_print_source_lines(const sim_kernel *kernel) {
    void *returns[DEEPEST_STACK];
    Dl_info home, frame;
    int depth = dladdr(kernel, &home) ? backtrace(returns, DEEPEST_STACK) : 0;
    for (int i = 0; i < depth; i++)
        if (dladdr(returns[i], &frame) && frame.dli_fbase == home.dli_fbase)
            print_frame(home.dli_fname, (char *)returns[i] - 1 - (char *)home.dli_fbase);
}
