/* The names of what Faiss writes and anywave does not read. */
#include "ops/index/faiss.h"

#include <inttypes.h>
#include <string.h>

/* By the beginnings of their tags; the first that fits counts. */
static const char *const OTHER_TYPES[][2] = {
    {"IHN", "IndexHNSW"},
    {"IHf", "IndexHNSW"},
    {"IHc", "IndexHNSW"},
    {"INS", "IndexNSG"},
    {"INN", "IndexNNDescent"},
    {"IB", "IndexBinary"},
    {"IxPq", "IndexPQ"},
    {"IxPQ", "IndexPQ"},
    {"IxPo", "IndexPQ"},
    {"IxSQ", "IndexScalarQuantizer"},
    {"IxHe", "IndexLSH"},
    {"IxRq", "IndexResidualQuantizer"},
    {"IxLS", "IndexLocalSearchQuantizer"},
    {"Ixr", "IndexRaBitQ"},
    {"IPfs", "IndexPQFastScan"},
    {"Imiq", "MultiIndexQuantizer"},
    {"IxPT", "IndexPreTransform"},
    {"IxM", "IndexIDMap"},
    {"IxRF", "IndexRefine"},
    {"IxF", "IndexFlat"},
    {"IwS", "IndexIVFScalarQuantizer"},
    {"IwQR", "IndexIVFPQR"},
    {"IwPf", "IndexIVFPQFastScan"},
    {"IwFd", "IndexIVFFlatDedup"},
    {"Iwr", "IndexIVFRaBitQ"},
    {"Iv", "IndexIVF in its old format"},
    {"Iw", "another IndexIVF"},
    {"I", "another index"},
    {"ilod", "OnDiskInvertedLists"},
    {"il00", "an IndexIVF without inverted lists"},
    {"il", "another kind of InvertedLists"},
    {"LTra", "LinearTransform, such as OPQ"},
    {"Pca", "PCAMatrix"},
    {"rrot", "RandomRotationMatrix"},
    {"Viq", "ITQTransform"},
    {"VCnt", "CenteringTransform"},
    {"RmDT", "RemapDimensionsTransform"},
};

aw_status aw_faiss_refuse(const aw_input *file, const char *tag, const char *role) {
    for (int i = 0; i < AW_COUNT(OTHER_TYPES); i++)
        if (!strncmp(tag, OTHER_TYPES[i][0], strlen(OTHER_TYPES[i][0])))
            return AW_FAIL(AW_UNSUPPORTED,
                           "%s has %s (\"%s\") as its %s, which is not supported; the types are "
                           "Flat, IVF-Flat and IVF-PQ",
                           file->path, OTHER_TYPES[i][1], tag, role);
    return AW_FAIL(AW_INVALID, "%s is no Faiss index: byte %" PRId64 " has \"%s\" for its %s",
                   file->path, file->position - AW_TAG_BYTES, tag, role);
}
