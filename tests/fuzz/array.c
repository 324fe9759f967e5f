/* The command's readers end the program at a bad file. The linker sends that through here. */
#include "fail.h"
#include "fuzz.h"
#include "vectors.h"

#include <setjmp.h>
#include <sys/mman.h>

enum { MOST_NUMBERS = 1 << 16 };

static jmp_buf refused;
static bool reading;
static void *mapped;
static size_t mapped_bytes;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
_Noreturn void __real_exit(int status);
_Noreturn void __wrap_exit(int status) {
    if (!reading)
        __real_exit(status);
    REQUIRE(status == BAD_INPUT);
    longjmp(refused, 1);
}

void *__real_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset);
void *__wrap_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset) {
    void *memory = __real_mmap(at, bytes, access, flags, file, offset);
    if (reading && memory != MAP_FAILED) {
        mapped = memory;
        mapped_bytes = bytes;
    }
    return memory;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void read_vectors(const char *path) {
    static float floats[MOST_NUMBERS];
    static int64_t integers[MOST_NUMBERS];
    stored_array array = vectors_open(path);
    int64_t count = array.shape[0] * array.shape[1];
    /* The sanitizer does not watch a mapping, so the last element's place is checked here. */
    int64_t last = (array.shape[0] - 1) * array.steps[0] + (array.shape[1] - 1) * array.steps[1];
    REQUIRE(!count || array.start + last + array.type.bytes <= array.file_bytes);
    count = count < MOST_NUMBERS ? count : MOST_NUMBERS;
    array_floats(&array, 0, count, floats);
    if (array.type.kind != 'f')
        array_integers(&array, 0, count, integers);
}

void fuzz_vectors(const char *ending) {
    const char *path = fuzz_path_with(ending);
    mapped = NULL;
    reading = true;
    if (!setjmp(refused))
        read_vectors(path);
    reading = false;
    if (mapped)
        munmap(mapped, mapped_bytes);
}
