/* PNG files as planes of numbers from 0 to 1. */
#ifndef AW_CLI_PICTURE_H
#define AW_CLI_PICTURE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct picture {
    size_t width, height;
    size_t colours; /* 1 or 3; a palette becomes 3 */
    bool alpha;
    int bits;      /* 8 or 16 */
    float *planes; /* [colours + alpha][height][width]; the owner frees it */
} picture;

picture picture_read(const char *path);
void picture_write(const picture *image, const char *path);

#endif
