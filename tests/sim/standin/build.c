#include "standin/build.h"

#include "engine/memory.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Array bounds are checked anyway, which leaves little to find on a lane's stack. */
static const char sanitizer_flags[] = "-fsanitize=address -mllvm -asan-stack=0";

static uint64_t hash_text(uint64_t hash, const char *text) {
    while (*text)
        hash = (hash ^ (unsigned char)*text++) * 0x100000001b3U;
    return hash;
}

/* All that is left of a stream, for the caller to free. */
static char *read_all(FILE *file) {
    char *text = NULL;
    size_t capacity = 0;
    if (file && getdelim(&text, &capacity, '\0', file) > 0)
        return text;
    free(text);
    return strdup("");
}

static uint64_t hash_headers(void) {
    static uint64_t hash;
    glob_t found;
    if (hash || glob(SIM_SOURCE_DIR "/{models/*.cuh,models/*.h,engine/engine.h,standin/*.ld,"
                                    "standin/build-kernel}",
                     GLOB_BRACE, NULL, &found) != 0)
        return hash;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "r");
        char *text = read_all(file);
        hash = hash_text(hash, text);
        free(text);
        if (file)
            fclose(file);
    }
    globfree(&found);
    return hash;
}

/* The macros that the real compiler predefines for the target. */
static void define_target(const char *target, FILE *out) {
    if (!strncmp(target, "gfx", 3)) {
        int length = (int)strcspn(target, ":");
        fprintf(out, "#define __%.*s__ 1\n#define __GFX%.*s__ 1\n", length, target, length - 5,
                target + 3);
        fputs("#define __AMDGCN__ 1\n#define __AMDGPU__ 1\n#define __HIP__ 1\n"
              "#define __HIPCC_RTC__ 1\n#define __HIP_DEVICE_COMPILE__ 1\n",
              out);
    } else {
        fprintf(out, "#define __CUDA_ARCH__ %ld0\n", strtol(strchr(target, '_') + 1, NULL, 10));
        fputs("#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n", out);
        if (!strcmp(target, "sm_90a"))
            fputs("#define __CUDA_ARCH_FEAT_SM90_ALL 1\n", out);
    }
}

static char *translation_unit(const sim_code *code, const char *entry) {
    char *text = NULL, *source = sim_translate(code->source);
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    define_target(code->target, out);
    fprintf(out, "#include \"models/dialect.h\"\n#line 1 \"kernel\"\n%s\n", source);
    fprintf(out, "#include \"models/entry.h\"\nSIM_EXPORT(%s)\n", entry ? entry : "sim::nothing");
    fclose(out);
    free(source);
    return text;
}

/* Other processes share the cache, so the result appears there whole, by renaming. */
static bool run_compiler(const char *unit, const char *flags, const char *library, char **log) {
    char source[PATH_MAX + 32], output[PATH_MAX + 32], *command = NULL;
    snprintf(source, sizeof source, "%s.%d.cc", library, getpid());
    snprintf(output, sizeof output, "%s.%d", library, getpid());
    FILE *file = fopen(source, "w");
    if (!file || fputs(unit, file) < 0 || fclose(file) != 0 ||
        asprintf(&command, "LD_PRELOAD= '%s/standin/build-kernel' '%s' '%s' '%s' '%s' %s 2>&1",
                 SIM_SOURCE_DIR, SIM_COMPILER, SIM_LIBRARY, source, output, flags) < 0) {
        *log = strdup("the simulator cannot write to its cache");
        return false;
    }
    FILE *compiler = popen(command, "r");
    char *said = read_all(compiler);
    bool built = compiler && pclose(compiler) == 0 && rename(output, library) == 0;
    unlink(source);
    free(command);
    if (built)
        free(said);
    else
        *log = said;
    return built;
}

const sim_kernel *sim_build(const sim_code *code, const char *entry, char **log) {
    const char *cache = getenv("SIM_CACHE"), *level = getenv("SIM_OPTIMIZE");
    char flags[128], library[PATH_MAX], *unit = translation_unit(code, entry);
    cache = cache ? cache : SIM_CACHE_DIR;
    snprintf(flags, sizeof flags, "-O%.1s %s", level ? level : "1",
             sim_sanitized() ? sanitizer_flags : "");
    snprintf(library, sizeof library, "%s/%016llx.so", cache,
             (unsigned long long)hash_text(hash_text(hash_headers(), flags), unit));
    mkdir(cache, 0777);
    bool built = access(library, R_OK) == 0 || run_compiler(unit, flags, library, log);
    free(unit);
    if (!built)
        return NULL;
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    const sim_kernel *kernel = handle ? dlsym(handle, "sim_entry") : NULL;
    if (!kernel)
        *log = strdup(dlerror());
    return kernel;
}
