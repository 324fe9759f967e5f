/* The types of index, and their spelling as strings of Faiss's index_factory. */
#include "base/text.h"
#include "ops/index/index.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool take_text(const char **at, const char *text) {
    size_t length = strlen(text);
    if (strncmp(*at, text, length) != 0)
        return false;
    *at += length;
    return true;
}

static bool take_number(const char **at, const char *before, int64_t *number) {
    const char *digits = *at;
    char *end = NULL;
    if (!take_text(&digits, before) || !isdigit((unsigned char)*digits))
        return false;
    *number = strtoll(digits, &end, 10);
    *at = end;
    return true;
}

/* Moves on to the next component, if `end` is where this one ends. */
static bool end_component(const char **at, const char *end) {
    end += strspn(end, " ");
    if (*end && *end != ',')
        return false;
    *at = *end ? end + 1 + strspn(end + 1, " ") : end;
    return true;
}

static bool take_component(const char **at, const char *name) {
    const char *end = *at;
    return take_text(&end, name) && end_component(at, end);
}

static bool take_lists(const char **at, aw_index_type *type) {
    const char *end = *at;
    return take_number(&end, "IVF", &type->lists) && type->lists && end_component(at, end);
}

/* "np" turns off Faiss's polysemous training, which only renumbers the symbols. */
static bool take_code(const char **at, aw_index_type *type) {
    const char *end = *at;
    if (!take_number(&end, "PQ", &type->parts) || !type->parts)
        return false;
    type->bits = AW_MOST_BITS;
    type->codes_residuals = true;
    take_number(&end, "x", &type->bits);
    take_text(&end, "np");
    return end_component(at, end);
}

static bool take_all(const char **at, aw_index_type *type) {
    if (!take_component(at, "IDMap"))
        take_component(at, "IDMap2");
    type->normalizes = take_component(at, "L2norm") || take_component(at, "L2Norm");
    if (take_component(at, "Flat"))
        return !**at;
    if (!take_lists(at, type) || !(take_component(at, "Flat") || take_code(at, type)))
        return false;
    type->reranks = take_component(at, "RFlat") || take_component(at, "Refine(Flat)");
    return !**at;
}

aw_status aw_index_type_parse(const char *description, aw_index_type *type) {
    static const char types[] = "the types are Flat, IVFn,Flat and IVFn,PQm, with RFlat after "
                                "the last two for exact re-ranking";
    const char *at = description + strspn(description, " ");
    if (take_all(&at, type))
        return AW_OK;
    if (!*at)
        return AW_FAIL(AW_INVALID, "the description \"%s\" is incomplete; %s", description, types);
    return AW_FAIL(AW_UNSUPPORTED, "\"%.*s\" is not supported in \"%s\"; %s", (int)strcspn(at, ","),
                   at, description, types);
}

aw_status aw_index_type_check(const aw_index_type *type) {
    if (type->dimensions < 1 || type->dimensions > AW_MOST_DIMENSIONS)
        return AW_FAIL(AW_INVALID, "vectors have %" PRId64 " dimensions; they must have 1 to %d",
                       type->dimensions, AW_MOST_DIMENSIONS);
    if (type->lists > AW_MOST_LISTS)
        return AW_FAIL(AW_INVALID, "there are %" PRId64 " lists; the most is %d", type->lists,
                       AW_MOST_LISTS);
    if (type->parts && type->dimensions % type->parts)
        return AW_FAIL(AW_INVALID,
                       "PQ%" PRId64 " needs its number to divide the dimension, %" PRId64,
                       type->parts, type->dimensions);
    if (type->parts && (type->bits < 1 || type->bits > AW_MOST_BITS))
        return AW_FAIL(AW_UNSUPPORTED,
                       "PQ%" PRId64 "x%" PRId64 " is not supported; a code has 1 to %d bits",
                       type->parts, type->bits, AW_MOST_BITS);
    return AW_OK;
}

void aw_index_type_spell(const aw_index_type *type, char *text, size_t capacity) {
    *text = '\0';
    if (type->normalizes && type->metric == AW_L2) /* with inner products, that is cosine */
        aw_append(text, capacity, "L2norm,");
    if (type->lists)
        aw_append(text, capacity, "IVF%" PRId64 ",", type->lists);
    if (type->parts)
        aw_append(text, capacity, "PQ%" PRId64, type->parts);
    else
        aw_append(text, capacity, "Flat");
    if (type->parts && type->bits != AW_MOST_BITS)
        aw_append(text, capacity, "x%" PRId64, type->bits);
    if (type->reranks)
        aw_append(text, capacity, ",RFlat");
}
