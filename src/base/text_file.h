/* Text files as editors and shells save them. */
#ifndef AW_BASE_TEXT_FILE_H
#define AW_BASE_TEXT_FILE_H

#include "base/text.h"

/* Reads a file of at most `limit` bytes into an empty text, as UTF-8 with no byte-order mark. A
 * UTF-16 file must have its mark. The caller frees the text, even after a failure. */
aw_status aw_text_load(const char *path, size_t limit, aw_text *text);

#endif
