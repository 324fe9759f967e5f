#include "base/os_cpu.h"

#include "base/arithmetic.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <errno.h>
#include <sys/syscall.h>
#endif

/* Copies the rest of the first line of a file that starts with `prefix`. */
static bool read_line(const char *path, const char *prefix, char *rest, size_t capacity) {
    FILE *file = fopen(path, "re");
    char line[256];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = !strncmp(line, prefix, strlen(prefix));
    if (file)
        fclose(file);
    if (found)
        snprintf(rest, capacity, "%.*s", (int)strcspn(line + strlen(prefix), "\n"),
                 line + strlen(prefix));
    return found;
}

/* The lowest-numbered hardware thread of the same core. */
static int core_of(int cpu) {
    char path[96], siblings[32];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    return read_line(path, "", siblings, sizeof siblings) ? (int)strtol(siblings, NULL, 10) : cpu;
}

static int64_t quota_cores(void) {
    char text[64], *end = text;
    if (!read_line("/sys/fs/cgroup/cpu.max", "", text, sizeof text))
        return INT32_MAX;
    int64_t quota = strtoll(text, &end, 10), period = strtoll(end, NULL, 10);
    return quota > 0 && period > 0 ? aw_ceil_div(quota, period) : INT32_MAX;
}

int32_t aw_os_cores(void) {
    cpu_set_t allowed, cores;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return (int32_t)aw_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
    CPU_ZERO(&cores);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed)) {
            int core = core_of(cpu);
            CPU_SET(core, &cores);
        }
    return (int32_t)aw_max(aw_min(CPU_COUNT(&cores), quota_cores()), 1);
}

int64_t aw_os_cache_bytes(void) {
    char kibibytes[32];
    if (!read_line("/sys/devices/system/cpu/cpu0/cache/index2/size", "", kibibytes,
                   sizeof kibibytes))
        return 0;
    return strtoll(kibibytes, NULL, 10) * 1024;
}

#ifdef __x86_64__
/* From Linux's asm/prctl.h, which older systems lack, and from Intel's manual. */
enum { STATES_SUPPORTED = 0x1021, REQUEST_STATE = 0x1023, TILE_STATE = 18, AMX_BF16_BIT = 22 };

bool aw_os_has_amx(void) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    uint64_t states = 0;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && edx >> AMX_BF16_BIT & 1 &&
           !syscall(SYS_arch_prctl, STATES_SUPPORTED, &states) && states >> TILE_STATE & 1;
}

aw_status aw_os_enable_amx(void) {
    if (syscall(SYS_arch_prctl, REQUEST_STATE, TILE_STATE))
        return AW_FAIL(AW_UNSUPPORTED,
                       "the system refuses this process the use of AMX (%s), as it does where a "
                       "signal stack is too small; set ANYWAVE_CPU_ISA=avx512bf16",
                       strerror(errno));
    return AW_OK;
}
#else
bool aw_os_has_amx(void) {
    return false;
}

aw_status aw_os_enable_amx(void) {
    return AW_FAIL(AW_UNSUPPORTED, "only x86-64 processors have AMX");
}
#endif

int64_t aw_os_memory_bytes(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

void aw_os_processor_name(char *name, size_t capacity) {
    if (!read_line("/proc/cpuinfo", "model name\t: ", name, capacity))
        snprintf(name, capacity, "processor");
}
