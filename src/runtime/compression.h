/* Stored kernels are Zstandard frames, a quarter of their size, where the system has libzstd. */
#ifndef AW_RUNTIME_COMPRESSION_H
#define AW_RUNTIME_COMPRESSION_H

#include "driver/driver.h"

/* Gives an empty blob where the code is better stored as it is, or cannot be compressed. */
aw_blob aw_compressed(const aw_blob *code);

/* Replaces a frame with its contents, and leaves anything else alone. A frame that cannot be
 * expanded is freed, with a warning. */
void aw_expand(aw_blob *stored);

#endif
