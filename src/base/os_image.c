#include "base/os_image.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <time.h>

typedef struct search {
    uintptr_t address;
    char file[PATH_MAX];
} search;

/* The name is copied here, where no other thread can unload its library. */
static int note_holder(struct dl_phdr_info *image, size_t size, void *context) {
    (void)size;
    search *wanted = context;
    for (int i = 0; i < image->dlpi_phnum; i++) {
        uintptr_t offset = wanted->address - image->dlpi_addr - image->dlpi_phdr[i].p_vaddr;
        if (image->dlpi_phdr[i].p_type == PT_LOAD && offset < image->dlpi_phdr[i].p_memsz) {
            snprintf(wanted->file, sizeof wanted->file, "%s", image->dlpi_name);
            return 1;
        }
    }
    return 0;
}

void *aw_os_image_hold(uintptr_t address) {
    search wanted = {.address = address};
    dl_iterate_phdr(note_holder, &wanted);
    return *wanted.file ? dlopen(wanted.file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void aw_os_pause(void) {
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}
