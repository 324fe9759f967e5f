#include "runtime/compression.h"

#include "base/log.h"
#include "base/memory.h"
#include "driver/library.h"

#include <string.h>

enum { LEVEL = 19, DATABASE_PAGE = 4096, MOST_CODE_BYTES = 1 << 28 };

/* Each gives a size, or an error as a number that is larger than any size. */
#define FUNCTIONS(X)                                                                               \
    X(size_t, ZSTD_compress, (void *to, size_t room, const void *from, size_t bytes, int level))   \
    X(size_t, ZSTD_decompress, (void *to, size_t room, const void *from, size_t bytes))            \
    X(unsigned long long, ZSTD_getFrameContentSize, (const void *frame, size_t bytes))

static struct { FUNCTIONS(AW_SYMBOL_FIELD) } zstd;

static aw_status load(void) {
    static aw_library library;
    const aw_library_desc desc = {
        .title = "Zstandard",
        .cure = "install libzstd",
        .variable = "ANYWAVE_ZSTD_LIBRARY",
        .files = (const char *const[]){"libzstd.so.1", NULL},
        .folders = (const char *const[]){"$CONDA_PREFIX/lib", NULL},
        .symbols = (const char *const[]){FUNCTIONS(AW_SYMBOL_NAME) NULL},
        .table = &zstd,
    };
    return aw_library_load(&library, &desc, NULL);
}

aw_blob aw_compressed(const aw_blob *code) {
    void *frame = code->size > DATABASE_PAGE && load() == AW_OK ? aw_host_new(code->size) : NULL;
    size_t bytes =
        frame ? zstd.ZSTD_compress(frame, code->size, code->bytes, code->size, LEVEL) : SIZE_MAX;
    if (bytes < code->size)
        return (aw_blob){frame, bytes};
    aw_host_free(frame);
    return (aw_blob){0};
}

static aw_status contents_of(const aw_blob *frame, aw_blob *code) {
    AW_TRY(load());
    unsigned long long bytes = zstd.ZSTD_getFrameContentSize(frame->bytes, frame->size);
    if (!bytes || bytes > MOST_CODE_BYTES)
        return AW_FAIL(AW_INVALID, "its frame has no sensible size");
    *code = (aw_blob){aw_host_new(bytes), bytes};
    if (!code->bytes)
        return AW_OUT_OF_MEMORY;
    if (zstd.ZSTD_decompress(code->bytes, code->size, frame->bytes, frame->size) != code->size)
        return AW_FAIL(AW_INVALID, "its frame is damaged");
    return AW_OK;
}

void aw_expand(aw_blob *stored) {
    static const unsigned char MAGIC[] = {0x28, 0xb5, 0x2f, 0xfd};
    if (stored->size < sizeof MAGIC || memcmp(stored->bytes, MAGIC, sizeof MAGIC) != 0)
        return;
    aw_blob code = {0};
    if (contents_of(stored, &code) != AW_OK) {
        aw_warn_once("compressed kernel", "a stored kernel is compiled again: %s", aw_last_error());
        aw_host_free(code.bytes);
        code = (aw_blob){0};
    }
    aw_host_free(stored->bytes);
    *stored = code;
}
