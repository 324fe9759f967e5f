/* The few changes to a kernel's text that no macro can make. */
#include "standin/build.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool begins(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

/* At the top of tile/NAME, includes models/NAME if there is one. A model that defines the
 * header's guard takes its place. */
static void insert_model(const char *line, FILE *out) {
    char name[64], path[sizeof SIM_SOURCE_DIR + 80];
    if (sscanf(line, "#line 1 \"tile/%63[^\"]", name) != 1)
        return;
    snprintf(path, sizeof path, "%s/models/%s", SIM_SOURCE_DIR, name);
    if (access(path, R_OK) == 0)
        fprintf(out, "#include \"models/%s\"\n", name);
}

/* SIM_PLANT="old=>new" plants a fault: it replaces every `old`. Returns the characters replaced. */
static size_t plant(const char *at, const char *fault, FILE *out) {
    const char *arrow = fault ? strstr(fault, "=>") : NULL;
    if (!arrow || strncmp(at, fault, (size_t)(arrow - fault)) != 0)
        return 0;
    fputs(arrow + 2, out);
    return (size_t)(arrow - fault);
}

char *sim_translate(const char *source) {
    const char *fault = getenv("SIM_PLANT");
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (const char *at = source; *at;) {
        size_t planted = plant(at, fault, out);
        if (planted) {
            at += planted;
        } else if (begins(at, "#pragma unroll")) { /* it only makes the build slow */
            at += strcspn(at, "\n");
        } else if (begins(at, "extern __shared__") || begins(at, "extern __attribute__((shared")) {
            at += strlen(begins(at, "extern __shared__") ? "extern __shared__" : "extern");
            int length = (int)strcspn(at, ";");
            fprintf(out, "extern%.*s __asm__(\"sim_dynamic_shared\")", length, at);
            at += length;
        } else {
            if (begins(at, "#line 1 "))
                insert_model(at, out);
            fputc(*at++, out);
        }
    }
    fclose(out);
    return text;
}
