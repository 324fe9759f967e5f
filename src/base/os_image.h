/* Keeping another library's code in place while we point into it. */
#ifndef AW_BASE_OS_IMAGE_H
#define AW_BASE_OS_IMAGE_H

#include <stdint.h>

/* Opens the shared library that holds `address` once more, for aw_os_library_close. NULL where that
 * is the program itself, or no library. It waits for the dynamic loader, so hold no lock. */
void *aw_os_image_hold(uintptr_t address);

/* Lets another thread run, in a wait that is too rare to deserve a condition variable. */
void aw_os_pause(void);

#endif
