/* Parsing a Faiss file, and refusing one that is damaged or of another type. */
#include "ops/index/faiss.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define READ(file, value) AW_TRY(aw_input_read(file, &(value), sizeof(value)))

/* The format has at least one conversion. */
#define EXPECT(file, condition, format, ...)                                                       \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return AW_FAIL(AW_INVALID, "%s is damaged before byte %" PRId64 ": " format,           \
                           (file)->path, (file)->position, __VA_ARGS__);                           \
    } while (0)

typedef struct tag {
    char text[AW_TAG_BYTES + 1];
} tag;

static aw_status read_tag(aw_input *file, tag *next) {
    *next = (tag){""};
    AW_TRY(aw_input_read(file, next->text, AW_TAG_BYTES));
    for (int i = 0; i < AW_TAG_BYTES; i++)
        next->text[i] = isgraph((unsigned char)next->text[i]) ? next->text[i] : '?';
    return AW_OK;
}

static bool is(tag found, const char *text) {
    return !strcmp(found.text, text);
}

static bool is_flat(tag found) {
    return is(found, "IxF2") || is(found, "IxFI") || is(found, "IxFl");
}

static aw_status read_flag(aw_input *file, bool *flag) {
    uint8_t byte = 0;
    READ(file, byte);
    EXPECT(file, byte <= 1, "a flag is %d", byte);
    *flag = byte;
    return AW_OK;
}

static aw_status expect_number(aw_input *file, int64_t expected, const char *name) {
    int64_t found = 0;
    READ(file, found);
    EXPECT(file, found == expected, "%s is %" PRId64 " where it must be %" PRId64, name, found,
           expected);
    return AW_OK;
}

static aw_status skip_items(aw_input *file, int64_t count, int64_t item_bytes,
                            aw_faiss_array *array) {
    int64_t left = file->size - file->position;
    EXPECT(file, count >= 0 && count <= left / item_bytes,
           "it claims %" PRIu64 " items of %" PRId64 " bytes, but only %" PRId64 " bytes follow",
           (uint64_t)count, item_bytes, left);
    *array = (aw_faiss_array){file->position, count};
    return aw_input_seek(file, file->position + count * item_bytes);
}

static aw_status skip_array(aw_input *file, int64_t item_bytes, aw_faiss_array *array) {
    int64_t count = 0;
    READ(file, count);
    return skip_items(file, count, item_bytes, array);
}

typedef struct header {
    int64_t count;
    bool trained;
    aw_metric metric;
} header;

/* The first header settles the dimension, and the others must agree. */
static aw_status read_header(aw_input *file, aw_index_type *type, header *head) {
    static const char *const other_metrics[] = {"L1", "Linf", "Lp"};
    int32_t dimensions = 0, metric = 0;
    int64_t unused[2];
    READ(file, dimensions);
    READ(file, head->count);
    READ(file, unused);
    AW_TRY(read_flag(file, &head->trained));
    READ(file, metric);
    EXPECT(file,
           dimensions >= 1 && dimensions <= AW_MOST_DIMENSIONS &&
               (!type->dimensions || dimensions == type->dimensions),
           "the dimension is %d", dimensions);
    EXPECT(file, head->count >= 0 && head->count < INT64_C(1) << 48,
           "it claims %" PRIu64 " vectors", (uint64_t)head->count);
    EXPECT(file, metric >= 0, "the metric is %d", metric);
    if (metric > AW_FAISS_L2)
        return AW_FAIL(AW_UNSUPPORTED,
                       "%s has Faiss's metric %d (%s); only L2 and inner product are supported",
                       file->path, metric,
                       metric - 2 < AW_COUNT(other_metrics) ? other_metrics[metric - 2] : "other");
    type->dimensions = dimensions;
    head->metric = metric == AW_FAISS_L2 ? AW_L2 : AW_INNER_PRODUCT;
    return AW_OK;
}

static aw_status read_flat(aw_input *file, tag found, const char *role, aw_index_type *type,
                           header *head, aw_faiss_array *rows) {
    if (!is_flat(found))
        return aw_faiss_refuse(file, found.text, role);
    AW_TRY(read_header(file, type, head));
    AW_TRY(skip_array(file, sizeof(float), rows));
    EXPECT(file,
           rows->count % type->dimensions == 0 && rows->count / type->dimensions == head->count,
           "it has %" PRId64 " values for %" PRId64 " vectors", rows->count, head->count);
    rows->count = head->count;
    return AW_OK;
}

/* Faiss's map from ids to places, which anywave does without. */
static aw_status skip_map(aw_input *file) {
    enum { HASH_TABLE = 2 };
    uint8_t kind = 0;
    aw_faiss_array unused;
    READ(file, kind);
    EXPECT(file, kind <= HASH_TABLE, "the direct map is of kind %d", kind);
    AW_TRY(skip_array(file, sizeof(int64_t), &unused));
    return kind == HASH_TABLE ? skip_array(file, 2 * sizeof(int64_t), &unused) : AW_OK;
}

static aw_status read_code(aw_input *file, aw_faiss_outline *outline) {
    aw_index_type *type = &outline->type;
    int64_t code_bytes = 0;
    AW_TRY(read_flag(file, &type->codes_residuals));
    READ(file, code_bytes);
    AW_TRY(expect_number(file, type->dimensions, "the code's dimension"));
    READ(file, type->parts);
    READ(file, type->bits);
    EXPECT(file, type->parts >= 1, "a code has %" PRId64 " parts", type->parts);
    AW_TRY(aw_index_type_check(type));
    EXPECT(file, code_bytes == aw_faiss_code_bytes(type), "a code has %" PRId64 " bytes",
           code_bytes);
    AW_TRY(skip_array(file, sizeof(float), &outline->codebook));
    EXPECT(file,
           outline->codebook.count == type->dimensions << type->bits ||
               (!outline->trained && !outline->codebook.count),
           "the codebook has %" PRId64 " values", outline->codebook.count);
    return AW_OK;
}

aw_status aw_faiss_sizes_read(aw_input *file, const aw_faiss_outline *outline, int64_t *sizes,
                              int64_t *total) {
    int64_t lists = outline->type.lists, count = outline->sizes.count;
    EXPECT(file, outline->sparse ? count % 2 == 0 : count == lists,
           "it has %" PRId64 " numbers for the sizes of %" PRId64 " lists", count, lists);
    *total = 0;
    for (int64_t i = 0, previous = -1; i < count; i += 1 + outline->sparse) {
        int64_t list = i, size = 0;
        if (outline->sparse)
            READ(file, list);
        READ(file, size);
        EXPECT(file, list > previous && list < lists, "it names list %" PRId64, list);
        EXPECT(file, size >= 0 && size <= outline->count - *total,
               "list %" PRId64 " claims %" PRIu64 " vectors, of %" PRId64 " in all", list,
               (uint64_t)size, outline->count);
        *total += size;
        previous = list;
        if (sizes)
            sizes[list] = size;
    }
    return AW_OK;
}

static aw_status read_lists(aw_input *file, aw_faiss_outline *outline) {
    int64_t code_bytes = aw_faiss_code_bytes(&outline->type), total = 0;
    tag found;
    AW_TRY(read_tag(file, &found));
    if (!is(found, "ilar"))
        return aw_faiss_refuse(file, found.text, "storage");
    AW_TRY(expect_number(file, outline->type.lists, "the number of lists"));
    AW_TRY(expect_number(file, code_bytes, "the size of a code"));
    AW_TRY(read_tag(file, &found));
    outline->sparse = is(found, "sprs");
    EXPECT(file, outline->sparse || is(found, "full"), "the lists' sizes are \"%s\"", found.text);
    AW_TRY(skip_array(file, sizeof(int64_t), &outline->sizes));
    AW_TRY(aw_input_seek(file, outline->sizes.offset));
    AW_TRY(aw_faiss_sizes_read(file, outline, NULL, &total));
    return skip_items(file, total, code_bytes + (int64_t)sizeof(int64_t), &outline->bodies);
}

static aw_status read_ivf(aw_input *file, bool coded, header *head, aw_faiss_outline *outline) {
    aw_index_type *type = &outline->type;
    header coarse = {0};
    tag found;
    AW_TRY(read_header(file, type, head));
    outline->count = head->count;
    outline->trained = head->trained;
    READ(file, type->lists);
    READ(file, outline->probes);
    EXPECT(file, type->lists >= 1 && type->lists <= AW_MOST_LISTS, "it claims %" PRIu64 " lists",
           (uint64_t)type->lists);
    outline->probes = outline->probes < 0 ? INT64_MAX : aw_max(outline->probes, 1); /* unsigned */
    AW_TRY(read_tag(file, &found));
    AW_TRY(read_flat(file, found, "coarse quantizer", type, &coarse, &outline->centroids));
    type->coarse_metric = coarse.metric;
    EXPECT(file, head->trained ? coarse.count == type->lists : !head->count,
           "it has %" PRId64 " centroids for %" PRId64 " lists", coarse.count, type->lists);
    AW_TRY(skip_map(file));
    if (coded)
        AW_TRY(read_code(file, outline));
    return read_lists(file, outline);
}

static aw_status read_transform(aw_input *file, aw_index_type *type) {
    int32_t transforms = 0, dimensions[2];
    READ(file, transforms);
    EXPECT(file, transforms >= 0, "it has %d transforms", transforms);
    for (int32_t i = 0; i < transforms; i++) {
        tag found;
        float power = 0;
        bool trained = false;
        AW_TRY(read_tag(file, &found));
        if (!is(found, "VNrm"))
            return aw_faiss_refuse(file, found.text, "transform");
        READ(file, power);
        READ(file, dimensions);
        AW_TRY(read_flag(file, &trained));
        EXPECT(file,
               power == 2 && dimensions[0] == type->dimensions && dimensions[1] == *dimensions,
               "it normalizes %d dimensions by the power %g", dimensions[0], power);
        type->normalizes = true;
    }
    return AW_OK;
}

static aw_status read_reranking(aw_input *file, aw_faiss_outline *outline) {
    header head = {0};
    tag found;
    float factor = 0;
    AW_TRY(read_tag(file, &found));
    AW_TRY(read_flat(file, found, "refining index", &outline->type, &head, &outline->rows));
    READ(file, factor);
    EXPECT(file, head.count == outline->count && head.metric == outline->type.metric,
           "its refining index has another metric or count, %" PRId64, head.count);
    EXPECT(file, factor >= 1 && isfinite(factor), "k_factor is %g", factor);
    outline->rerank = factor;
    return AW_OK;
}

/* Reads up to the tag of the index that the wrappers hold. */
static aw_status read_wrappers(aw_input *file, aw_faiss_outline *outline, tag *found) {
    header head = {0};
    for (bool transformed = false;;) {
        AW_TRY(read_tag(file, found));
        bool maps = (is(*found, "IxMp") || is(*found, "IxM2")) && !outline->maps_ids;
        bool transforms = is(*found, "IxPT") && !transformed;
        if (outline->type.reranks || !(maps || transforms || is(*found, "IxRF")))
            return AW_OK;
        AW_TRY(read_header(file, &outline->type, &head));
        if (transforms)
            AW_TRY(read_transform(file, &outline->type));
        transformed |= transforms;
        outline->maps_ids |= maps;
        outline->type.reranks = is(*found, "IxRF");
    }
}

aw_status aw_faiss_outline_read(aw_input *file, aw_faiss_outline *outline) {
    *outline = (aw_faiss_outline){.trained = true, .probes = 1, .rerank = 1};
    aw_index_type *type = &outline->type;
    header head = {0};
    tag found;
    AW_TRY(read_wrappers(file, outline, &found));
    if (is(found, "IwFl") || is(found, "IwPQ"))
        AW_TRY(read_ivf(file, is(found, "IwPQ"), &head, outline));
    else if (type->reranks)
        return aw_faiss_refuse(file, found.text, "index to refine");
    else
        AW_TRY(read_flat(file, found, "index", type, &head, &outline->rows));
    type->metric = head.metric;
    outline->count = head.count;
    if (type->reranks)
        AW_TRY(read_reranking(file, outline));
    if (outline->maps_ids) {
        AW_TRY(skip_array(file, sizeof(int64_t), &outline->ids));
        EXPECT(file, outline->ids.count == outline->count,
               "it has %" PRId64 " ids for %" PRId64 " vectors", outline->ids.count,
               outline->count);
    }
    return AW_OK;
}
