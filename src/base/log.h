/* The log. A line may go to the host's callback, so hold no lock here. None of these changes the
 * thread's error message. */
#ifndef AW_BASE_LOG_H
#define AW_BASE_LOG_H

#include "base/status.h"

#include <anywave/settings.h>

/* For lines that cost something to put together. */
bool aw_log_enabled(aw_log_level level);

void aw_log(aw_log_level level, const char *format, ...) AW_PRINTF(2, 3);

/* Warns unless there has been a warning on the same topic. Say what is done instead, and what the
 * user can do about it. */
void aw_warn_once(const char *topic, const char *format, ...) AW_PRINTF(2, 3);

#endif
