#include "array.h"

#include "fail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, suffix);
}

stored_array array_open(const char *path) {
    int descriptor = open(path, O_RDONLY | O_NONBLOCK); /* a pipe would wait */
    struct stat facts;
    if (descriptor < 0 || fstat(descriptor, &facts) != 0)
        fail(BAD_INPUT, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(facts.st_mode) || !facts.st_size)
        fail(BAD_INPUT, "%s is %s", path, S_ISREG(facts.st_mode) ? "empty" : "not a regular file");
    void *file = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (file == MAP_FAILED)
        fail(FAILED, "cannot map %s: %s", path, strerror(errno));
    close(descriptor);
    return (stored_array){path, file, facts.st_size};
}

void array_close(stored_array *array) {
    if (array->file)
        munmap((void *)array->file, (size_t)array->file_bytes);
    array->file = NULL;
}

void array_require(const stored_array *array, int64_t bytes) {
    if (bytes > array->file_bytes)
        fail(BAD_INPUT, "%s ends at byte %" PRId64 ", but must reach byte %" PRId64, array->path,
             array->file_bytes, bytes);
}

int64_t array_lay_out(stored_array *array, bool column_major) {
    int64_t bytes = array->type.bytes;
    bool overflows = false;
    for (int i = 0; i < array->rank; i++) {
        int axis = column_major ? i : array->rank - 1 - i;
        array->steps[axis] = bytes;
        overflows |= __builtin_mul_overflow(bytes, array->shape[axis], &bytes);
    }
    if (overflows || __builtin_add_overflow(bytes, array->start, &bytes))
        fail(BAD_INPUT, "%s claims more elements than any file can hold", array->path);
    array_require(array, bytes);
    return bytes;
}

/* The address of an element, and how many lie along the last axis from it. */
static const char *locate(const stored_array *array, int64_t index, int64_t *run) {
    const char *at = array->file + array->start;
    *run = array->shape[array->rank - 1] - index % array->shape[array->rank - 1];
    for (int axis = array->rank - 1; axis >= 0; index /= array->shape[axis--])
        at += index % array->shape[axis] * array->steps[axis];
    return at;
}

static uint64_t bits_at(const char *at, number_type type) {
    uint64_t bits = 0;
    for (int i = 0; i < type.bytes; i++)
        bits = bits << 8 | (uint8_t)at[type.big_endian ? i : type.bytes - 1 - i];
    return bits;
}

static int64_t integer_at(const char *at, number_type type) {
    uint64_t sign = type.kind == 'i' ? UINT64_C(1) << (8 * type.bytes - 1) : 0;
    return (int64_t)((bits_at(at, type) ^ sign) - sign);
}

static float half_to_float(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return bits >> 15 ? -size : size;
}

static float float_at(const char *at, number_type type) {
    if (type.kind == 'i')
        return (float)integer_at(at, type);
    union {
        uint64_t bits;
        float single;
        double wide;
    } number = {bits_at(at, type)};
    if (type.kind == 'u')
        return (float)number.bits;
    return type.bytes == 2   ? half_to_float(number.bits)
           : type.bytes == 4 ? number.single
                             : (float)number.wide;
}

void array_floats(const stored_array *array, int64_t first, int64_t count, float *to) {
    number_type type = array->type;
    int64_t step = array->steps[array->rank - 1];
    bool plain = type.kind == 'f' && type.bytes == sizeof *to && !type.big_endian;
    for (int64_t done = 0, run = 0; done < count; done += run) {
        const char *at = locate(array, first + done, &run);
        run = run < count - done ? run : count - done;
        if (plain && step == type.bytes)
            memcpy(to + done, at, (size_t)(run * step));
        else
            for (int64_t i = 0; i < run; i++)
                to[done + i] = float_at(at + i * step, type);
    }
}

void array_integers(const stored_array *array, int64_t first, int64_t count, int64_t *to) {
    for (int64_t i = 0, run = 0; i < count; i++)
        to[i] = integer_at(locate(array, first + i, &run), array->type);
}
