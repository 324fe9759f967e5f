/* The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 4, 8, 8)} */
#include "npy.h"

#include "fail.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum { VERSION_AT = 6, LENGTH_AT = 8, ALIGNMENT = 64, LONGEST_HEADER = 10000 };

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\n");
}

static const char *value_of(const stored_array *array, const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    if (!at)
        fail(BAD_INPUT, "%s: the header has no %s", array->path, key);
    return skip_spaces(at + 1);
}

static void parse_type(stored_array *array, const char *text) {
    char quotes[2], order = 0, kind = 0, size = 0;
    bool known = sscanf(text, "%c%c%c%c%c", quotes, &order, &kind, &size, quotes + 1) == 5 &&
                 quotes[0] == quotes[1] && strchr("<>|=", order) && strchr("fiu", kind) &&
                 strchr(kind == 'f' ? "248" : "1248", size);
    if (!known)
        fail(BAD_INPUT, "%s: descr is %.*s, but must be a float or an integer, such as '<f4'",
             array->path, (int)strcspn(text, ",}\n"), text);
    array->type = (number_type){kind, size - '0', order == '>'};
}

static void parse_shape(stored_array *array, const char *text) {
    bool opens = *text == '(';
    for (text = skip_spaces(text + opens);
         opens && isdigit((unsigned char)*text) && array->rank < AW_MAX_RANK;) {
        char *end = NULL;
        array->shape[array->rank++] = strtoll(text, &end, 10);
        text = skip_spaces(end + (*end == 'L')); /* Python 2's long */
        if (*text != ',')
            break;
        text = skip_spaces(text + 1);
    }
    if (!opens || *text != ')')
        fail(BAD_INPUT, "%s: the shape is not a tuple of at most %d sizes", array->path,
             AW_MAX_RANK);
}

stored_array npy_open(const char *path) {
    stored_array array = array_open(path);
    array_require(&array, LENGTH_AT);
    if (memcmp(array.file, MAGIC, VERSION_AT) != 0)
        fail(BAD_INPUT, "%s is not a .npy file: its magic is missing at byte 0", path);
    int64_t text_at = LENGTH_AT + (array.file[VERSION_AT] == 1 ? 2 : 4);
    uint32_t length = 0;
    array_require(&array, text_at);
    memcpy(&length, array.file + LENGTH_AT, (size_t)text_at - LENGTH_AT);
    if (length > LONGEST_HEADER)
        fail(BAD_INPUT, "%s: byte %d gives a header of %u bytes", path, LENGTH_AT, length);
    array.start = text_at + length;
    array_require(&array, array.start);

    char header[LONGEST_HEADER + 1];
    memcpy(header, array.file + text_at, length);
    header[length] = '\0';
    parse_type(&array, value_of(&array, header, "descr"));
    parse_shape(&array, value_of(&array, header, "shape"));
    array_lay_out(&array, *value_of(&array, header, "fortran_order") == 'T');
    return array;
}

void npy_write_header(FILE *file, const char *descr, const char *shape) {
    char text[256];
    size_t used =
        (size_t)snprintf(text, sizeof text,
                         "{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape);
    size_t before = LENGTH_AT + sizeof(uint16_t);
    uint16_t length = (uint16_t)(used + ALIGNMENT - (before + used) % ALIGNMENT);
    fwrite(MAGIC "\1\0", 1, LENGTH_AT, file);
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%-*s\n", length - 1, text);
}
