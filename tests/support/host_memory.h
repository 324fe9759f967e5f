/* The linker sends the library's host allocations through here, to be counted or to fail. */
#ifndef AW_TESTS_HOST_MEMORY_H
#define AW_TESTS_HOST_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

/* Makes one allocation fail, after `skip` that succeed. */
void fail_allocation(int64_t skip);

/* Cancels that, and says whether it had happened. */
bool allocation_failed(void);

/* How many blocks the library holds. */
int64_t live_blocks(void);

#endif
