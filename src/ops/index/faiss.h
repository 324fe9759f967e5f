/* Faiss's index files. They are little-endian, like the processors that anywave runs on, and have
 * no padding. An array is a 64-bit count and then its items. A trailing ? marks an option.
 *
 *     file     IxMp? IxPT? IxRF? (flat | ivf)      each wraps all that follows it
 *     header   i32 d, i64 vectors, i64 unused[2], u8 trained, i32 metric
 *     IxMp     tag, header, the index, i64 ids[] for its labels
 *     IxPT     tag, header, i32 1, VNrm, f32 2, i32 d, i32 d, u8 1, the index
 *     IxRF     tag, header, the index, a flat whose rows are its labels, f32 factor
 *     flat     IxF2 or IxFI, header, f32 values[]
 *     ivf      IwFl or IwPQ, header, u64 lists, u64 probes, a flat of centroids, map, code?, lists
 *     map      u8 kind, i64 places[], and for kind 2 pairs of i64[]
 *     code     u8 residuals, u64 code bytes, u64 d, u64 parts, u64 bits, f32 codebook[]
 *     lists    ilar, u64 lists, u64 code bytes, "full" u64 sizes[] or "sprs" u64 list and size[],
 *              and for each list its codes and then its i64 labels
 *
 * A product code's symbols are packed from the lowest bit.
 */
#ifndef AW_OPS_INDEX_FAISS_H
#define AW_OPS_INDEX_FAISS_H

#include "base/arithmetic.h"
#include "base/os_stream.h"
#include "ops/index/index.h"

enum { AW_TAG_BYTES = 4, AW_FAISS_INNER_PRODUCT = 0, AW_FAISS_L2 = 1 };

static inline int64_t aw_faiss_code_bytes(const aw_index_type *type) {
    return type->parts ? aw_ceil_div(type->parts * type->bits, 8) : aw_row_bytes(type);
}

/* Items that are known to lie within the file. */
typedef struct aw_faiss_array {
    int64_t offset, count;
} aw_faiss_array;

/* All that a file says of itself, checked before any of its bulk is read. */
typedef struct aw_faiss_outline {
    aw_index_type type;
    bool trained, maps_ids, sparse;
    int64_t count, probes;
    double rerank;
    aw_faiss_array rows; /* of Flat, or to rerank by */
    aw_faiss_array centroids, codebook, sizes, ids;
    aw_faiss_array bodies; /* counts the lists' vectors */
} aw_faiss_outline;

/* For the tag that was just read: AW_UNSUPPORTED with its name, or AW_INVALID where it has none. */
aw_status aw_faiss_refuse(const aw_input *file, const char *tag, const char *role);

/* Allocates nothing. */
aw_status aw_faiss_outline_read(aw_input *file, aw_faiss_outline *outline);

/* Reads the lists' sizes from the file's position, into `sizes` unless that is NULL. */
aw_status aw_faiss_sizes_read(aw_input *file, const aw_faiss_outline *outline, int64_t *sizes,
                              int64_t *total);

#endif
