/* The threads that run the CPU's tasks: ours, started lazily, or a host's. */
#ifndef AW_DRIVER_CPU_THREADS_H
#define AW_DRIVER_CPU_THREADS_H

#include "driver/driver.h"

/* How many threads a job may use now. */
aw_status aw_threads_count(int32_t *threads);

aw_status aw_threads_run(aw_task_fn task, const void *arguments, int64_t count);

#endif
