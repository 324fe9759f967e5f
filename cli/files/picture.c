/* Samples are taken as stored, with no gamma correction, as networks see them in training. */
#include "picture.h"

#include "fail.h"

#include <errno.h>
#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PIXELS = 1 << 28 };

static void fail_to_read(png_structp png, const char *message) {
    fail(BAD_INPUT, "%s is not a whole PNG file: %s", (char *)png_get_error_ptr(png), message);
}

static void fail_to_write(png_structp png, const char *message) {
    fail(FAILED, "cannot write %s: %s", (char *)png_get_error_ptr(png), message);
}

static void ignore_warning(png_structp png, const char *message) {
    (void)png;
    (void)message;
}

static size_t channels_of(const picture *image) {
    return image->colours + image->alpha;
}

/* PNG interleaves the channels; this is the place in the planes of a row's i-th sample. */
static float *sample(const picture *image, size_t row, size_t i) {
    size_t channel = i % channels_of(image), column = i / channels_of(image);
    return &image->planes[(channel * image->height + row) * image->width + column];
}

static png_bytep *new_rows(const picture *image) {
    size_t pitch = image->width * channels_of(image) * (size_t)image->bits / 8;
    png_bytep *rows = allocate(image->height, sizeof *rows);
    rows[0] = allocate(image->height, pitch);
    for (size_t row = 1; row < image->height; row++)
        rows[row] = rows[row - 1] + pitch;
    return rows;
}

static void free_rows(png_bytep *rows) {
    free(rows[0]);
    free(rows);
}

static picture read_header(png_structp png, png_infop info, const char *path) {
    png_read_info(png, info);
    png_set_expand(png); /* palettes, greys below 8 bits, and transparent colours */
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    picture image = {
        .width = png_get_image_width(png, info),
        .height = png_get_image_height(png, info),
        .colours = png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR ? 3 : 1,
        .alpha = png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA,
        .bits = png_get_bit_depth(png, info),
    };
    if (image.width * image.height > MOST_PIXELS)
        fail(BAD_INPUT, "%s is %zu x %zu; the limit is %d pixels", path, image.width, image.height,
             MOST_PIXELS);
    return image;
}

picture picture_read(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(BAD_INPUT, "cannot open %s: %s", path, strerror(errno));
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)path, fail_to_read, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info)
        fail(FAILED, "cannot start libpng");
    png_init_io(png, file);
    picture image = read_header(png, info, path);
    png_bytep *rows = new_rows(&image);
    png_read_image(png, rows);
    png_destroy_read_struct(&png, &info, NULL);
    fclose(file);

    image.planes = allocate(channels_of(&image) * image.height * image.width, sizeof(float));
    for (size_t row = 0; row < image.height; row++)
        for (size_t i = 0; i < image.width * channels_of(&image); i++)
            *sample(&image, row, i) = image.bits == 8
                                          ? rows[row][i] / 255.0f
                                          : png_get_uint_16(&rows[row][2 * i]) / 65535.0f;
    free_rows(rows);
    return image;
}

static png_bytep *quantise(const picture *image) {
    png_bytep *rows = new_rows(image);
    for (size_t row = 0; row < image->height; row++) {
        for (size_t i = 0; i < image->width * channels_of(image); i++) {
            float value = fminf(fmaxf(*sample(image, row, i), 0), 1);
            if (image->bits == 8)
                rows[row][i] = (png_byte)lrintf(value * 255);
            else
                png_save_uint_16(&rows[row][2 * i], (unsigned)lrintf(value * 65535));
        }
    }
    return rows;
}

void picture_write(const picture *image, const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file)
        fail(FAILED, "cannot write %s: %s", path, strerror(errno));
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, (void *)path, fail_to_write, ignore_warning);
    png_infop info = png_create_info_struct(png);
    if (!info)
        fail(FAILED, "cannot start libpng");
    int type = (image->colours == 3 ? PNG_COLOR_MASK_COLOR : 0) |
               (image->alpha ? PNG_COLOR_MASK_ALPHA : 0);
    png_bytep *rows = quantise(image);
    png_init_io(png, file);
    png_set_IHDR(png, info, image->width, image->height, image->bits, type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_rows(png, info, rows);
    png_write_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
    png_destroy_write_struct(&png, &info);
    free_rows(rows);
    if (fclose(file) != 0)
        fail(FAILED, "cannot write %s: %s", path, strerror(errno));
}
