/* Runs a fuzz target on the files that are named, in a build without libFuzzer. */
#include "base/memory.h"
#include "base/os_file.h"
#include "fuzz.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t count);

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        aw_text input = {0};
        printf("%s\n", argv[i]);
        fflush(stdout);
        REQUIRE(aw_os_read(argv[i], SIZE_MAX, &input) == AW_OK);
        LLVMFuzzerTestOneInput((const uint8_t *)input.chars, input.length);
        aw_host_free(input.chars);
    }
    return argc < 2;
}
