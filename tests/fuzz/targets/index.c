/* An index in Faiss's format. One that opens must also search, grow, and survive a save. */
#include "fuzz.h"

enum { K = 3, MOST_DIMENSIONS = 256 };

static void use(aw_index *index, aw_stream *stream, const char *path) {
    static const float vector[MOST_DIMENSIONS] = {1, 2, 3};
    aw_index_info info = {.size = sizeof info}, saved = info;
    float distances[K];
    int64_t ids[K];
    REQUIRE(aw_index_describe(index, &info) == AW_OK);
    if (info.trained && info.dimensions <= MOST_DIMENSIONS) {
        if (aw_index_search(index, stream, 1, vector, K, NULL, distances, ids) == AW_OK)
            aw_index_remove(index, stream, 1, ids, NULL);
        aw_index_add(index, stream, 1, vector, (int64_t[]){7});
        REQUIRE(aw_index_describe(index, &info) == AW_OK);
    }
    aw_index *again = NULL;
    REQUIRE(aw_index_write(index, stream, path) == AW_OK);
    REQUIRE(aw_index_read(stream, path, &again) == AW_OK);
    REQUIRE(aw_index_describe(again, &saved) == AW_OK && saved.count == info.count);
    aw_index_destroy(again);
}

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)bytes, (void)count;
    aw_device *cpu = NULL;
    aw_stream *stream = NULL;
    aw_index *index = NULL;
    REQUIRE(aw_device_open("cpu", &cpu) == AW_OK && aw_stream_create(cpu, &stream) == AW_OK);
    aw_status status = aw_index_read(stream, path, &index);
    REQUIRE(status == AW_OK || status == AW_INVALID || status == AW_UNSUPPORTED);
    if (status == AW_OK)
        use(index, stream, path);
    aw_index_destroy(index);
    aw_stream_destroy(stream);
}
